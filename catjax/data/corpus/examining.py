"""Runs `extraction.examine` on every page of many files, on this machine or on a cluster.

Both ways give a function that reads one line of JSON for each page, in order, which is the input of
`extraction.sift`.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import joblib

from catjax.data.corpus import archives, extraction
from catjax.data.corpus.cluster import open_cluster
from catjax.io import paths, progress
from catjax.io import workers as processes
from catjax.io.journal import open_journal

Lines = Callable[[], Iterator[str]]

_PAGES_PER_WORKER = 32  # How many pages are held in memory at once for each worker.
_MOST_JOBS = 5_000  # Each job on a cluster writes a file, which is then read twice.


@contextlib.contextmanager
def here(
    files: Sequence[paths.Path], language: str, out: paths.Path, workers: int | None
) -> Iterator[Lines]:
    """Examines the pages in local processes, and provides a function that reads their lines.

    Finished lines are kept in OUT.partial, so that a stopped job resumes.
    """
    workers = workers or joblib.cpu_count()
    examine = joblib.delayed(functools.partial(extraction.examine, language=language))
    with open_journal(out, f"extract {language}") as journal, processes.pool(workers) as pool:
        every = (page for file in files for page in archives.read_pages(file))
        pages = journal.skip_finished(every, "pages")
        pages = iter(progress.bar(pages, "extracting", unit=" pages"))
        while window := list(itertools.islice(pages, _PAGES_PER_WORKER * workers)):
            for page, line in zip(window, pool(map(examine, window)), strict=True):
                journal.add(page, line)
        yield journal.lines


@contextlib.contextmanager
def on_cluster(
    files: Sequence[paths.Path], language: str, out: paths.Path, settings: str
) -> Iterator[Lines]:
    """Examines the pages with Apache Beam, and provides a function that reads their lines.

    `settings` holds the pipeline options, as `open_cluster` takes them.
    """
    names = [str(paths.absolute(file.parent) / file.name) for file in files]
    size = -(-len(names) // _MOST_JOBS)
    jobs = [names[start : start + size] for start in range(0, len(names), size)]
    with open_cluster(settings, out) as cluster:
        yield cluster.map(functools.partial(_examine_files, language=language), jobs)


def _examine_files(names: Sequence[str], language: str) -> Iterator[str]:
    for name in names:
        for page in archives.read_pages(paths.path(name)):
            yield extraction.examine(page, language)
