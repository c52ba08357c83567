"""Finds a table's header among its first rows, which may hold a title, notes or data."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from catjax.data.sources.columns import Columns, Row

log = logging.getLogger(__name__)

SEARCHED_ROWS = 20
_LONGEST_CELL = 200  # The characters of each cell that are looked at.
# A column's name is short, and is neither a sentence nor a plain number.
_NOT_A_NAME = re.compile(r".{80}|\s\S+\s.*[.!]$|^[\d.,:/ -]{5,}$", re.DOTALL)


class Header(NamedTuple):
    """A row that may be the header. Of two, the larger tuple is the likelier."""

    #: Whether it names the columns that the job needs, and is neither a title nor data.
    fits: bool
    known_columns: int
    filled_cells: int
    #: Minus the row's index, so that the earlier of two equal rows wins.
    earliness: int

    @property
    def row(self) -> int:
        return -self.earliness


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> Header:
    """Returns the row that fits best, or else the first of the widest, for the error message."""
    rows = [[cell[:_LONGEST_CELL].strip() for cell in row] for row in rows[: SEARCHED_ROWS + 1]]
    candidates = [Header(False, 0, 0, 0)]
    for index, row in enumerate(rows[:SEARCHED_ROWS]):
        known = columns.count_known(row)
        is_first = not any(map(any, rows[:index]))
        if not is_first and _is_data(rows, index, known):
            continue
        fits = columns.has_needed(row) and not _is_title(row, rows[index + 1 :])
        candidates.append(Header(fits, known * fits, _filled(row), -index))
    return max(candidates)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_data(rows: Sequence[Sequence[str]], index: int, known_columns: int) -> bool:
    """Whether a row holds text, or has one column's name by chance, right below a full row."""
    row, above = rows[index], rows[index - 1]
    if any(map(_NOT_A_NAME.search, row)):
        return True
    return known_columns < 2 and len(set(above) - {""}) >= _filled(row)


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row has one cell, and so names only one of the columns that are filled below."""
    if _filled(row) != 1 or len(row) == 1:
        return False
    place = next(i for i, cell in enumerate(row) if cell)
    # pandas leaves its index, which comes first, without a name.
    unnamed = ([*other[1:place], *other[place + 1 :]] for other in below)
    return any(map(any, unnamed))


def note_skipped(rows: Sequence[Sequence[str]], header: Header, name: str) -> None:
    """Tells the user about the rows above the header that hold any text."""
    if skipped := sum(any(map(str.strip, row)) for row in rows[: header.row]):
        log.warning("%s: skipped the %d row(s) of text above the header", name, skipped)


def below_header(
    header: Sequence[str], rows: Iterable[tuple[str, Sequence[Any], str | None]], columns: Columns
) -> Iterator[Row]:
    """Names the cells of each (place, cells, problem), and leaves out empty rows.

    In a table of predictions alone, an empty row is an empty prediction and keeps its place.
    """
    keeps_empty = columns.needed == ("prediction",) and _filled(header) == 1
    for where, cells, problem in rows:
        is_empty = not any(map(str.strip, cells))
        if problem or (keeps_empty if is_empty else list(cells) != list(header)):
            padded = [*cells, *[""] * (len(header) - len(cells))]
            yield Row(where, dict(zip(header, padded, strict=False)), problem)
