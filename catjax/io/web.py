"""Runs a FastAPI app on uvicorn, with the host check, size limit and timeouts that all apps share.

It needs the `serve` or `judge` extra, so import it only when a server starts.
"""

import asyncio
import socket
import time
from concurrent import futures
from typing import Any

import fastapi
import uvicorn
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from catjax.errors import CatjaxError

_HEADER_SECONDS, _BODY_SECONDS = 10, 60
# Beyond this many connections that wait for their client, the oldest is closed. That keeps the
# process below the usual limit of 1,024 open files.
_MAX_IDLE_CONNECTIONS = 512


def bind(host: str, port: int) -> socket.socket:
    """Returns a socket that is bound to the address, and does not accept connections yet."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise CatjaxError(f"cannot listen on {host} with --port {port}: {error.strerror}") from None
    return listener


def allow_only_loopback(app: fastapi.FastAPI, *other_hosts: str) -> None:
    """Rejects requests whose Host header is not a loopback name, which prevents DNS rebinding."""
    hosts = ["localhost", "127.0.0.1", "[::1]", *other_hosts]
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)


def limit_body(app: fastapi.FastAPI, max_bytes: int) -> None:
    """Rejects a request body that is too large, or that does not arrive in time."""
    app.add_middleware(_body_limit, max_bytes)


def make_server(app: ASGIApp) -> uvicorn.Server:
    """Returns a server for the app that closes idle connections."""
    return uvicorn.Server(uvicorn.Config(app, http=_Connection, ws="none", log_level="warning"))


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Prints the URL and serves until SIGTERM or Ctrl-C, then finishes the accepted requests."""
    listener.listen()
    host, port, *_ = listener.getsockname()
    print(f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/", flush=True)
    server = make_server(app)
    # The server gets its own thread, because in a notebook this one already has an event loop.
    with server.capture_signals(), futures.ThreadPoolExecutor(1) as thread:
        thread.submit(server.run, [listener]).result()


class _Connection(H11Protocol):
    """A connection that is closed if a request's headers do not arrive in time.

    uvicorn's own keep-alive timer starts only after a response, and any byte cancels it.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._await_request()
        idle: list[Any] = [other for other in self.connections if _is_idle(other)]
        if len(idle) > _MAX_IDLE_CONNECTIONS:
            oldest = min(idle, key=lambda other: other.idle_since)
            self.connections.discard(oldest)
            oldest.transport.abort()

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def _await_request(self) -> None:
        self.idle_since = time.monotonic()
        self.loop.call_later(_HEADER_SECONDS, self._close_unless_used, self.cycle)

    def _close_unless_used(self, last_request: object) -> None:
        if self.cycle is last_request:
            self.transport.close()


def _is_idle(connection: Any) -> bool:
    """Returns whether a connection is waiting for its client to send or read, not for the app."""
    request = connection.cycle
    return request is None or request.more_body or request.response_started


def _body_limit(app: ASGIApp, max_bytes: int) -> ASGIApp:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0
        deadline: float | None = asyncio.get_running_loop().time() + _BODY_SECONDS

        async def counted() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"the body must arrive within {_BODY_SECONDS} s") from None
            if not message.get("more_body"):
                deadline = None
            if (size := size + len(message.get("body", b""))) > max_bytes:
                raise HTTPException(413, f"the body may have at most {max_bytes:,} bytes")
            return message

        await app(scope, counted, send)

    return limited
