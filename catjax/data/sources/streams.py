"""Opens a file, a pipe or standard input, and reads it once as lines or as one text."""

import contextlib
import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from catjax.data.values import MAX_CHARACTERS
from catjax.errors import CatjaxError
from catjax.io import paths

STDIN = paths.path("-")
_TOP_LINES = 40
_UNDECODED = re.compile("[\udc80-\udcff]")  # How the handler "surrogateescape" marks a bad byte.


class Encoding(NamedTuple):
    """A codec's name, and the option that a message tells the user to change it with."""

    name: str = "UTF-8"
    option: str = "--encoding"

    @property
    def problem(self) -> str:
        """The message for text that is not in this encoding."""
        return (
            f"not {self.name} text. Name the file's encoding with {self.option}, "
            "such as windows-1252 or utf-16, or save it as UTF-8"
        )


class Line(NamedTuple):
    """A line with its line break, numbered from 1, and the reason why it is unusable if it is."""

    number: int
    text: str
    problem: str | None = None
    #: The line break as the file has it. In `text` it is always a line feed.
    ending: str = "\n"


def name_of(file: paths.Path) -> str:
    """Returns a file's name for messages, which for "-" is "standard input"."""
    return "standard input" if file == STDIN else str(file)


@contextlib.contextmanager
def open_bytes(file: paths.Path) -> Iterator[IO[bytes]]:
    """Opens a file or standard input, and unpacks it if its name ends in .gz."""
    with contextlib.ExitStack() as stack:
        raw: Any = (
            sys.stdin.buffer if file == STDIN else stack.enter_context(paths.open_bytes(file))
        )
        try:
            if file.suffix.lower() == ".gz":
                raw = stack.enter_context(gzip.open(raw))
            yield raw
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise CatjaxError(f"{file}: damaged or not gzip ({error}); copy it again") from None


@contextlib.contextmanager
def open_text(file: paths.Path, encoding: Encoding) -> Iterator["Text"]:
    """Opens a file or standard input as a `Text` in the given encoding."""
    with open_bytes(file) as raw:
        try:  # Bad bytes are let through, to be reported with their line.
            stream = io.TextIOWrapper(raw, encoding.name, "surrogateescape", newline="")
            yield Text(stream, file, encoding)
        except UnicodeError:
            raise CatjaxError(f"{name_of(file)}: {encoding.problem}") from None


class Text:
    """A stream of text whose first lines can be looked at before it is read, as a pipe needs."""

    def __init__(self, stream: IO[str], file: paths.Path, encoding: Encoding) -> None:
        self.name, self._encoding = name_of(file), encoding
        pieces = iter(lambda: stream.readline(MAX_CHARACTERS + 1), "")
        top: list[str] = []
        for piece in itertools.islice(pieces, _TOP_LINES):
            top.append(piece if top else piece.removeprefix("\ufeff"))
            if len(piece) > MAX_CHARACTERS:
                break
        #: The first lines. The last one is truncated if it is too long.
        self.top = list(map(_with_line_feed, top))
        first = "".join(self.top[:1])
        if _UNDECODED.search(first) or 4 * first.count("\0") > len(first):
            raise CatjaxError(
                f"{self.name}, line 1: {encoding.problem}. A workbook or a Parquet file "
                "needs its extension, or its format named"
            )
        self._pieces = itertools.chain(top, pieces)

    def lines(self) -> Iterator[Line]:
        """Yields every line. One that is too long comes with a `problem` in place of its text."""
        for number, piece in enumerate(self._pieces, 1):
            if len(piece) <= MAX_CHARACTERS:
                is_bad = not piece.isascii() and _UNDECODED.search(piece)
                problem = self._encoding.problem if is_bad else None
                yield Line(
                    number, _with_line_feed(piece), problem, piece[len(piece.rstrip("\r\n")) :]
                )
                continue
            quotes = piece.count('"')
            while not piece.endswith(("\r", "\n")) and (piece := next(self._pieces, "")):
                quotes += piece.count('"')
            # A table's reader must still learn whether the line opens or closes a quoted cell.
            placeholder = '"' * (quotes % 2) + "\n"
            yield Line(number, placeholder, f"over {MAX_CHARACTERS:,} characters; split it")

    def read(self, limit: int = MAX_CHARACTERS, remedy: str = "split it") -> str:
        """Returns the whole text, or refuses it as soon as it passes `limit` characters."""
        pieces, size = [], 0
        for piece in self._pieces:
            pieces.append(_with_line_feed(piece))
            if (size := size + len(piece)) > limit:
                raise CatjaxError(f"{self.name}: over {limit:,} characters; {remedy}")
        text = "".join(pieces)
        if bad := _UNDECODED.search(text):
            number = text.count("\n", 0, bad.start()) + 1
            raise CatjaxError(f"{self.name}, line {number}: {self._encoding.problem}")
        return text


def _with_line_feed(line: str) -> str:
    return line.replace("\r\n", "\n").replace("\r", "\n")
