"""Finds a table's header among its first rows, which may hold a title, notes or data."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from catjax.data.sources.columns import Columns, Row, cells_of

log = logging.getLogger(__name__)

SEARCHED_ROWS = 20
_CELL_CHARACTERS = 200  # The characters of each cell that are looked at.
# A column's name is short, and is neither a sentence nor a plain number.
_NOT_A_NAME = re.compile(r".{80}|\s\S+\s.*[.!]$|^[\d.,:/ -]{5,}$", re.DOTALL)


class Header(NamedTuple):
    """A row that may be a table's header. Of two candidates, the larger tuple is the better."""

    #: Whether it names the columns that the job needs, and is neither a title nor data.
    fits: bool
    #: How many of its cells name a field, by `Columns.count_known`, or 0 if it does not fit.
    known_columns: int
    filled_cells: int
    #: Minus the row's index, so that the earlier of two equal rows wins.
    earliness: int

    @property
    def row(self) -> int:
        """The index of this row in the table."""
        return -self.earliness


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> Header:
    """Returns the most likely header among a table's first rows.

    If no row has the needed columns, it returns the first of the fullest, for the error message.
    """
    rows = [[cell[:_CELL_CHARACTERS].strip() for cell in row] for row in rows[: SEARCHED_ROWS + 1]]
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
    """Returns whether the row at `index` looks like data, and so cannot be the header.

    It does if one of its cells cannot be a column's name, or if it names fewer than two fields and
    the row above it is at least as full.
    """
    row, above = rows[index], rows[index - 1]
    if any(map(_NOT_A_NAME.search, row)):
        return True
    return known_columns < 2 and len(set(above) - {""}) >= _filled(row)


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Returns whether a row has one filled cell, although other columns are filled below it."""
    if _filled(row) != 1 or len(row) == 1:
        return False
    place = next(i for i, cell in enumerate(row) if cell)
    # pandas leaves its index, which comes first, without a name.
    unnamed = ([*other[1:place], *other[place + 1 :]] for other in below)
    return any(map(any, unnamed))


def note_skipped(rows: Sequence[Sequence[str]], header: Header, name: str) -> None:
    """Logs a warning about the rows above the header that hold any text."""
    if skipped := sum(any(map(str.strip, row)) for row in rows[: header.row]):
        log.warning("%s: skipped the %d row(s) of text above the header", name, skipped)


def below_header(
    header: Sequence[str], rows: Iterable[tuple[str, Sequence[Any], str | None]], columns: Columns
) -> Iterator[Row]:
    """Turns each (where, cells, problem) into a `Row`, skipping empty rows and repeated headers.

    In a table of predictions alone, an empty row is an empty prediction and keeps its place.
    """
    keeps_empty = columns.needed == ("prediction",) and _filled(header) == 1
    for where, cells, problem in rows:
        is_empty = not any(map(str.strip, cells))
        if problem or (keeps_empty if is_empty else list(cells) != list(header)):
            padded = [*cells, *[""] * (len(header) - len(cells))]
            yield Row(where, cells_of(zip(header, padded, strict=False)), problem)
