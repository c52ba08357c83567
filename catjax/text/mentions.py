"""Finds a keyword in a text as whole words, whatever its case and spacing."""

import re
from collections.abc import Iterator

from catjax.text.marks import MARK

_PART = re.compile(rf"\w+(?:{MARK}+\w*)*|\S")
_IN_WORD = re.compile(rf"\w|{MARK}")


def mentions(phrase: str, text: str) -> Iterator[re.Match[str]]:
    """Yields a match for each whole-word occurrence of `phrase` in `text`, in any case or spacing.

    For example, "art" is not found in "artist".
    """
    # Tokenized articles put spaces around punctuation.
    words = (map(re.escape, _PART.findall(word)) for word in phrase.split())
    pattern = r"\s+".join(r"\s*".join(parts) for parts in words)
    # Combining marks are checked separately, or each phrase would recompile their long pattern.
    for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE):
        start, end = match.span()
        if not _IN_WORD.match(text, end) and not (start and _IN_WORD.match(text, start - 1)):
            yield match
