"""Gives each request an id, a line of JSON in the log, and its place in the metrics.

Nothing that a client wrote is logged, except for a well-formed request id.
"""

import datetime
import http
import json
import logging
import re
import time
import traceback
import uuid
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from catjax.serving.metrics import Metrics

log = logging.getLogger(__name__)

_HEADER = "X-Request-ID"
_ID = re.compile(r"[\w.=-]{1,64}", re.ASCII)


def middleware(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    """Returns the app with its requests logged and counted. An exception becomes status 500."""

    async def logged(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        given = Headers(scope=scope).get(_HEADER, "")
        request_id = given if _ID.fullmatch(given) else uuid.uuid4().hex
        start, size, status, failure = time.monotonic(), 0, 0, dict[str, Any]()

        async def counted() -> Message:
            nonlocal size
            size += len((message := await receive()).get("body", b""))
            return message

        async def with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, MutableHeaders(scope=message)[_HEADER] = message["status"], request_id
            await send(message)

        try:
            await app(scope, counted, with_id)
        except Exception as error:  # Its message is left out, since it may quote the article.
            frames = traceback.extract_tb(error.__traceback__)
            stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
            failure = {"exception": type(error).__name__, "stack": stack}
            if not status:
                body = {"error": f"the server failed; its log has the request {request_id}"}
                await JSONResponse(body, 500)(scope, receive, with_id)
        finally:
            seconds, route = time.monotonic() - start, _route(scope)
            metrics.count_request(route, status, seconds)
            line = {
                "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds"),
                "request_id": request_id,
                "method": scope["method"] if scope["method"] in list(http.HTTPMethod) else "other",
                "route": route,
                "status": status,
                "seconds": round(seconds, 4),
                "request_bytes": size,
            }
            log.info("%s", json.dumps(line | failure))

    return logged


def _route(scope: Scope) -> str:
    """Returns the route that matched. A client's own path could hold any text, and many labels."""
    return getattr(scope.get("route"), "path", "other")
