"""Keeps users' text from being run as a formula when a CSV file is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def escape(text: str) -> str:
    """Puts an apostrophe before text that would run as a formula.

    It also turns each carriage return, which would start a new row, into a line feed.
    """
    return ("'" * bool(_FORMULA.match(text)) + text).replace("\r", "\n")


def unescape(cell: str) -> str:
    """Removes the apostrophe that `escape` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
