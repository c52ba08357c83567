"""Finds the training articles that a test set has too."""

import collections
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from catjax.data.corpus.overlap import Index, Match
from catjax.data.records import Record
from catjax.data.sources.reader import Source, listed, name_of_source
from catjax.errors import CatjaxError
from catjax.io import progress
from catjax.jobs.shared import Reading, job, take

log = logging.getLogger(__name__)


@job
def overlap(
    sources: Source | Sequence[Source], *, test: Source | Sequence[Source], **reading: Any
) -> Iterator[tuple[Record, Match]]:
    """Yields each article of `sources` that `test` has too, by URL, text or nearly the same text.

    Each comes as its `Record` and a `Match`, which has `by`, `held_out` and `share`.
    """
    options = take(Reading, reading)
    held_out, reader = index(listed(test), options), options.reader("article")
    return _matches(held_out, itertools.chain(*map(reader.read, listed(sources))))


def index(sources: Sequence[Source], options: Reading) -> Index:
    """Indexes held-out articles."""
    reader = options.reader("article")
    if not (found := Index(record for source in sources for record in reader.read(source, "test"))):
        raise CatjaxError(f"no articles in {', '.join(name_of_source(s, 'test') for s in sources)}")
    return found


def _matches(held_out: Index, records: Iterable[Record]) -> Iterator[tuple[Record, Match]]:
    counts: collections.Counter[str] = collections.Counter()
    for record in progress.bar(records, "comparing", unit=" articles"):
        if match := held_out.find(record):
            yield record, match
        counts[match.by if match else ""] += 1
    log.info(
        "of %d articles, %d are among the %d held out by URL, %d more by text, and %d nearly",
        *(counts.total(), counts["url"], len(held_out), counts["text"], counts["near"]),
    )
