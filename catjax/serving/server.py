"""Loads a model and serves it over HTTP."""

import contextlib
import ipaddress
import logging
import os
from collections.abc import Iterator
from typing import Annotated

import pydantic

from catjax.data.sources.reader import Source
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.shared import Positive, Reading, job
from catjax.jobs.summarize import load_with_corpus

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "CATJAX_TOKEN"
_MIN_TOKEN_LENGTH = 16
_WARM_UP = "The ferry sailed on Monday, and its captain said that the sea was calm."


@job
def serve(
    model: paths.PathLike | None = None,
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, pydantic.Field(ge=0, le=65535)] = 8000,
    token: str | None = None,
    checker: paths.PathLike | None = None,
    precision: str = "auto",
    keyword_corpus: Source | None = None,
    batch_size: Positive = 8,
    queue: Positive = 64,
    programs: Positive = 32,
    stall_seconds: Positive = 300,
) -> None:
    """Prints the server's address, and serves the HTTP API and its page until SIGTERM or Ctrl-C.

    Args:
        model: See `load`, also for `precision`.
        host: The address to listen on. A non-loopback address requires a token.
        port: The port to listen on. 0 picks a free port.
        token: The bearer token that requests must send. The default is $CATJAX_TOKEN.
        checker: As for `check`. A request may choose between this one and "overlap". The default
            one is downloaded and opened when a request first needs it.
        keyword_corpus: As for `summarize`.
        batch_size: Articles per batch. Each accelerator runs one at a time, and a CPU up to two.
        queue: The maximum number of requests in progress. Further requests get status 503.
        programs: How many compiled searches to keep. The least recently used one is evicted.
        stall_seconds: /health fails once the search has made no progress for this long.
    """
    try:
        from catjax.io import web
        from catjax.serving import bodies, routes
        from catjax.serving.service import Service
    except ModuleNotFoundError as error:
        raise CatjaxError(f'the server needs {error.name}: run pip install ".[serve]"') from None

    token = token or os.environ.get(TOKEN_VARIABLE, "").strip() or None
    _check_access(host, token)
    # Bind before loading the model, so that a bad address fails at once.
    with web.bind(host, port) as listener:
        opened = load_with_corpus(model, precision, keyword_corpus, Reading())
        name = os.fspath(checker) if checker else None
        service = Service(opened, name, batch_size, queue, programs, stall_seconds)
        with service, _no_notices():
            log.info("compiling the search")
            for check in (False, True) if checker else (False,):
                service.summarize(bodies.Summarize(article=_WARM_UP, check=check))
            shown = "builtin" if model is None else os.fspath(model)
            web.run(routes.make_app(service, shown, token, host), listener)


def _check_access(host: str, token: str | None) -> None:
    """Raises `CatjaxError` unless the host is loopback or there is a token that is long enough."""
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        raise CatjaxError(f"--host must be an IP address or localhost, not {host!r}") from None
    if not (token or is_loopback):
        raise CatjaxError(
            f"--host {host} is open to other machines, so it needs a token. Set {TOKEN_VARIABLE} "
            "to a long secret, such as the output of `openssl rand -hex 16`"
        )
    if token and (len(token) < _MIN_TOKEN_LENGTH or not all("!" <= c <= "~" for c in token)):
        raise CatjaxError(
            f"{TOKEN_VARIABLE} needs at least {_MIN_TOKEN_LENGTH} ASCII characters, and no space"
        )


@contextlib.contextmanager
def _no_notices() -> Iterator[None]:
    """Silences warnings about single summaries, since the response fields carry the same facts."""
    logger = logging.getLogger("catjax.decoding")
    with contextlib.ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        yield
