"""Turns saved news pages into articles with summaries."""

import collections
import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence

from catjax.data import outputs
from catjax.data.corpus import archives, examining, extraction
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.shared import Positive, Stored, job

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class ExtractedPairs(Stored):
    """A file of pairs from pages."""

    pairs: int
    #: The number of pages that were dropped for each reason, the commonest first.
    dropped: dict[str, int]


@job
def extract(
    pages: paths.PathLike | Sequence[paths.PathLike],
    *,
    out: paths.PathLike,
    language: str = "en",
    workers: Positive | None = None,
    beam: str | None = None,
) -> ExtractedPairs:
    """Writes a pair for each page in HTML files, WARC files or folders of them to `out`, a .jsonl.

    Pages in another `language` are dropped. `workers` and `beam` are as for `prepare`.
    """
    file = paths.path(out)
    if file.suffix.lower() != ".jsonl":
        raise CatjaxError(f"--out {out}: give a name that ends in .jsonl")
    names = pages if isinstance(pages, list | tuple) else [pages]
    files = [found for name in names for found in archives.find_files(name)]
    extraction.check_language(language)
    if beam:
        examined = examining.on_cluster(files, language, file, beam)
    else:
        examined = examining.here(files, language, file, workers)

    counts: collections.Counter[str] = collections.Counter()
    with examined as lines:
        is_written = outputs.write_rows(file, _pairs(extraction.sift(lines), counts))
    if not is_written:
        raise CatjaxError(f"no page gave a pair, so the earlier {file} is kept")
    return ExtractedPairs(file, counts.pop("", 0), dict(counts.most_common()))


def _pairs(rows: Iterable[outputs.Row], counts: collections.Counter[str]) -> Iterator[outputs.Row]:
    """Yields the rows that were not dropped, and counts all rows by their reason for dropping."""
    for row in rows:
        reason = row.get("dropped", "")
        if not reason:
            yield row
        elif not counts[reason]:
            log.warning("dropped: %s (first: %s)", reason, row["detail"])
        counts[reason] += 1
