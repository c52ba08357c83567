"""Keeps a batch job's finished lines in OUTPUT.partial, so that a killed job can resume.

After a header, each line holds a key, a tab and a line of output. The key is a hash of the job and
the record, so a line is reused only for the same record, model and settings. Lines of other jobs
are never removed: a command with a mistyped option must not erase the work of the correct command.
"""

import array
import collections
import contextlib
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from typing import IO, Protocol, TypeVar

from catjax.errors import CatjaxError
from catjax.io import atomic, paths

log = logging.getLogger(__name__)

_HEADER = b"catjax partial output, format version 1\n"


class Item(Protocol):
    """One unit of a job's input, such as a record or a page, which gets one line of output."""

    @property
    def error(self) -> str | None:
        """The reason why the item could not be read, or None."""

    def to_json(self) -> str:
        """Returns a text that identifies the item's content."""


Work = TypeVar("Work", bound=Item)


class Journal:
    """An open OUTPUT.partial file, with the byte offset of the line for each of the job's items.

    `job` is a text that identifies the model and settings. Pass the items through `skip_finished`,
    `add` a line for each item that it yields, and then read the whole output from `lines`.
    """

    def __init__(self, file: IO[bytes], job: str) -> None:
        self._file, self._job = file, job
        self._earlier: dict[bytes, int] = {}
        #: The size of the file as earlier jobs left it, without a line that a kill cut short.
        self.first_size = file.seek(len(_HEADER))
        for line in itertools.takewhile(lambda line: line.endswith(b"\n"), file):
            self._earlier[line.partition(b"\t")[0]] = self.first_size
            self.first_size += len(line)
        file.truncate(self.first_size)
        #: The keys of the earlier lines that have matched none of this job's items so far.
        self.unused = set(self._earlier)
        # Each item's byte offset in the file, and the indices of the items that await a line.
        self._offsets = array.array("q")
        self._waiting: collections.deque[int] = collections.deque()

    def skip_finished(self, items: Iterable[Work], noun: str) -> Iterator[Work]:
        """Yields the items that have no line yet, and logs how many `noun` were already done.

        `add` must get their lines in the same order.
        """
        unfinished = filter(self._is_unfinished, items)
        first = list(itertools.islice(unfinished, 1))
        if reused := len(self._offsets) - len(first):
            log.info("resuming after %d %s", reused, noun)
        elif self.unused:
            log.warning(
                "%s holds %d %s for other input or settings. They are kept, and the command "
                "that made them can still go on",
                *(self._file.name, len(self.unused), noun),
            )
        return itertools.chain(first, unfinished)

    def add(self, item: Item, line: str) -> None:
        """Appends and flushes the output line for `item`, the first item that still lacks one."""
        self._offsets[self._waiting.popleft()] = self._file.seek(0, os.SEEK_END)
        self._file.write(self._key(item) + b"\t" + line.encode() + b"\n")
        self._file.flush()

    def lines(self) -> Iterator[str]:
        """Yields the line of each item, in the items' order, once all have one."""
        for offset in self._offsets:
            self._file.seek(offset)
            yield self._file.readline().partition(b"\t")[2].decode().rstrip("\n")

    def _is_unfinished(self, item: Item) -> bool:
        """Registers the job's next item, and returns whether it still needs a line."""
        offset = self._earlier.get(key := self._key(item))
        self.unused.discard(key)
        if offset is None:
            self._waiting.append(len(self._offsets))
        self._offsets.append(offset or 0)
        return offset is None

    def _key(self, item: Item) -> bytes:
        return paths.sha256(f"{self._job}{item.to_json()}{item.error}".encode())[:16].encode()


@contextlib.contextmanager
def open_journal(output: paths.Path, job: str) -> Iterator[Journal]:
    """Opens and locks OUTPUT.partial for the job that the text `job` identifies.

    When the `with` block succeeds, the file is deleted, unless it holds lines that the job did not
    use. When the block fails, the finished lines stay for the next attempt.
    """
    name = f"{output}.partial"
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(name, "a+b") as file:
        atomic.lock(file, output)
        file.seek(0)
        if not (header := file.read(len(_HEADER))):
            file.write(_HEADER)
            file.flush()
        elif header != _HEADER:
            raise CatjaxError(f"{name} is in the way and is not from this catjax: move it")
        try:
            yield (journal := Journal(file, job))
            file.truncate(journal.first_size if journal.unused else len(_HEADER))
            if journal.unused:
                log.warning(
                    "%s stays, since %d of its lines are for other input or settings. "
                    "Delete it if you do not need them",
                    *(name, len(journal.unused)),
                )
        finally:
            if os.path.getsize(name) == len(_HEADER):
                os.unlink(name)
