"""Serves the judges' page to this machine alone. A judge is known by the name that they give."""

import logging
import re
import secrets
import unicodedata
import urllib.parse
from typing import Any

import flask
from flask.typing import ResponseReturnValue
from waitress.server import create_server

from catjax.errors import CatjaxError
from catjax.evaluation.judging.study import CHOICES, HOLD_SECONDS, Study, Task
from catjax.evaluation.report.direction import directions

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_LONGEST_NAME = 60
_LONGEST_REQUEST = 4096
_COOKIE, _COOKIE_SECONDS = "catjax-judge", 365 * 24 * 3600
# Direction marks, zero-width spaces and soft hyphens, which come along unseen when a name is
# pasted. The two joiners, U+200C and U+200D, are not among them: they are part of a spelling.
_INVISIBLE = re.compile("[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def serve(study: Study, port: int) -> None:
    """Prints the page's address on 127.0.0.1, and serves the study until it is interrupted."""
    try:
        server: Any = create_server(
            make_app(study), host=_HOST, port=port, max_request_body_size=_LONGEST_REQUEST
        )
    except OSError as error:
        raise CatjaxError(f"--port {port}: {error.strerror}") from None
    print(f"http://{_HOST}:{server.effective_port}/", flush=True)
    server.run()


def make_app(study: Study) -> flask.Flask:
    """Returns the Flask app that asks judges their names, shows their tasks and takes votes."""
    app = flask.Flask("catjax.evaluation.report", static_folder=None)
    app.config["TRUSTED_HOSTS"] = [_HOST, "localhost"]
    app.jinja_env.globals["directions"] = directions

    def page(
        judge: str, notice: str = "", status: int = 200, task: Task | None = None
    ) -> ResponseReturnValue:
        """Shows `task`, or else the judge's next one. Without a judge, it asks for a name."""
        nonce, upcoming = secrets.token_hex(16), judge and study.next_task(judge)
        html = flask.render_template(
            "judge.html",
            judge=judge,
            task=task or upcoming,
            progress=study.progress(judge),
            size=study.size,
            hold_minutes=HOLD_SECONDS // 60,
            notice=notice,
            nonce=nonce,
        )
        policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'"
        policy += "; frame-ancestors 'none'"
        return html, status, {"Content-Security-Policy": policy, "Cache-Control": "no-store"}

    @app.before_request
    def refuse_other_sites() -> None:
        if flask.request.origin not in (None, flask.request.host_url.rstrip("/")):
            flask.abort(403)

    @app.get("/")
    def task() -> ResponseReturnValue:
        """Shows the judge's next task, or with `?pair=TOKEN` that task, so that Back works."""
        judge, token = _judge(), flask.request.args.get("pair")
        if not judge or not token:
            return page(judge)
        task = study.task(judge, token)
        return page(judge, "" if task else "That pair is with another judge now.", task=task)

    @app.get("/vote")
    @app.get("/undo")
    def back_to_task() -> ResponseReturnValue:
        return flask.redirect("/", 303)

    @app.get("/name")
    def ask_name() -> ResponseReturnValue:
        return page("")

    @app.post("/name")
    def take_name() -> ResponseReturnValue:
        if not (judge := _normalize_name(flask.request.form["judge"])):
            return page("", f"Give a name of 1 to {_LONGEST_NAME} visible characters.", 400)
        response, value = flask.redirect("/", 303), urllib.parse.quote(judge)
        response.set_cookie(_COOKIE, value, _COOKIE_SECONDS, httponly=True, samesite="Strict")
        return response

    @app.post("/vote")
    def vote() -> ResponseReturnValue:
        form = flask.request.form
        if form["choice"] not in CHOICES:
            flask.abort(400)
        if not (judge := _judge()):
            return page("", "That vote was not counted. Give your name first.", 409)
        # Only a page that showed the earlier vote may replace it, and a stale second tab may not.
        cast = study.amend if "amend" in form else study.vote
        if cast(judge, form["token"], form["choice"]):
            return flask.redirect("/", 303)
        notice = (
            "That vote was not counted: the pair has your vote already, or went to someone else."
        )
        return page(judge, notice, 409)

    @app.post("/undo")
    def undo() -> ResponseReturnValue:
        token = flask.request.form["last"]
        if study.amend(_judge(), token, None):
            return flask.redirect(flask.url_for("task", pair=token), 303)
        return page(_judge(), "Nothing was undone: that vote is not under this name.", 409)

    @app.errorhandler(CatjaxError)
    def failed(error: CatjaxError) -> ResponseReturnValue:
        log.warning("%s", error)  # The page omits it: a file's name may reveal a system.
        return "The study's file cannot be used. Tell whoever runs the study.", 503

    return app


def _judge() -> str:
    """Returns the name in the request's cookie, or "" if it has none."""
    return _normalize_name(urllib.parse.unquote(flask.request.cookies.get(_COOKIE, "")))


def _normalize_name(name: str) -> str:
    """Returns a judge's name case-folded and with single spaces, or "" if it cannot be a name.

    A name needs a visible character, and may be neither too long nor hold a control character.
    Letters of any script are accepted, including those newer than Python's Unicode tables.
    """
    name = " ".join(_INVISIBLE.sub("", name).casefold().split())
    kinds = set(map(unicodedata.category, name.replace(" ", "")))
    length = min(len(name), len(unicodedata.normalize("NFC", name)))
    return name if kinds - {"Cf"} and "Cc" not in kinds and length <= _LONGEST_NAME else ""
