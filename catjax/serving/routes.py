"""The routes, error responses and authentication of the HTTP API."""

import asyncio
import json
import pathlib
import secrets
import threading
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import fastapi
import prometheus_client
from fastapi import exceptions, responses, security, staticfiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from catjax import __version__
from catjax.data.outputs import Row
from catjax.errors import CatjaxError
from catjax.io import web
from catjax.serving import access_log, bodies
from catjax.serving.service import Service

MAX_BODY = 1_000_000  # In bytes.
_PAGE = pathlib.Path(__file__).with_name("page")
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": bodies.Error, "description": about}
    for status, about in {
        401: "The server's token is missing or wrong.",
        413: "The body is too large.",
        422: "The body is not JSON, or an option is bad.",
        503: "The queue is full. Try again.",
    }.items()
}
_CLIENT_DISCONNECTED = 499


def make_app(service: Service, model: str, token: str | None, host: str) -> fastapi.FastAPI:
    """Returns the app. Without a `token`, it accepts only `host` and loopback names."""
    app = FastAPIOffline(redoc_url=None, title="catjax", version=__version__)
    web.limit_body(app, MAX_BODY)
    if not token:
        web.allow_only_loopback(app, host)
    app.add_middleware(access_log.middleware, service.metrics)  # The last added is outermost.
    app.mount("/page", staticfiles.StaticFiles(directory=_PAGE))
    _add_error_handlers(app)
    bearer = fastapi.Depends(security.HTTPBearer(auto_error=False))

    async def authorize(
        given: Annotated[security.HTTPAuthorizationCredentials | None, bearer],
    ) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), str(token).encode())):
            message = "send the server's token as the header `Authorization: Bearer TOKEN`"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def respond(request: fastapi.Request, work: Callable[[Any], Row], body: Any) -> Any:
        """Waits for the result, and cancels the work if the client disconnects first."""
        result = asyncio.wrap_future(service.submit(work, body, cancelled := threading.Event()))
        # After the body, the only possible message is a disconnect.
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([result, disconnect], return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancelled.set()
            disconnect.cancel()
        if result.done():
            return _json(result.result())
        result.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        return responses.Response(status_code=_CLIENT_DISCONNECTED)

    def counted_summary(body: bodies.Summarize) -> Row:
        service.metrics.count_summary(line := service.summarize(body))
        return line

    guard = [fastapi.Depends(authorize)] if token else []
    api = fastapi.APIRouter(dependencies=guard, responses=_ERRORS)

    @api.post("/summarize", response_model=bodies.Summarized)
    async def summarize(body: bodies.Summarize, request: fastapi.Request) -> Any:
        """Summarizes one article."""
        return await respond(request, counted_summary, body)

    @api.post("/check", response_model=bodies.Checked)
    async def check(body: bodies.Check, request: fastapi.Request) -> Any:
        """Gives each sentence of a summary its evidence, its support and a verdict."""
        return await respond(request, service.check, body)

    @api.post("/names", include_in_schema=False)  # It is only for the page.
    async def names(body: bodies.Article, request: fastapi.Request) -> Any:
        return await respond(request, service.names, body)

    app.include_router(api)

    @app.get("/health", responses={503: {"description": "The scheduler makes no progress."}})
    async def health() -> responses.Response:
        """Returns the model, the checker, and the numbers of active requests and batch rows."""
        status, code = ("stalled", 503) if service.is_stalled else ("ok", 200)
        about = {"status": status, "version": __version__, "model": model}
        load = {"requests": service.accepted, "rows": service.busy_rows}
        used = {"revision": service.revision, "checker": service.checker}
        return _json({**about, **used, **load}, code)

    @app.get("/metrics", dependencies=guard, response_class=responses.PlainTextResponse)
    async def metrics() -> responses.Response:
        """Returns the server's metrics in Prometheus's text format."""
        text = prometheus_client.generate_latest(service.metrics.registry)
        return responses.Response(text, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/", include_in_schema=False)
    async def page() -> responses.Response:
        return responses.FileResponse(_PAGE / "index.html", headers=_POLICY)

    return app


def _add_error_handlers(app: fastapi.FastAPI) -> None:
    """Makes each error response a JSON object with a message under `error`."""

    @app.exception_handler(CatjaxError)
    async def bad_option(_: fastapi.Request, error: CatjaxError) -> responses.Response:
        return _json({"error": str(error)}, 422)

    @app.exception_handler(exceptions.RequestValidationError)
    async def bad_body(_: fastapi.Request, error: Any) -> responses.Response:
        return _json({"error": bodies.explain(error.errors())}, 422)

    @app.exception_handler(HTTPException)
    async def other(_: fastapi.Request, error: HTTPException) -> responses.Response:
        return _json({"error": error.detail}, error.status_code, error.headers)


def _json(
    row: Row, status: int = 200, headers: Mapping[str, str] | None = None
) -> responses.Response:
    # Escaped to ASCII, since a request may hold a lone surrogate, which UTF-8 cannot encode.
    return responses.Response(json.dumps(row), status, headers, "application/json")
