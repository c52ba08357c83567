"""ROUGE with truncation and with `whole`, on articles that exceed the context window.

`fit` prints the weights of catjax/decoding/selection/long_articles.py, from validation articles.
"""

import argparse
import dataclasses
import json

import numpy as np
from scipy import optimize, special

from benchmarks.datasets import read_records
from benchmarks.pretrained import shared
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.selection import long_articles
from catjax.text.document import Document

_MOVED_PARAGRAPHS = 3


def test(args: argparse.Namespace) -> None:
    """Prints ROUGE on the articles as written, and with their opening moved to the end."""
    model = shared.CachedModel(args)
    requests = model.summarizer.requests(read_records(args.data, "long/test"), {"keywords": ()})
    records = [each.record for each in requests if model.summarizer.generator.overflow(each)]
    print(f"{len(records)} articles exceed the context window\n")
    records = spread(records, args.articles)
    shared.print_header("Text", "Method")
    for name, own in ("As written", records), ("Moved", list(map(_move_opening, records))):
        truncated = model.summarize(own)
        shared.print_row([name, "Truncated"], own, truncated)
        shared.print_row([name, "Whole"], own, model.summarize(own, whole=True), truncated)


def fit(args: argparse.Namespace) -> None:
    """Prints the weights of a softmax over sentences that predicts an article's first sentence."""
    guardian, cnn = (
        [r.article for r in read_records(args.data, name) if len(r.article.split()) > 400]
        for name in ("long/validation", "cnndm-train/validation")
    )
    cues = [long_articles.cues(Document(article)) for article in guardian + cnn[:200]]

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        value = sum(special.logsumexp(x @ w) - x[0] @ w for x in cues) + w @ w / 2
        return value, sum(special.softmax(x @ w) @ x - x[0] for x in cues) + w

    names = list(long_articles.WEIGHTS)
    weights = optimize.minimize(loss, np.zeros(len(names)), jac=True).x
    print(json.dumps(dict(zip(names, weights.round(2).tolist(), strict=True)), indent=4))


def _move_opening(record: Record) -> Record:
    """Moves the article's first paragraphs to its end."""
    paragraphs = record.article.split("\n\n")
    moved = paragraphs[_MOVED_PARAGRAPHS:] + paragraphs[:_MOVED_PARAGRAPHS]
    return dataclasses.replace(record, article="\n\n".join(moved), original=None)


def main() -> None:
    """Runs `test` or `fit`."""
    parser, jobs = shared.make_parser(__doc__, articles=100), {"test": test, "fit": fit}
    parser.add_argument("job", choices=jobs)
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
