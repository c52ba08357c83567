"""Keeps users' text from being run as a formula when a CSV file is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def escape(text: str) -> str:
    """Puts an apostrophe before a formula, and replaces CR, which would start a new row."""
    return ("'" * bool(_FORMULA.match(text)) + text).replace("\r", "\n")


def unescape(cell: str) -> str:
    """Takes off the apostrophe that `escape` put on."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
