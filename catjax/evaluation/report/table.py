"""Renders a table as plain text, Markdown, LaTeX or CSV, and escapes the text in its cells."""

import csv
import dataclasses
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from tabulate import tabulate

from catjax.evaluation.uncertainty import Estimate
from catjax.io import spreadsheet

SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv"}

Cell = str | float | Estimate | None

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")


class Column(NamedTuple):
    """A column's heading, and how its cells are formatted."""

    name: str
    #: The format spec of a column of numbers, such as ".2f". Without one, the column holds text.
    format: str = ""
    #: Whether an interval is shown as its bounds, instead of as its half-width.
    ends: bool = False

    def show(self, cell: Cell) -> str:
        """Formats a cell on one line. An `Estimate` is followed by its interval."""
        if cell is None or isinstance(cell, str):
            return " ".join((cell or "").split())
        if not isinstance(cell, Estimate):
            return format(cell, self.format)
        return f"{cell.value:{self.format}} {self.show_interval(cell)}".rstrip()

    def show_interval(self, cell: Estimate) -> str:
        """Formats an estimate's interval as "(LOW to HIGH)" or "±HALF", or as "" if it has none."""
        if not cell.interval:
            return ""
        low, high = cell.interval
        if self.ends:
            return f"({low:{self.format}} to {high:{self.format}})"
        return f"±{(high - low) / 2:{self.format}}"


@dataclasses.dataclass(frozen=True)
class Table:
    """A table with a title and a note below it. Each row has one cell for each column."""

    #: The stem of the table's file names, and its id in the report.
    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    #: Whether its figures are a paper's, and not measured here.
    published: bool = False

    def render(self, kind: str) -> str:
        """Returns the table as "text", "markdown", "latex" or "csv"."""
        if kind == "csv":
            return self._csv()
        title, note = (" ".join(text.split()) for text in (self.title, self.note))
        cells = [list(map(Column.show, self.columns, row)) for row in self.rows]
        cells.insert(0, [column.name for column in self.columns])
        if kind == "markdown":
            title, note = f"### {_escape(title)}\n", note and f"\n{_escape(note)}"
            cells = [list(map(_escape, row)) for row in cells]
        grid = tabulate(
            cells,
            "firstrow",
            {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs"}[kind],
            disable_numparse=True,
            colalign=["right" if column.format else "left" for column in self.columns],
        )
        if kind == "latex":
            title, note, grid = f"% {title}", note and f"% {note}", grid.replace("±", r"$\pm$")
        return "\n".join(filter(None, [title, grid, note])) + "\n"

    def _csv(self) -> str:
        """Returns the table as CSV, with numbers unrounded and two more columns for an interval."""
        names = [
            column.name + end
            for i, column in enumerate(self.columns)
            for end in ("", " low", " high")
            if not end or any(isinstance(row[i], Estimate) for row in self.rows)
        ]
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        for row in [names, *self.rows]:
            writer.writerow(field for cell in row for field in _fields(cell))
        return out.getvalue()


def render(tables: Sequence[Table], kind: str) -> str:
    """Returns the tables one after another. CSV output has only the first table."""
    return "\n".join(table.render(kind) for table in tables[: 1 if kind == "csv" else None])


def _fields(cell: Cell) -> Sequence[str | float | None]:
    """Returns a cell's CSV fields. Text is escaped so that no spreadsheet runs it as a formula."""
    if isinstance(cell, Estimate):
        return cell.value, *(cell.interval or (None, None))
    return [spreadsheet.escape(cell) if isinstance(cell, str) else cell]


def _escape(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)
