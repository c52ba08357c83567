"""Measures page extraction and overlap detection. docs/benchmarks.md has the method and figures."""

import argparse
import collections
import dataclasses
import gzip
import itertools
import json
import pathlib
import random
import re
import resource
import statistics
import time

from catjax.data.corpus.overlap import Index
from catjax.data.corpus.pages import parse_page
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.data.sources.reader import Reader
from catjax.text.treebank import lowercase_and_tokenize

_PLANTED = 500


def pages(data: pathlib.Path, _: int) -> None:
    """Prints the token F1 of the articles extracted from saved pages, against the ground truth."""
    scores = []
    for name, truth in json.loads((data / "html/ground-truth.json").read_bytes()).items():
        page = parse_page(gzip.decompress((data / f"html/{name}.html.gz").read_bytes()), name)
        texts = page.article, truth["articleBody"]
        ours, theirs = (collections.Counter(re.findall(r"\w+", text)) for text in texts)
        scores.append(2 * (ours & theirs).total() / (ours.total() + theirs.total()))
    mean, lowest = statistics.mean(scores), min(scores)
    print(f"Token F1 on {len(scores)} pages: mean {mean:.3f}, lowest {lowest:.3f}")


def overlap(data: pathlib.Path, passes: int) -> None:
    """Prints how many altered copies of test articles are found, and times a scan for more.

    The copies lose their URLs, so that only their text can match. The scan reads the training files
    `passes` times, and also lists the articles that it flags.
    """
    reader, rng = Reader(), random.Random(0)
    cased = list(reader.read(f"{data}/long/test.jsonl.gz"))
    start = time.monotonic()
    index = Index(itertools.chain(cased, reader.read(f"{data}/cnndm-test/test.jsonl.gz")))
    print(f"Indexing {len(index):,} articles: {time.monotonic() - start:.0f} s")

    def rewritten(article: str) -> str:
        paragraphs = article.split("\n\n")
        paragraphs[rng.randrange(len(paragraphs))] = rng.choice(cased).article.split("\n\n")[0]
        return "\n\n".join(paragraphs)

    def tokenized(article: str) -> str:
        return lowercase_and_tokenize(article, " ")

    changes = itertools.cycle([str.upper, tokenized, rewritten, lambda a: tokenized(rewritten(a))])
    planted = (
        dataclasses.replace(r, article=next(changes)(r.article), url=None)
        for r in spread(cased, _PLANTED)
    )
    print(
        f"Found {sum(index.find(record) is not None for record in planted)} of {_PLANTED} planted"
    )

    files = sorted(data.glob("*/train*.jsonl.gz")) * passes
    flagged: dict[str, Record] = {}
    count, start = 0, time.monotonic()
    for record in (record for file in files for record in reader.read(str(file))):
        count += 1
        if index.find(record):
            flagged[record.where] = record
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Flagged {len(flagged)} of {count // passes:,} others: {list(flagged)[:10]}")
    print(f"{count:,} articles: {time.monotonic() - start:.0f} s, {memory:.2f} GiB")


def main() -> None:
    """Runs the measurement that the command line names."""
    jobs = {"pages": pages, "overlap": overlap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--passes", type=int, default=1, help="over the training files")
    args = parser.parse_args()
    jobs[args.job](args.data, args.passes)


if __name__ == "__main__":
    main()
