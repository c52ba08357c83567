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

import peers

from catjax.data.sampling import spread

_CORES = len(os.sched_getaffinity(0))
_SYSTEMS: dict[str, Callable[[str, str], peers.System]] = {
    "catjax": lambda *model: peers.open_catjax(*model, beta=0, num_keywords=0),
    "catjax-keywords": lambda *model: peers.open_catjax(*model),
    "transformers": peers.Transformers,
    "ctranslate2": functools.partial(peers.CTranslate2, cores=_CORES, workers=1),
    "ctranslate2-workers": functools.partial(peers.CTranslate2, cores=_CORES, workers=_CORES),
}
_LATENCY_ARTICLES = 3


def measure(args: argparse.Namespace, run: str) -> None:
    """Prints one RUN's throughput, latency, cold start and memory, in a row for each batch size."""
    with gzip.open(f"{args.data}/cnndm-test/test.jsonl.gz", "rt") as file:
        lines = file.readlines()
    articles = [json.loads(line)["article"] for line in spread(lines, args.articles)]
    del lines
    name, precision, sizes = run.split(":")

    start = time.monotonic()
    system = _SYSTEMS[name](args.model, precision)
    system(articles[:1], 1)
    cold = time.monotonic() - start

    def timed(texts: list[str], batch_size: int) -> tuple[float, list[str]]:
        # Compile every shape before the timing, since a long job does that only once.
        if name.startswith("catjax"):
            lengths = (len(encoding) for encoding in peers.Settings(args.model).encode(texts))
            shapes = list(
                {(n - 1) // 128: text for n, text in zip(lengths, texts, strict=True)}.values()
            )
            system(shapes + texts[len(shapes) : batch_size], batch_size)
        start = time.monotonic()
        summaries = system(texts, batch_size)
        return time.monotonic() - start, summaries

    latency = statistics.mean(timed([article], 1)[0] for article in articles[:_LATENCY_ARTICLES])
    for size in map(int, sizes.split(",")):
        seconds, summaries = timed(articles, size)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        words = statistics.mean(len(summary.split()) for summary in summaries)
        cells = f"{len(articles) / seconds:.3f} | {latency:.2f} | {cold:.1f} | {memory:.1f}"
        print(f"| {name} | {precision} | {size} | {cells} | {words:.0f} |", flush=True)


def main() -> None:
    """Prints the table's header, and measures each RUN in a new process."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help=f"systems: {', '.join(_SYSTEMS)}")
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--articles", type=int, default=64, help="spread over the test set")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        measure(args, args.only)
        return
    print("| System | Precision | Batch | Summaries/s | Latency, s | Cold start, s | GiB | Words |")
    print("|---|---|" + "---:|" * 6, flush=True)
    for run in args.runs:
        if run.startswith("ctranslate2"):  # Converts in a process whose memory is not measured.
            convert = "import sys, peers; peers.CTranslate2.folder(*sys.argv[1:])"
            env = os.environ | {"PYTHONPATH": os.path.dirname(__file__)}
            subprocess.run(
                [sys.executable, "-c", convert, args.model, run.split(":")[1]], env=env, check=True
            )
        subprocess.run([sys.executable, *sys.argv, "--only", run], check=True)


if __name__ == "__main__":
    main()
