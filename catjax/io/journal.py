"""Keeps a batch job's finished lines in OUTPUT.partial, so that a killed job can resume.

After a header, each line holds a key, a tab and a line of output. The key is a hash of the job and
the record, so a line is reused only for the same record, model and settings. Lines of other jobs
are never removed: a command with a mistyped option must not erase the work of the correct command.

A bucket has no append. There OUTPUT.partial is a folder of such files, each with the lines of half
a minute. Their order does not matter, since a line is found by its key.
"""

import array
import collections
import contextlib
import functools
import itertools
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeVar

from catjax.errors import CatjaxError
from catjax.io import atomic, migrations, paths

log = logging.getLogger(__name__)

_HEADER = b"catjax partial output, format version 1\n"
_UPLOAD_SECONDS = 30

#: One unit of a job's input, such as a record or a page, which gets one line of output.
Item = TypeVar("Item")


class Journal:
    """An open OUTPUT.partial file, with the byte offset of the line for each of the job's items.

    `job` is a text that identifies the model and settings, and `name` is for messages. Call
    `complete`, and then read the whole output from `lines`.
    """

    def __init__(self, file: IO[bytes], job: str, name: str) -> None:
        self._file, self._job, self._name = file, job, name
        self._earlier: dict[bytes, int] = {}
        #: The size of the file as earlier jobs left it, without a truncated last line.
        self.first_size = file.seek(len(_HEADER))
        for line in itertools.takewhile(lambda line: line.endswith(b"\n"), file):
            key, _, row = line.partition(b"\t")
            if not migrations.is_outdated(row):
                self._earlier[key] = self.first_size
            self.first_size += len(line)
        file.truncate(self.first_size)
        #: The keys of the earlier lines that have matched none of this job's items so far.
        self.unused = set(self._earlier)
        # Each item's byte offset in the file, and the index and key of each that lacks a line.
        self._offsets = array.array("q")
        self._waiting: collections.deque[tuple[int, bytes]] = collections.deque()

    def complete(
        self,
        items: Iterable[Item],
        identify: Callable[[Item], str],
        compute: Callable[[Iterator[Item]], Iterable[str]],
        noun: str,
    ) -> None:
        """Adds a line for each item that has none yet, and logs how many `noun` were already done.

        `identify` returns a text that identifies an item's content, the same in every release.
        `compute` takes the unfinished items, and yields their lines in the same order.
        """
        unfinished = (item for item in items if self._is_unfinished(identify(item)))
        first = list(itertools.islice(unfinished, 1))
        if reused := len(self._offsets) - len(first):
            log.info("resuming after %d %s", reused, noun)
        elif self.unused:
            log.warning(
                "%s holds %d %s for other input or settings. They are kept, and the command "
                "that made them can still resume",
                *(self._name, len(self.unused), noun),
            )
        for line in compute(itertools.chain(first, unfinished)):
            self.add(line)

    def add(self, line: str) -> None:
        """Appends and flushes the output line of the first item that still lacks one."""
        index, key = self._waiting.popleft()
        self._offsets[index] = self._file.seek(0, os.SEEK_END)
        self._file.write(key + b"\t" + line.encode() + b"\n")
        self._file.flush()

    def lines(self) -> Iterator[str]:
        """Yields the line of each item, in the items' order, once all have one."""
        for offset in self._offsets:
            self._file.seek(offset)
            yield self._file.readline().partition(b"\t")[2].decode().rstrip("\n")

    def warn_of_unused(self) -> None:
        """Logs why the journal of a finished job is kept, if it has unused lines."""
        if self.unused:
            log.warning(
                "%s stays, since %d of its lines are for other input or settings. "
                "Delete it if you do not need them",
                *(self._name, len(self.unused)),
            )

    def _is_unfinished(self, identity: str) -> bool:
        """Registers the job's next item, and returns whether it still needs a line."""
        key = paths.sha256((self._job + identity).encode())[:16].encode()
        offset = self._earlier.get(key)
        self.unused.discard(key)
        if offset is None:
            self._waiting.append((len(self._offsets), key))
        self._offsets.append(offset or 0)
        return offset is None


class _RemoteJournal(Journal):
    """A journal in a temporary file, whose new lines go to the remote `folder` now and then."""

    def __init__(self, file: IO[bytes], job: str, folder: paths.Path) -> None:
        super().__init__(file, job, str(folder))
        self._folder, self._uploaded_size = folder, self.first_size
        self._uploaded_at = time.monotonic()
        #: The files that this job has added to the folder.
        self.pieces: list[paths.Path] = []

    def add(self, line: str) -> None:
        super().add(line)
        if time.monotonic() - self._uploaded_at >= _UPLOAD_SECONDS:
            self.upload()

    def upload(self) -> None:
        """Writes the lines that the folder lacks to a new file in it."""
        self._file.seek(self._uploaded_size)
        if lines := self._file.read():
            self.pieces.append(self._folder / uuid.uuid4().hex)
            self.pieces[-1].write_bytes(_HEADER + lines)
        self._uploaded_size, self._uploaded_at = self._uploaded_size + len(lines), time.monotonic()


def open_journal(
    output: paths.Path, job: str, keep: bool = False
) -> contextlib.AbstractContextManager[Journal]:
    """Opens OUTPUT.partial for the job that the text `job` identifies, and locks it if it is local.

    When the `with` block succeeds, it is deleted, unless it holds lines that the job did not use.
    When the block fails, or with `keep`, the finished lines stay for the next attempt.
    """
    return (_open_local if paths.is_local(output) else _open_remote)(output, job, keep)


@contextlib.contextmanager
def _open_local(output: paths.Path, job: str, keep: bool) -> Iterator[Journal]:
    name = f"{output}.partial"
    output.parent.mkdir(parents=True, exist_ok=True)
    # The partial output of a private file is private too.
    mode = os.stat(output).st_mode & 0o666 | 0o600 if output.exists() else 0o666
    with open(name, "a+b", opener=functools.partial(os.open, mode=mode)) as file:
        atomic.lock(file, output)
        file.seek(0)
        if not (header := file.read(len(_HEADER))):
            file.write(_HEADER)
            file.flush()
        elif header != _HEADER:
            raise _foreign_error(name)
        try:
            yield (journal := Journal(file, job, name))
            if not keep:
                file.truncate(journal.first_size if journal.unused else len(_HEADER))
                journal.warn_of_unused()
        finally:
            if os.path.getsize(name) == len(_HEADER):
                os.unlink(name)


@contextlib.contextmanager
def _open_remote(output: paths.Path, job: str, keep: bool) -> Iterator[Journal]:
    folder = paths.path(f"{output}.partial")
    if folder.exists() and not folder.is_dir():
        raise _foreign_error(folder)
    with atomic.scratch_beside(output) as scratch, open(scratch / "new", "w+b") as file:
        file.write(_HEADER)
        for piece in (earlier := paths.find_files(folder)):
            if not (content := piece.read_bytes()).startswith(_HEADER):
                raise _foreign_error(piece)
            file.write(content[len(_HEADER) : content.rindex(b"\n") + 1])
        journal = _RemoteJournal(file, job, folder)
        try:
            yield journal
        except BaseException:
            journal.upload()
            raise
        if keep:
            journal.upload()
            return
        for piece in journal.pieces + ([] if journal.unused else earlier):
            piece.unlink(missing_ok=True)
        journal.warn_of_unused()


def _foreign_error(file: paths.PathLike) -> CatjaxError:
    return CatjaxError(f"{file} is in the way and is not from this catjax: move it")
