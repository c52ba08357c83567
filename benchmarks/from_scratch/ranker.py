"""Fits the built-in sentence ranker, and scores it as `--model extractive`.

catjax/assets/ranker/README.md has the recipe, and docs/benchmarks.md the figures.
"""

import argparse
import dataclasses
import gzip

import numpy as np

import catjax
from benchmarks.datasets import read_records, read_rows
from benchmarks.pretrained import shared
from catjax.config import Style
from catjax.data.sampling import spread
from catjax.text.ranking import builtin
from catjax.text.ranking.network import Network
from catjax.text.ranking.ranker import SentenceRanker
from catjax.text.ranking.stored import SentenceRankers

_TRAINING: dict[Style, tuple[str, ...]] = {
    "bullets": ("cnndm-train/train",),
    "long": ("long/train-00", "long/train-01"),
}
_PAIRS = 12_000
_DECIMALS = 5
# Each file with the number of sentences of its Lead baseline.
_SCORED = {
    "validate": {"cnndm-train/validation": 3, "cnndm-test/dev-cased": 3, "long/validation": 1},
    "test": {"cnndm-test/cased": 3, "long/test": 1},
}


def fit(data: str) -> None:
    """Fits each style's ranker on its training files, and replaces the shipped weights."""
    rankers = {}
    for style, names in _TRAINING.items():
        rows = spread([row for name in names for row in read_rows(data, name)], _PAIRS)
        if not (ranker := SentenceRanker.fit((row["article"], row["summary"]) for row in rows)):
            raise SystemExit(f"error: {', '.join(names)} in {data} hold no article")
        rankers[style] = dataclasses.replace(
            ranker,
            lexicon=dict(sorted(ranker.lexicon.items())),
            word_network=_rounded(ranker.word_network),
            sentence_network=_rounded(ranker.sentence_network),
        )
    builtin.PATH.write_bytes(gzip.compress(SentenceRankers.of(rankers).content, mtime=0))
    print(f"Wrote {builtin.PATH}, of {builtin.PATH.stat().st_size:,} bytes")


def score(data: str, files: dict[str, int]) -> None:
    """Prints the extractive system's ROUGE on each file, with its change from Lead-N."""
    shared.print_header("File", "System")
    for name, count in files.items():
        records, lead = read_records(data, name), f"lead-{count}"
        baseline, ranked = (
            [each.summary for each in catjax.load(system).stream(records, raw=True)]
            for system in (lead, "extractive")
        )
        shared.print_row([name, lead], records, baseline)
        shared.print_row([name, "extractive"], records, ranked, baseline)


def _rounded(network: Network) -> Network:
    return Network([layer.astype(np.float64).round(_DECIMALS) for layer in network.layers])


def main() -> None:
    """Runs `fit`, `validate` or `test`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("fit", *_SCORED))
    parser.add_argument("--data", required=True)
    args = parser.parse_args()
    if args.job == "fit":
        fit(args.data)
    else:
        score(args.data, _SCORED[args.job])


if __name__ == "__main__":
    main()
