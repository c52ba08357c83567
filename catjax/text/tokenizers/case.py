"""Writes case as marker tokens, so that "The", "THE" and "the" share one vocabulary piece.

    News from CNN    ↑ news from↑↑ cnn
    McDonald's MPs   ↑ mc↑donald's↑↑ mp↓s

↑ raises the next letter and ↑↑ the whole run of letters; both stand before the word's space, so the
word keeps its usual piece. The CaT paper (Appendix A.1) has only these two. ↓ ends a run inside a
word. A letter whose case does not map one to one, such as "İ", is left as it is.
"""

import re

CAPITAL, UPPER, LOWER = MARKERS = ("↑", "↑↑", "↓")

_TO_LOWER = {
    upper: lower
    for upper in map(chr, range(0x10000))  # `re` is far slower on classes with larger characters.
    if (lower := upper.lower()) != upper and len(lower) == 1 and lower.upper() == upper
}
_LOWER_LETTERS = frozenset(_TO_LOWER.values())
_FOLD = str.maketrans(_TO_LOWER)
_CAPITALS = re.compile(f"( ?)([{''.join(_TO_LOWER)}]+)")
_MARKED = re.compile(f"( ?)([{''.join(_TO_LOWER.values())}]*)(.*)", re.DOTALL)


def fold(text: str) -> str:
    """Lower-cases `text` and inserts the markers. `text` must not hold markers of its own."""

    def mark(match: re.Match[str]) -> str:
        space, letters = match[1], match[2].translate(_FOLD)
        if len(letters) == 1:
            return CAPITAL + space + letters
        word_goes_on = text[match.end() : match.end() + 1] in _LOWER_LETTERS
        return UPPER + space + letters + (LOWER if word_goes_on else "")

    return _CAPITALS.sub(mark, text)


def restore(marker: str, text: str) -> str:
    """Restores the capitals of `text`, which lies between `marker` and the next marker."""
    match = _MARKED.match(text)
    assert match is not None
    space, letters, rest = match.groups()
    raised = {CAPITAL: 1, UPPER: len(letters)}.get(marker, 0)
    return space + letters[:raised].upper() + letters[raised:] + rest
