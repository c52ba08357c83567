"""Detects a source's format from its extension or, if that is unknown, from its first lines."""

import re
from typing import Literal

from catjax.data.sources.columns import Columns
from catjax.data.sources.delimited import dialects
from catjax.data.sources.streams import Text
from catjax.errors import CatjaxError

#: The formats of a file. "text" is one text for the whole file, and "lines" one text a line.
Format = Literal["jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html", "text", "lines"]
BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
}
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")

_JSON = re.compile(r'\{|\[\s*(?:\{|"(?:[^"\\]|\\.)*+"\s*(?:,|\]\s*\Z))')
_HTML = re.compile(
    r"[\s\ufeff]*+<(?:!doctype\s+html|!--|\?xml|(?:html|head|meta|title|link|script|style|body|main"
    r"|article|section|header|figure|div|span|h[1-6]|p)[\s>])",
    re.IGNORECASE,
)


def is_html(text: str) -> bool:
    """Returns whether a text starts as a web page or a part of one does."""
    return bool(_HTML.match(text))


def guess(text: Text, columns: Columns, plain: Format | None, option: str) -> Format:
    """Guesses a file's format from its first lines.

    Prose gets the format `plain`, which is None if the job cannot use prose. If the format stays
    unclear, the error tells the user to name it with the flag `option`.
    """
    start = "".join(text.top).lstrip()
    if _JSON.match(start):
        return "jsonl" if start[0] == "{" else "json"
    if is_html(start) and columns.needed == ("article",):
        return "html"
    best, *others = dialects(text, columns)
    if best.header.fits and best.header.filled_cells > 1:
        widths = {len(row) for row in best.rows[best.header.row :][:2] if row}
        if best.is_regular or (best.header.known_columns > 1 and len(widths) == 1):
            return "tsv" if best.delimiter == "\t" else "csv"
    has_header = best.header.fits and best.header.row == 0 and len(best.rows) > 1
    if plain and not has_header and not any(each.is_regular for each in (best, *others)):
        return plain
    other = {"text": ", or text for one article", "lines": ", or lines for a text on each line"}
    raise CatjaxError(
        f"{text.name}: the format is unclear. Give {option} csv or tsv for a table with a header"
        + other.get(plain or "", ", or jsonl")
    )
