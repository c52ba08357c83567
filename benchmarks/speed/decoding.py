"""Decoding speed beside Transformers and CTranslate2. docs/benchmarks.md has the figures.

Each RUN is SYSTEM:PRECISION:BATCH_SIZE[,BATCH_SIZE...], and gets a process of its own.
"""

import argparse
import functools
import gzip
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks import peers
from catjax.data.sampling import spread

_CORES = len(os.sched_getaffinity(0))
_SYSTEMS: dict[str, Callable[[str, str], peers.System]] = {
    "catjax": lambda *model: peers.open_catjax(*model, beta=0, num_keywords=0),
    "transformers": peers.Transformers,
    "ctranslate2": functools.partial(peers.CTranslate2, cores=_CORES, workers=1),
    "ctranslate2-workers": functools.partial(peers.CTranslate2, cores=_CORES, workers=_CORES),
}
_LATENCY_ARTICLES = 3
# A timing is taken again, up to this many times in all, if over this share of it was compiling.
_TRIES, _MOST_COMPILING = 3, 0.05


def measure(args: argparse.Namespace, run: str) -> None:
    """Prints one RUN's throughput, latency, start and memory, in a row for each batch size."""
    with gzip.open(f"{args.data}/cnndm-test/test.jsonl.gz", "rt") as file:
        lines = file.readlines()
    articles = [json.loads(line)["article"] for line in spread(lines, args.articles)]
    del lines
    name, precision, sizes = run.split(":")

    start = time.monotonic()
    system = _SYSTEMS[name](args.model, precision)
    system(articles[:1], 1)
    first = time.monotonic() - start
    if args.start_only:
        return

    compiling: list[float] = []
    if name.startswith("catjax"):
        import jax

        def record(event: str, duration_secs: float, **_: str | int) -> None:
            if event.endswith("backend_compile_duration"):
                compiling.append(duration_secs)

        jax.monitoring.register_event_duration_secs_listener(record)

    def timed(texts: list[str], batch_size: int) -> tuple[float, list[str]]:
        # Compile every shape before the timing, since a long job does that only once.
        if name.startswith("catjax"):
            lengths = (len(encoding) for encoding in peers.Settings(args.model).encode(texts))
            shapes = list(
                {(n - 1) // 128: text for n, text in zip(lengths, texts, strict=True)}.values()
            )
            system(shapes + texts[len(shapes) : batch_size], batch_size)
        for _ in range(_TRIES):  # The sizes of the cache and of the last batch show only now.
            compiling.clear()
            start = time.monotonic()
            summaries = system(texts, batch_size)
            if sum(compiling) <= _MOST_COMPILING * (seconds := time.monotonic() - start):
                break
        return seconds, summaries

    latency = statistics.mean(timed([article], 1)[0] for article in articles[:_LATENCY_ARTICLES])
    for size in map(int, sizes.split(",")):
        seconds, summaries = timed(articles, size)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        words = statistics.mean(len(summary.split()) for summary in summaries)
        cells = f"{len(articles) / seconds:.3f} | {latency:.2f} | {first:.1f} | {memory:.1f}"
        print(f"| {name} | {precision} | {size} | {cells} | {words:.0f} |", flush=True)


def main() -> None:
    """Prints the table's header, and measures each RUN in a new process."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help=f"systems: {', '.join(_SYSTEMS)}")
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--articles", type=int, default=64, help="spread over the test set")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    parser.add_argument("--start-only", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        measure(args, args.only)
        return
    print("| System | Precision | Batch | Summaries/s | Latency, s | Start, s | GiB | Words |")
    print("|---|---|" + "---:|" * 6, flush=True)
    for run in args.runs:
        command = [sys.executable, *sys.orig_argv[1:], "--only", run]
        # A first start converts the model or compiles its programs, and is not measured.
        subprocess.run([*command, "--start-only"], check=True)
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
