"""Times each job through the command, Python and HTTP. docs/benchmarks.md has the figures.

The command and Python are timed as whole processes, with warm caches. HTTP is timed on a server
that has started and has seen such requests, with 16 clients.
"""

import argparse
import contextlib
import gzip
import itertools
import json
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any, NamedTuple

from benchmarks.datasets import read_rows
from benchmarks.speed import serving
from catjax.text.document import Document

_CLIENTS, _LONG_WORDS, _SHORT_WORDS, _WARM_UP = 16, 30_000, 300, 64


class Case(NamedTuple):
    """One job on one input, as a command's arguments, as Python and as requests to a route."""

    job: str
    size: str
    command: list[str]
    python: str
    route: str = ""
    bodies: tuple[dict[str, Any], ...] = ()


def inputs(data: str, count: int) -> dict[str, list[dict[str, Any]]]:
    """Returns records by the name of their size. No setting was tuned on these articles."""
    rows = read_rows(data, "labels/llm-summaries")[:count]
    short = next(row for row in rows if len(row["article"].split()) < _SHORT_WORDS)
    joined = "\n\n".join(row["article"] for row in read_rows(data, "long/test")[:100])
    long = " ".join(joined.split(" ")[:_LONG_WORDS])
    return {"1 short": [short], "1 long": [short | {"article": long}], f"{count:,}": rows}


def text_cases(size: str, rows: list[dict[str, Any]], args: argparse.Namespace) -> Iterator[Case]:
    """Yields the jobs that read articles."""

    def saved(name: str, bodies: list[dict[str, Any]]) -> tuple[dict[str, Any], ...]:
        pathlib.Path(name).write_text("".join(f"{json.dumps(body)}\n" for body in bodies))
        return tuple(bodies)

    def name_in(article: str, number: int) -> list[str]:
        names = [" ".join(name.words) for name in Document(article).names.find(article[:5000])]
        return list(dict.fromkeys(names))[number : number + 1]

    variants: dict[str, Callable[[str], dict[str, Any]]] = {
        "": lambda article: {},
        " with keywords": lambda article: {"keywords": name_in(article, 4)},
        " with bans": lambda article: {"banned": name_in(article, 2)},
        " with lengths": lambda article: {"sentences": 2, "max_words": 40},
    }
    flags = "--model", args.model, "--precision", args.precision
    opened = f"catjax.load({args.model!r}, precision={args.precision!r})"
    for name, options in variants.items():
        bodies = saved(
            "in.jsonl", [{"article": x["article"], **options(x["article"])} for x in rows]
        )
        command = ["summarize", "in.jsonl", *flags, "--output", "out.jsonl"]
        python = f"{opened}.decode(records, keep_going=True)"
        yield Case(f"summarize{name}", size, command, python, "/summarize", bodies)

    bodies = saved("in.jsonl", [{key: row[key] for key in ("article", "summary")} for row in rows])
    command = ["check", "--articles", "in.jsonl", "--checker", "overlap", "--output", "out.jsonl"]
    yield Case("check", size, command, "catjax.check(records, checker='overlap')", "/check", bodies)
    command = ["evaluate", "--references", "in.jsonl", "--predictions", "lead-3"]
    yield Case("evaluate", size, command, "str(catjax.evaluate(records, 'lead-3'))")
    if len(rows) > 1:  # A vocabulary cannot be learned from one article.
        command = ["prepare", "in.jsonl", "--config", "cat-cpu", "--out", "out"]
        yield Case("prepare", size, command, "catjax.prepare(records, config='cat-cpu', out='out')")


def file_cases(args: argparse.Namespace) -> Iterator[Case]:
    """Yields `extract` for one page and for many, which repeat those in the data, and `export`."""
    pages = sorted(pathlib.Path(args.data, "html").glob("*.html.gz"))
    pathlib.Path("pages").mkdir()
    for count in (1, args.records):
        for number, page in zip(range(count), itertools.cycle(pages)):
            pathlib.Path(f"pages/{number}.html").write_bytes(gzip.decompress(page.read_bytes()))
        command = ["extract", "pages", "--out", "out.jsonl"]
        yield Case("extract", f"{count:,}", command, "catjax.extract('pages', out='out.jsonl')")
    python = f"catjax.export({args.run!r}, out='out')"
    yield Case("export", "1 run", ["export", args.run, "--out", "out"], python)


def process_seconds(*arguments: str) -> float:
    """Times a Python process that starts without any earlier output."""
    for old in pathlib.Path().glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    start = time.monotonic()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode and "the others are summarized" not in done.stderr:
        raise SystemExit(done.stderr)
    return time.monotonic() - start


def http_seconds(port: int, route: str, bodies: tuple[dict[str, Any], ...]) -> float:
    """Times the requests. A record that fails is an answer too."""
    start = time.monotonic()
    with futures.ThreadPoolExecutor(_CLIENTS) as clients:
        for status, answer in clients.map(lambda body: serving.call(port, body, route), bodies):
            if status not in (200, 422):
                raise SystemExit(f"error: {answer}")
    return time.monotonic() - start


def main() -> None:
    """Prints a row for each job and input."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", required=True, type=lambda name: str(pathlib.Path(name).resolve())
    )
    parser.add_argument("--run", required=True, type=lambda name: str(pathlib.Path(name).resolve()))
    parser.add_argument("--model", default="google-t5/t5-small", help="a hub name or a full path")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--only", default="", help="a pattern for 'JOB, INPUT'")
    args = parser.parse_args()
    sizes = inputs(args.data, args.records)
    cases = itertools.chain(*(text_cases(*each, args) for each in sizes.items()), file_cases(args))
    reading = "import catjax, json; records = list(map(json.loads, open('in.jsonl')))\n"
    print("| Job | Input | Command, s | Python, s | HTTP, s |\n|---|---|---:|---:|---:|")
    with (
        serving.server(args.model, "--precision", args.precision) as (port, _),
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        for case in cases:
            if not re.search(args.only, f"{case.job}, {case.size}"):
                continue
            if case.route == "/summarize":  # This compiles the shapes that the case needs.
                process_seconds("-c", f"{reading}del records[{_WARM_UP}:]\n{case.python}")
            seconds = [process_seconds("-m", "catjax", *case.command)]
            seconds.append(process_seconds("-c", reading + case.python))
            if case.route:
                http_seconds(port, case.route, case.bodies[:_WARM_UP])
                seconds.append(http_seconds(port, case.route, case.bodies))
            cells = [case.job, case.size, *(f"{each:.2f}" for each in seconds), ""][:5]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
