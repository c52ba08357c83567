"""Compares catjax's BERTScore with the bert-score package's, on real summaries.

One writer's summary of each article is scored against those of the other writers.
"""

import argparse
import time

import bert_score
import numpy as np

from benchmarks.datasets import read_rows
from catjax.data.sources.reader import Reader
from catjax.evaluation.inputs import Corpus
from catjax.evaluation.metrics import MetricOptions
from catjax.evaluation.metrics.bertscore import DEFAULT, BertScore


def main() -> None:
    """Prints each implementation's mean scores, and the largest difference in any one score."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--articles", type=int, default=20)
    args = parser.parse_args()
    rows = read_rows(args.data, "labels/writers")
    written = [row["references"] for row in rows if row["references"][1:]][: args.articles]
    corpus = Corpus.read(Reader(), [[texts[1:] for texts in written]])
    (system,) = corpus.systems({"writer": [texts[0] for texts in written]})

    metric, start = BertScore(MetricOptions()), time.perf_counter()
    ours = np.array(list(metric.measure(corpus, system).values()))
    print(f"catjax: P, R and F1 {ours.mean(1).round(3)} in {time.perf_counter() - start:.0f} s")

    scorer = bert_score.BERTScorer(DEFAULT, num_layers=17)
    # bert-score asks for a space before each text in a way that Transformers 5 ignores.
    if scorer._tokenizer.encode("a", add_prefix_space=True) == scorer._tokenizer.encode("a"):
        without = 100 * np.array(scorer.score(system.summaries, corpus.references))
        print(f"bert-score without that space: {without.mean(1).round(3)}")
        print(f"largest difference: {np.abs(ours - without).max():.5f}")
        scorer._tokenizer = type(scorer._tokenizer).from_pretrained(DEFAULT, add_prefix_space=True)
    start = time.perf_counter()
    theirs = 100 * np.array(scorer.score(system.summaries, corpus.references))
    print(f"bert-score: {theirs.mean(1).round(3)} in {time.perf_counter() - start:.0f} s")
    print(f"largest difference: {np.abs(ours - theirs).max():.5f}")


if __name__ == "__main__":
    main()
