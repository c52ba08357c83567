"""Finds the training articles that also occur in a test set."""

import collections
import itertools
import logging
from collections.abc import Sequence
from typing import Any

from catjax.data.corpus.overlap import Index, Match
from catjax.data.records import Record
from catjax.data.sources.reader import Source, listed, name_of_source
from catjax.errors import CatjaxError
from catjax.io import progress
from catjax.jobs.shared import Reading, job, pop_options

log = logging.getLogger(__name__)


@job
def overlap(
    sources: Source | Sequence[Source], *, test: Source | Sequence[Source], **reading: Any
) -> list[tuple[Record, Match]]:
    """Lists each article of `sources` that `test` has too, by URL, text or nearly the same text.

    Each comes as its `Record` and a `Match`, which has `by`, `held_out` and `share`.
    """
    options = pop_options(Reading, reading)
    held_out, reader = index_held_out(listed(test), options), options.reader("article")
    records = itertools.chain(*map(reader.read, listed(sources)))
    matches, counts = [], collections.Counter[str]()
    for record in progress.bar(records, "comparing", unit=" articles"):
        if match := held_out.find(record):
            matches.append((record, match))
        counts[match.by if match else ""] += 1
    log.info(
        "of %d articles, %d are among the %d held out by URL, %d more by text, and %d nearly",
        *(counts.total(), counts["url"], len(held_out), counts["text"], counts["near"]),
    )
    return matches


def index_held_out(sources: Sequence[Source], options: Reading) -> Index:
    """Reads the held-out articles into an `Index` that finds duplicates and near duplicates."""
    reader = options.reader("article")
    if not (found := Index(record for source in sources for record in reader.read(source, "test"))):
        raise CatjaxError(f"no articles in {', '.join(name_of_source(s, 'test') for s in sources)}")
    return found
