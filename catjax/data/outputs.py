"""Writes the results of `summarize` in the format that the output's extension names."""

import contextlib
import csv
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from catjax.data.sources.streams import open_bytes
from catjax.data.values import parse_keywords
from catjax.errors import CatjaxError
from catjax.io import atomic, paths, spreadsheet
from catjax.io.paths import suffix

#: The output for one article: its summary and other fields, by name.
Row = dict[str, Any]
_NOT_WRITTEN = (
    *(".xlsx", ".xls", ".ods", ".parquet", ".docx", ".pdf", ".html", ".htm"),
    *(".zip", ".bz2", ".xz", ".zst"),
)


def check_name(file: paths.Path, n_best: int = 1, verdicts: bool = False) -> None:
    """Refuses an output that is a folder, or whose format cannot be written or hold the rows."""
    if file.is_dir():
        raise CatjaxError(f"--output {file} is a folder; give a file name")
    if suffix(file) == ".txt" and (verdicts or n_best > 1):
        more = "the checker's verdicts" if verdicts else "--n-best"
        raise CatjaxError(f"--output {file} has no room for {more}; use .jsonl or .csv")
    if suffix(file) in _NOT_WRITTEN:
        raise CatjaxError(
            f"--output {file}: catjax does not write {suffix(file)}. "
            "Use .jsonl, .csv, .tsv or .txt, with .gz after it if you like"
        )


class _NoResult(Exception):
    """Discards an output in which no row has a result."""


def write_rows(file: paths.Path, rows: Iterable[Row]) -> bool:
    """Writes a table to .csv or .tsv, a summary a line to .txt, and else JSON Lines.

    If no row is free of an `error`, it leaves an earlier output as it is and returns False.
    """

    def guarded() -> Iterator[Row]:
        has_result = False
        for row in rows:
            has_result = has_result or not row.get("error")
            yield row
        if not has_result and file.exists() and not paths.is_stream(file):
            with open_bytes(file) as earlier:
                if earlier.read(1):
                    raise _NoResult

    with contextlib.suppress(_NoResult):
        with atomic.new_file(file) as out:
            if suffix(file) in (".csv", ".tsv"):
                _write_table(out, guarded(), "," if suffix(file) == ".csv" else "\t")
            elif suffix(file) == ".txt":
                # `evaluate`, like other toolkits, reads this mark as a line break.
                out.writelines(" <n> ".join(r["summary"].splitlines()) + "\n" for r in guarded())
            else:
                out.writelines(to_json(row) + "\n" for row in guarded())
        return True
    return False


def to_json(value: Any) -> str:
    """Returns `value` as one line of JSON, without escaping non-ASCII characters."""
    return json.dumps(value, ensure_ascii=False)


def _write_table(out: IO[str], rows: Iterator[Row], delimiter: str) -> None:
    writer = None
    for row in rows:
        if writer is None:
            writer = csv.DictWriter(out, list(row), delimiter=delimiter, lineterminator="\n")
            writer.writeheader()
        writer.writerow({name: _cell(value) for name, value in row.items()})


def _cell(value: Any) -> Any:
    """Returns a value as a cell. A list is joined by commas if it reads back so, and else JSON."""
    if isinstance(value, list | tuple):
        joined = spreadsheet.escape(", ".join(map(str, value)))
        is_words = all(isinstance(item, str) for item in value)
        is_exact = is_words and (parse_keywords(joined, "output") or ()) == tuple(value)
        value = joined if is_exact else to_json(value)
    return spreadsheet.escape(value) if isinstance(value, str) else value
