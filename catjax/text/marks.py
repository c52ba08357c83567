"""Combining marks for regular expressions, whose `\\w` in Python leaves them out.

They are the vowel signs of Hindi and Arabic, and accents that are saved apart from their letters.
"""

import itertools
import unicodedata

# Unicode has marks in no other planes, apart from a block of variation selectors.
_CODES = [code for code in range(0x300, 0x20000) if unicodedata.category(chr(code))[0] == "M"]
_JOINERS = "\u200c\u200d"  # They stand inside Persian and Indic words.


def _ranges() -> str:
    """Returns all combining marks as the ranges of a regular expression's character class."""
    # In a run of consecutive code points, the code point minus its index is constant.
    runs = (list(run) for _, run in itertools.groupby(enumerate(_CODES), lambda x: x[1] - x[0]))
    return "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs)


#: Matches one mark. The lookahead spares Latin text a search through some 300 ranges.
MARK = rf"(?:(?=[^\x00-\u02ff])[{_ranges()}{_JOINERS}])"
