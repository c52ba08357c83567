"""The timeouts of the HTTP servers, on loopback."""

import asyncio
import contextlib
import http.client
import threading
import time

import fastapi
import pytest

from catjax.io import web


@pytest.fixture
def server(serve_app):
    """Returns a function that connects, and the events that mark and end a slow request."""
    app, started, finish = fastapi.FastAPI(), threading.Event(), threading.Event()

    @app.get("/")
    async def quick():
        return "ok"

    @app.get("/slow")
    async def slow():
        started.set()
        await asyncio.to_thread(finish.wait)
        return "done"

    with serve_app(app) as port, contextlib.ExitStack() as stack:
        stack.callback(finish.set)

        def connect():
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            connection.connect()
            return stack.enter_context(contextlib.closing(connection))

        yield connect, started, finish


def get(connection):
    connection.request("GET", "/")
    return connection.getresponse().read()


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        return connection.sock.recv(1) == b""
    return True


@pytest.mark.parametrize("after_a_request", [False, True])
@pytest.mark.parametrize("sent", [b"", b"GET / HT", b"GET / HTTP/1.1\r\nHost: localhost\r\n"])
def test_a_connection_without_a_complete_request_is_closed(
    server, monkeypatch, after_a_request, sent
):
    monkeypatch.setattr(web, "_HEADER_SECONDS", 0.3)
    connection = server[0]()
    if after_a_request:
        assert get(connection) == b'"ok"'
    connection.send(sent)
    assert is_closed(connection)


def test_trickling_headers_do_not_extend_the_timeout(server, monkeypatch):
    monkeypatch.setattr(web, "_HEADER_SECONDS", 0.1)
    connection = server[0]()
    with pytest.raises(ConnectionError):
        connection.send(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(2000):
            connection.send(b"a")
            time.sleep(0.01)


def test_a_slow_answer_outlasts_the_timeout(server, monkeypatch):
    monkeypatch.setattr(web, "_HEADER_SECONDS", 0.5)
    connect, _, finish = server
    (waiting := connect()).request("GET", "/slow")
    assert is_closed(connect())
    finish.set()
    assert waiting.getresponse().read() == b'"done"'


def test_routes_answer_while_many_connections_are_silent(server, monkeypatch):
    monkeypatch.setattr(web, "_HEADER_SECONDS", 1000)
    silent = [server[0]() for _ in range(320)]
    assert get(server[0]()) == get(silent[0]) == b'"ok"'


def test_the_oldest_idle_connection_makes_room_and_a_busy_one_stays(server, monkeypatch):
    monkeypatch.setattr(web, "_HEADER_SECONDS", 1000)
    monkeypatch.setattr(web, "_MAX_IDLE_CONNECTIONS", 3)
    connect, started, finish = server
    (waiting := connect()).request("GET", "/slow")
    assert started.wait(30)
    oldest, *others = (connect() for _ in range(4))
    assert is_closed(oldest)
    assert [get(connection) for connection in others] == [b'"ok"'] * 3
    finish.set()
    assert waiting.getresponse().read() == b'"done"'
