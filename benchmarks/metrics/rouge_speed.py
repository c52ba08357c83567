"""Times catjax's ROUGE beside rouge-score's on the pointer-generator's released outputs.

The first system's times include imports and starting the workers.
"""

import argparse
import time

import numpy as np

from catjax.data.sources.reader import Reader
from catjax.evaluation.inputs import Corpus
from catjax.evaluation.metrics.rouge import KINDS, Scorer


def main() -> None:
    """Prints, for each system, on how many summaries the scorers agree exactly, and their times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument(
        "--systems", nargs="+", default=["baseline", "pointer-gen", "pointer-gen-cov"]
    )
    args = parser.parse_args()
    corpus = Corpus.read(Reader(), [f"{args.data}/cnndm-test/test.jsonl.gz"])
    print("| System | Pairs | Equal | catjax, s | rouge-score, s | Ratio |\n|---|" + "---:|" * 5)
    for system in corpus.systems({s: f"{args.data}/cnndm-test/{s}.jsonl.gz" for s in args.systems}):
        start = time.monotonic()
        ours = Scorer(split=False).score_all(corpus.references, system.summaries)
        middle = time.monotonic()
        theirs = _plain_loop(corpus.as_system().summaries, system.summaries)
        fast, slow = middle - start, time.monotonic() - middle
        equal = np.all(ours == theirs, axis=(1, 2)).sum()
        times = f"{fast:.1f} | {slow:.1f} | {slow / fast:.1f}"
        print(f"| {system.name} | {len(ours)} | {equal} | {times} |", flush=True)


def _plain_loop(references: list[str], summaries: list[str]) -> np.ndarray:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(KINDS, use_stemmer=True)
    return 100 * np.array([list(s.values()) for s in map(scorer.score, references, summaries)])


if __name__ == "__main__":
    main()
