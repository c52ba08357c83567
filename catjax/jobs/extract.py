"""Turns saved news pages into articles with summaries."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import joblib

from catjax.data import outputs
from catjax.data.corpus import archives, extraction
from catjax.data.corpus.cluster import open_cluster
from catjax.errors import CatjaxError
from catjax.io import paths, progress
from catjax.io import workers as processes
from catjax.io.journal import open_journal
from catjax.jobs.shared import Positive, Stored, job

log = logging.getLogger(__name__)

#: A function that reads the line of `extraction.examine` for each page, in order.
Lines = Callable[[], Iterator[str]]

_PAGES_PER_WORKER = 32  # How many pages are held in memory at once for each worker.
_MAX_JOBS = 5_000  # Each job on a cluster writes a file, which is then read twice.


@dataclasses.dataclass(frozen=True)
class ExtractedPairs(Stored):
    """A file of pairs from pages."""

    pairs: int
    #: The number of pages that were dropped for each reason, the most common first.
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
        examined = _examine_on_cluster(files, language, file, beam)
    else:
        examined = _examine_locally(files, language, file, workers)

    counts: collections.Counter[str] = collections.Counter()
    with examined as lines:
        is_written = outputs.write_rows(file, _pairs(extraction.sift(lines), counts))
    if not is_written:
        raise CatjaxError(f"no page gave a pair, so the earlier {file} is kept")
    return ExtractedPairs(file, counts.pop("", 0), dict(counts.most_common()))


@contextlib.contextmanager
def _examine_locally(
    files: Sequence[paths.Path], language: str, out: paths.Path, workers: int | None
) -> Iterator[Lines]:
    """Examines the pages in local processes. A stopped job resumes from OUT.partial."""
    workers = workers or joblib.cpu_count()
    examine = joblib.delayed(functools.partial(extraction.examine, language=language))

    def compute(pages: Iterator[archives.Page]) -> Iterator[str]:
        pages = iter(progress.bar(pages, "extracting", unit=" pages"))
        while batch := list(itertools.islice(pages, _PAGES_PER_WORKER * workers)):
            yield from pool(map(examine, batch))

    with open_journal(out, f"extract {language}") as journal, processes.pool(workers) as pool:
        pages = (page for file in files for page in archives.read_pages(file))
        journal.complete(pages, archives.Page.identity, compute, "pages")
        yield journal.lines


@contextlib.contextmanager
def _examine_on_cluster(
    files: Sequence[paths.Path], language: str, out: paths.Path, settings: str
) -> Iterator[Lines]:
    """Examines the pages with Apache Beam, whose pipeline options are in `settings`."""
    names = [str(paths.absolute(file.parent) / file.name) for file in files]
    size = -(-len(names) // _MAX_JOBS)
    jobs = [names[start : start + size] for start in range(0, len(names), size)]
    with open_cluster(settings, out) as cluster:
        yield cluster.map(functools.partial(_examine_files, language=language), jobs)


def _examine_files(names: Sequence[str], language: str) -> Iterator[str]:
    for name in names:
        for page in archives.read_pages(paths.path(name)):
            yield extraction.examine(page, language)


def _pairs(rows: Iterable[outputs.Row], counts: collections.Counter[str]) -> Iterator[outputs.Row]:
    """Yields the rows that were not dropped, and counts all rows by their reason for dropping."""
    for row in rows:
        reason = row.get("dropped", "")
        if not reason:
            yield row
        elif not counts[reason]:
            log.warning("dropped: %s (first: %s)", reason, row["detail"])
        counts[reason] += 1
