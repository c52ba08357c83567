"""Reads rows from CSV and its relatives, with commas, tabs, semicolons or bars between cells."""

import collections
import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catjax.data.sources.columns import Columns, Row
from catjax.data.sources.header import Header, below_header, find_header, note_skipped
from catjax.data.sources.streams import Line, Text
from catjax.data.values import MAX_CHARACTERS
from catjax.errors import CatjaxError
from catjax.io import spreadsheet

_DELIMITERS = ",\t;|"
# A cell that is too long is one bad record. Far past that, a quotation mark was never closed.
_MAX_CELL_CHARACTERS = 10 * MAX_CHARACTERS
# Matches a tab-separated line in which every quoted cell is closed by CSV's rules.
_CLOSED_CELLS = re.compile(r'(?:(?:"(?:[^"]|"")*+"|(?!")[^\t\n]*+)(?:\t|\n?\Z))*+')


class Dialect(NamedTuple):
    """A table's first rows as one delimiter splits them, and the most likely header among them."""

    header: Header
    delimiter: str
    rows: list[list[str]]
    #: How many lines come before each row.
    starts: list[int]
    #: Whether most rows have the same number of cells, two or more, unlike prose with commas.
    is_regular: bool

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str, columns: Columns) -> "Dialect":
        """Splits a file's first `lines` at `delimiter`, and looks for a header among the rows."""
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, starts = [], [0]
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
        # In prose a space follows a comma, unless it is part of a number. A tab may indent a line.
        tight = r"[^\s\d],[^ ]|\d,[^ \d]" if delimiter == "," else rf"\S[{delimiter}][^ ]"
        filled = [i for i, row in enumerate(rows) if any(map(str.strip, row))]
        widths = collections.Counter(
            len(rows[i]) for i in filled if len(rows[i]) > 1 and re.search(tight, lines[starts[i]])
        )
        width, count = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        is_regular = count >= max(2, 0.6 * len(filled))
        padded = [row + [""] * (width - len(row)) * is_regular for row in rows]
        return cls(find_header(padded, columns), delimiter, rows, starts, is_regular)


def dialects(text: Text, columns: Columns, preferred: str = ",") -> list[Dialect]:
    """Returns a dialect of the text's first lines for each delimiter, the most likely first."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    found = [Dialect.of(text.top, each, columns) for each in dict.fromkeys(preferred + _DELIMITERS)]
    # A single word above a wider table is its title, whatever it says.
    wide = any(dialect.is_regular for dialect in found)
    return sorted(
        found,
        key=lambda dialect: (not wide or dialect.header.filled_cells > 1, dialect.header),
        reverse=True,
    )


def read_delimited(text: Text, columns: Columns, preferred: str = ",") -> Iterator[Row]:
    """Yields the rows below the header. `preferred` is the delimiter that wins a tie."""
    dialect = dialects(text, columns, preferred)[0]
    if not dialect.header.filled_cells:
        return
    header, skipped = dialect.rows[dialect.header.row], dialect.starts[dialect.header.row]
    id_column = columns.match(header, f"{text.name}, line {skipped + 1}").get("id")
    note_skipped(dialect.rows, dialect.header, text.name)
    lines = itertools.islice(text.lines(), dialect.starts[dialect.header.row + 1], None)
    is_spaced = dialect.delimiter + " " in text.top[skipped]
    rows = _split(lines, dialect.delimiter, is_spaced, header, text.name)
    for row in below_header(header, rows, columns):
        if id_column:  # It must match the id of the record that `summarize` wrote it for.
            row = row._replace(
                cells={**row.cells, id_column: spreadsheet.unescape(row.cells[id_column])}
            )
        yield row


def _split(
    lines: Iterator[Line], delimiter: str, is_spaced: bool, header: Sequence[str], name: str
) -> Iterator[tuple[str, list[str], str | None]]:
    """Yields each row's file and line, its cells, and any problem. A row may span several lines."""
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        for line, following in itertools.pairwise(itertools.chain(lines, [Line(0, "")])):
            taken.append(line)
            if line.problem and len(line.text) <= 2:  # It stands for a line that is too long.
                text = delimiter + line.text
            elif delimiter == "\t" and len(taken) == 1:
                text = _quote_if_plain(line.text, following.text, len(header))
            else:
                text = line.text
            yield text.removesuffix("\n") + line.ending  # Offsets count a cell's own line breaks.

    try:
        for cells in csv.reader(
            texts(), delimiter=delimiter, skipinitialspace=is_spaced, strict=True
        ):
            problem = next((line.problem for line in taken if line.problem), None)
            is_ragged = "".join(cells[len(header) :]).strip() or any(header[len(cells) :])
            if not problem and is_ragged and "".join(cells).strip():
                problem = (
                    f"{len(cells)} fields, but the header has {len(header)}. Give each row all "
                    f"its fields, and quote text that holds {delimiter!r} or a line break"
                )
            yield f"{name}, line {taken[0].number}", cells, problem
            taken.clear()
    except csv.Error as error:
        raise CatjaxError(
            f"{name}, line {taken[0].number}: bad quoting ({error}). "
            'Quote the field and write " as ""'
        ) from None


def _quote_if_plain(line: str, following: str, width: int) -> str:
    """Quotes the cells of a tab-separated row whose quotation marks are only part of its text.

    Many programs write tabs between cells and quote nothing. Their row is all on one line, and
    breaks CSV's rules. A cell whose quotation continues on the next line is left to those rules.
    """
    cells = line.removesuffix("\n").split("\t")
    if '"' not in line or len(cells) != width or _CLOSED_CELLS.fullmatch(line):
        return line
    stays_open = _CLOSED_CELLS.fullmatch(line + '"')
    if stays_open and following and (width == 1 or following.count("\t") != width - 1):
        return line
    return "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
