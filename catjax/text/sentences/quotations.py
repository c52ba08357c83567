"""Finds the quotations in a text, also those that run over several sentences or paragraphs."""

import re
from typing import NamedTuple

# An apostrophe inside a word is no mark, and neither is that of "'90s" or of a tokenized "'s".
_MARK = re.compile(
    r"""(?P<opens>“|``|(?<![\w.,!?'’"”*%)])(?:"|[‘`'](?!'|\d|(?:s|re|ve|ll|d|m|em|n)\b))(?=\S)"""
    r"""|(?<!\S)`(?= ))|”|''|(?<!\d)"|"(?!\w)(?<![\d'’]\d")|['’](?!\w)"""
)
_DOUBLE = ('"', "“", "”", "``", "''")
_LONGEST = 1_500  # In characters. Past that, the closing mark was left out.


class Quotations(NamedTuple):
    """A text's quotation marks, paired."""

    #: The start and end offsets of each quotation, with its marks, in the order of their starts.
    spans: list[tuple[int, int]]
    #: The offsets of the marks that have no partner.
    unpaired: list[int]


def find_quotations(text: str) -> Quotations:
    """Pairs a text's quotation marks.

    A quotation of several paragraphs opens again at each. Its spans cover them all, although only
    the last one's marks are paired.
    """
    spans: list[tuple[int, int]] = []
    unpaired: list[int] = []
    marks = list(_MARK.finditer(text))
    for is_double in (True, False):
        start, may_continue = None, False
        for mark in (each for each in marks if (each[0] in _DOUBLE) == is_double):
            # After an "s", a single mark may be a plural's apostrophe.
            may_be_apostrophe = not is_double and text[mark.start() - 1 : mark.start()] in "sS"
            # In tokenized text, a mark may have a space on both sides.
            is_spaced = not (
                text[mark.start() - 1 : mark.start()] + text[mark.end() : mark.end() + 1]
            ).strip()
            opens = mark["opens"] or (mark[0] == '"' and is_spaced and start is None)
            if start is not None and (opens or mark.start() - start > _LONGEST):
                unpaired.append(start)
                spans += [(start, mark.start())] * (mark.start() - start <= _LONGEST)
                start = None
            if opens:
                start, may_continue = mark.start(), False
            elif start is not None or (may_continue and not may_be_apostrophe):
                spans.append((spans.pop()[0] if start is None else start, mark.end()))
                start, may_continue = None, may_be_apostrophe
            elif is_double or text[mark.start() - 1] in ".,!?":
                unpaired.append(mark.start())
        unpaired += [start] if start is not None else []
    return Quotations(sorted(spans), sorted(unpaired))


def outside(text: str) -> str:
    """Returns the text with an ellipsis in place of each quotation."""
    parts, done = [], 0
    for start, end in find_quotations(text).spans:
        parts += [text[done:start]] * (start >= done)
        done = max(done, end)
    return "…".join([*parts, text[done:]])
