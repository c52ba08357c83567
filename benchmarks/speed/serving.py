"""The server under load, on loopback. docs/benchmarks.md has the figures.

`load` compares 16 clients with the batch job. `soak` sends good, bad and abandoned requests, and
reports the server's memory.
"""

import argparse
import collections
import contextlib
import http.client
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent import futures
from typing import Any

import numpy as np
import psutil

import catjax
from catjax.data.sampling import spread
from catjax.data.sources.reader import Reader

_CLIENTS, _ROWS = 16, 8
_GOOD: list[dict[str, Any]] = [{}, {"style": "long"}, {"check": True}, {"sentences": 1}]
_BAD: list[dict[str, Any]] = [{"beam": 0}, {"output": "a"}, {"article": "a" * 2_000_000}]


@contextlib.contextmanager
def server(model: str, *flags: str) -> Iterator[tuple[int, psutil.Process]]:
    """Runs `catjax serve` meanwhile, and yields its port and process once it is ready."""
    command = "serve", "--model", model, "--port", "0", "--checker", "overlap", *flags
    with subprocess.Popen(
        [sys.executable, "-m", "catjax", *command], stdout=subprocess.PIPE
    ) as own:
        try:
            assert own.stdout
            yield int(own.stdout.readline().strip(b"/\n").split(b":")[-1]), psutil.Process(own.pid)
        finally:
            own.terminate()


def call(
    port: int, body: Any, route: str = "/summarize", disconnects: bool = False
) -> tuple[int, Any]:
    """Posts the body, or without one gets the route. Returns the status and the answer."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        method, text = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, route, text, {"Content-Type": "application/json"})
        if disconnects:
            time.sleep(random.uniform(0, 0.03))
            return 0, None
        response = connection.getresponse()
        return response.status, json.load(response)


def load(model: str, articles: list[str]) -> None:
    """Prints the throughput of the batch job and of the server, both warm, and the latencies."""
    opened = catjax.load(model)
    opened.summarize(articles[: 2 * _CLIENTS], batch_size=_ROWS)
    start = time.monotonic()
    expected = opened.summarize(articles, batch_size=_ROWS)
    batch = len(articles) / (time.monotonic() - start)
    del opened

    with server(model) as (port, _), futures.ThreadPoolExecutor(_CLIENTS) as clients:

        def timed(article: str) -> tuple[float, Any]:
            start = time.monotonic()
            _, line = call(port, {"article": article})
            return time.monotonic() - start, line

        list(clients.map(timed, articles[: 2 * _CLIENTS]))
        start = time.monotonic()
        seconds, lines = zip(*clients.map(timed, articles), strict=True)
        served = len(articles) / (time.monotonic() - start)
        lone_seconds, lone = zip(*map(timed, articles[:_CLIENTS]), strict=True)
    print(f"batch {batch:.2f}/s, server {served:.2f}/s, {served / batch:.0%}")
    for name, own in (f"{_CLIENTS} clients", seconds), ("alone", lone_seconds):
        print(
            "{}: median {:.1f} s, 95th percentile {:.1f} s".format(
                name, *np.percentile(own, [50, 95])
            )
        )
    same = sum(line["summary"] == text for line, text in zip(lines, expected, strict=True))
    print(f"{same} of {len(lines)} summaries equal the batch job's")
    pairs = list(zip(lines, lone, strict=False))
    same = sum(a | {"score": 0} == b | {"score": 0} for a, b in pairs)
    most = max(abs(a["score"] - b["score"]) for a, b in pairs)
    print(
        f"{same} of {len(pairs)} answers equal those alone, but for scores up to {most:.1e} apart"
    )


def soak(model: str, articles: list[str]) -> None:
    """Sends 2,000 requests, of which a fifth are bad and a fifth abandoned."""
    with server(model) as (port, process), futures.ThreadPoolExecutor(_CLIENTS) as clients:

        def send(number: int) -> tuple[str, int]:
            kind, rng = (
                ("good", "good", "good", "bad", "abandoned")[number % 5],
                random.Random(number),
            )
            options = rng.choice(_BAD if kind == "bad" else _GOOD)
            body = {"article": f"{rng.choice(articles)} It was day {number}.", "id": str(number)}
            status, line = call(port, body | options, disconnects=kind == "abandoned")
            assert status != 200 or line["id"] == str(number)
            return kind, status

        counts = collections.Counter[tuple[str, int]]()
        for start in range(0, 2000, 250):
            counts.update(clients.map(send, range(start, start + 250)))
            print(
                f"{start + 250} requests: {process.memory_info().rss / 2**20:.0f} MiB", flush=True
            )
        time.sleep(1)
        print(dict(counts), call(port, None, "/health")[1], sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("load", "soak"))
    parser.add_argument("--model", required=True)
    parser.add_argument("--file", required=True, help="a source of articles")
    parser.add_argument("--articles", type=int, default=96)
    args = parser.parse_args()
    texts = spread([record.article for record in Reader().read(args.file)], args.articles)
    {"load": load, "soak": soak}[args.job](args.model, texts)
