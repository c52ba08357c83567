"""Decides whether each line of a text runs from left to right, or from right to left.

Browsers use a line's first letter, which scrambles an Arabic sentence that starts with "BBC".
"""

import statistics
import unicodedata

_BY_BIDI_CLASS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_CLEAR_MAJORITY = 0.75


def directions(text: str) -> list[str]:
    """Returns "ltr" or "rtl" for each of the lines that "\\n" separates.

    A line takes the majority direction of its words if its first word agrees. Latin names are
    common in right-to-left text, so a clear majority is enough for that direction. Any other line
    takes the majority direction of the whole text.
    """
    lines = [list(filter(None, map(_of_word, line.split()))) for line in text.split("\n")]
    usual = statistics.mode([word for line in lines for word in line] or ["ltr"])
    return [_of_line(line) or usual for line in lines]


def _of_line(words: list[str]) -> str | None:
    """Returns the direction of a line whose words have these directions, or None if unclear."""
    if not words:
        return None
    if words.count("rtl") >= _CLEAR_MAJORITY * len(words):
        return "rtl"
    return words[0] if words[0] == statistics.mode(words) else None


def _of_word(word: str) -> str | None:
    """Returns the direction of the word's first letter. A number or punctuation mark has none."""
    return next(filter(None, map(_BY_BIDI_CLASS.get, map(unicodedata.bidirectional, word))), None)
