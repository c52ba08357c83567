"""Decoding speed beside Transformers and CTranslate2. docs/benchmarks.md has the figures.

Each RUN is SYSTEM:PRECISION:BATCH_SIZE, and gets a process of its own. `catjax` is the raw search
without keywords, as the peers run it. `catjax-half` is the default pipeline on selected sentences
that fill half of the context window. A peer whose name ends in `-selected` is given those too.
"""

import argparse
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks import peers

_CORES = len(os.sched_getaffinity(0))
_RAW = functools.partial(peers.open_catjax, raw=True, beta=0, num_keywords=0)
_SYSTEMS: dict[str, Callable[[str, str, int | None], peers.System]] = {
    "catjax": _RAW,
    "catjax-default": peers.open_catjax,
    "catjax-half": lambda model, *rest: peers.open_catjax(model, *rest, input_tokens=_half(model)),
    "catjax-no-draft": functools.partial(_RAW, draft_tokens=0),
    "transformers": peers.Transformers,
    "ctranslate2": functools.partial(peers.CTranslate2, cores=_CORES, workers=1),
    "ctranslate2-workers": functools.partial(peers.CTranslate2, cores=_CORES, workers=_CORES),
}
_LATENCY_ARTICLES = 8


def _half(model: str) -> int:
    return 512 if "bart" in model else 256


def measure(run: str, model: str, beam: int | None, articles: list[str], only_start: bool) -> Any:
    """Returns one RUN's figures and summaries. catjax is timed once it has compiled every shape."""
    name, precision, size = run.split(":")
    system = _SYSTEMS[name.removesuffix("-selected")](model, precision, beam)
    system(articles[:1], 1)
    found: dict[str, Any] = {"first": time.time()}
    if only_start:
        return found

    def timed(batches: Sequence[list[str]], size: int) -> tuple[float, list[str]]:
        for _ in range(1 + name.startswith("catjax")):
            start = time.monotonic()
            summaries = [text for batch in batches for text in system(batch, size)]
        return (time.monotonic() - start) / len(summaries), summaries

    found["latency"], _ = timed([[article] for article in articles[:_LATENCY_ARTICLES]], 1)
    found["seconds"], found["summaries"] = timed([articles], int(size))
    with open("/proc/self/status") as status:  # Unlike ru_maxrss, it is not inherited.
        found["peak"] = next(int(x.split()[1]) for x in status if x.startswith("VmHWM")) / 2**20
    return found


def selected(model: str, records: Sequence[Any]) -> list[str]:
    """Returns the text that `catjax-half` gives the model for each record."""
    import catjax
    from catjax.decoding.selection import long_articles

    opened = catjax.load(model, precision="int8")
    requests = opened.requests(records, {"input_tokens": _half(model)})
    return [long_articles.select(each, opened.generator).passage.text for each in requests]


def main() -> None:
    """Measures each RUN in a new process, and prints its row."""
    from benchmarks.datasets import read_records
    from benchmarks.pretrained.shared import print_header, print_row
    from catjax.data.sampling import spread

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help=f"systems: {', '.join(_SYSTEMS)}")
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--beam", type=int, help="default: the model's own")
    parser.add_argument("--articles", type=int, default=64, help="of the cased test articles")
    args = parser.parse_args()
    records = spread(read_records(args.data, "cnndm-test/cased"), args.articles)

    def in_new_process(run: str, articles: list[str], only_start: bool) -> Any:
        job = json.dumps([run, args.model, args.beam, articles, only_start]).encode()
        start, command = time.time(), [sys.executable, "-m", "benchmarks.speed.decoding", "-"]
        found = json.loads(subprocess.check_output(command, input=job).splitlines()[-1])
        return found | {"first": found["first"] - start}

    print_header("Run", "Summaries/s", "Latency, s", "Start, s", "GiB", "Same as the first")
    baseline: list[str] = []
    for run in args.runs:
        is_selected = "-selected:" in run
        texts = selected(args.model, records) if is_selected else [x.article for x in records]
        # The first start converts the model or compiles its programs, and is not counted.
        starts = [in_new_process(run, texts, True)["first"] for _ in range(3)]
        found = in_new_process(run, texts, False)
        baseline, start = baseline or found["summaries"], [*starts[1:], found["first"]]
        same = sum(map(lambda a, b: _letters(a) == _letters(b), baseline, found["summaries"]))
        cells = f"{1 / found['seconds']:.2f}", f"{found['latency']:.2f}"
        more = f"{statistics.median(start):.1f}", f"{found['peak']:.2f}", same
        print_row([run, *cells, *more], records, found["summaries"], baseline)


def _letters(summary: str) -> str:
    return re.sub(r"\W", "", summary.lower())


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:
        print(json.dumps(measure(*json.load(sys.stdin))))
    else:
        main()
