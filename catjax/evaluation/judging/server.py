"""Serves the judging page on loopback. A judge is identified by the name that they enter."""

import contextlib
import logging
import re
import secrets
import unicodedata
import urllib.parse
from typing import Annotated

import fastapi
import jinja2
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from catjax.errors import CatjaxError
from catjax.evaluation.judging.study import CHOICES, HOLD_SECONDS, Study
from catjax.evaluation.report.direction import directions
from catjax.io import web

log = logging.getLogger(__name__)

_MAX_NAME_LENGTH = 60
_MAX_BODY = 4096  # In bytes.
_COOKIE, _COOKIE_SECONDS = "catjax-judge", 365 * 24 * 3600
_STALE = "the page was out of date, or showed the votes of another name."
# Direction marks, zero-width spaces and soft hyphens, which a pasted name may contain. The two
# joiners, U+200C and U+200D, are kept because they are part of a spelling.
_INVISIBLE = re.compile("[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


class _Fields(dict[str, str]):
    """The fields of a form. Reading one that is missing rejects the request."""

    def __missing__(self, name: str) -> str:
        raise fastapi.HTTPException(400, f"the form has no {name}")


async def _read_form(request: fastapi.Request) -> _Fields:
    body = (await request.body()).decode(errors="replace")
    return _Fields(urllib.parse.parse_qsl(body, keep_blank_values=True))


async def _read_judge(request: fastapi.Request) -> str:
    """Returns the name in the request's cookie, or "" if it has none."""
    return _normalize_name(urllib.parse.unquote(request.cookies.get(_COOKIE, "")))


async def _check_origin(request: fastapi.Request) -> None:
    """Rejects requests that another site's page makes."""
    if request.headers.get("origin") not in (None, f"http://{request.headers['host']}"):
        raise fastapi.HTTPException(403)


_Form = Annotated[_Fields, fastapi.Depends(_read_form)]
_Judge = Annotated[str, fastapi.Depends(_read_judge)]


def serve(study: Study, port: int) -> None:
    """Prints the page's address on 127.0.0.1, and serves the study until it is interrupted."""
    with web.bind("127.0.0.1", port) as listener, contextlib.suppress(KeyboardInterrupt):
        web.run(make_app(study), listener)


def make_app(study: Study) -> fastapi.FastAPI:
    """Returns the app that asks judges for their names, shows their tasks and records votes."""
    app = fastapi.FastAPI(openapi_url=None, dependencies=[fastapi.Depends(_check_origin)])
    web.limit_body(app, _MAX_BODY)
    web.allow_only_loopback(app)
    loader = jinja2.PackageLoader("catjax.evaluation.report")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("judge.html")

    def page(judge: str, notice: str = "", status: int = 200, token: str = "") -> Response:
        """Shows the task with this token, or else the next. Without a judge, it asks for a name."""
        version = study.version(judge)  # Read first, so that it is no newer than what is shown.
        nonce, upcoming = secrets.token_hex(16), judge and study.next_task(judge)
        task = study.task(judge, token)
        if judge and token and not task:
            notice = notice or "That pair is with another judge now."
        html = template.render(
            judge=judge,
            task=task or upcoming,
            progress=study.progress(judge),
            version=version,
            size=study.size,
            hold_minutes=HOLD_SECONDS // 60,
            notice=notice,
            nonce=nonce,
            directions=directions,
        )
        policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'"
        policy += "; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
        return HTMLResponse(html, status, headers)

    @app.get("/")
    def show_task(judge: _Judge, pair: str = "") -> Response:
        """Shows the judge's next task, or with `?pair=TOKEN` that task, so that Back works."""
        return page(judge, token=pair)

    @app.get("/vote")
    @app.get("/undo")
    def back_to_task() -> Response:
        return RedirectResponse("/", 303)

    @app.get("/name")
    def ask_name() -> Response:
        return page("")

    @app.post("/name")
    def set_name(previous: _Judge, form: _Form) -> Response:
        if not (judge := _normalize_name(form["judge"])):
            return page("", f"Give a name of 1 to {_MAX_NAME_LENGTH} visible characters.", 400)
        if previous not in ("", judge):  # That judge has left, or the name was mistyped.
            study.release(previous)
        response, value = RedirectResponse("/", 303), urllib.parse.quote(judge, safe="")
        response.set_cookie(_COOKIE, value, _COOKIE_SECONDS, httponly=True, samesite="strict")
        return response

    @app.post("/vote")
    def vote(judge: _Judge, form: _Form) -> Response:
        if form["choice"] not in CHOICES:
            raise fastapi.HTTPException(400)
        if not judge:
            return page("", "That vote was not counted. Give your name first.", 409)
        if "version" in form:  # The page showed an earlier vote, which this one replaces.
            if study.amend(judge, form["token"], form["choice"], form["version"]):
                return RedirectResponse("/", 303)
            return page(judge, f"That vote was not counted: {_STALE}", 409, form["token"])
        if study.vote(judge, form["token"], form["choice"]):
            return RedirectResponse("/", 303)
        notice = (
            "That vote was not counted: the pair has your vote already, or went to someone else."
        )
        return page(judge, notice, 409)

    @app.post("/undo")
    def undo(judge: _Judge, form: _Form) -> Response:
        if study.amend(judge, form["last"], None, form["version"]):
            return RedirectResponse(f"/?pair={form['last']}", 303)
        return page(judge, f"Nothing was undone: {_STALE}", 409)

    @app.exception_handler(CatjaxError)
    async def failed(_: fastapi.Request, error: CatjaxError) -> Response:
        log.warning("%s", error)  # The page omits it, since a file name may reveal a system.
        return PlainTextResponse(
            "The study's file cannot be used. Tell whoever runs the study.", 503
        )

    return app


def _normalize_name(name: str) -> str:
    """Returns a judge's name case-folded and with single spaces, or "" if it cannot be a name.

    A name needs a visible character, and may be neither too long nor hold a control character.
    Letters of any script are accepted, including those newer than Python's Unicode tables.
    """
    name = " ".join(_INVISIBLE.sub("", name).casefold().split())
    kinds = set(map(unicodedata.category, name.replace(" ", "")))
    length = min(len(name), len(unicodedata.normalize("NFC", name)))
    return name if kinds - {"Cf"} and "Cc" not in kinds and length <= _MAX_NAME_LENGTH else ""
