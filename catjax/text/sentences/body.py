"""Tells an article's body text from its captions, bylines, headings and tables."""

import re
from collections.abc import Sequence

from catjax.text.lengths import has_end_mark
from catjax.text.words import one_line

# The end of a quotation, or of a clause of a sentence that is set out as a list.
_CLAUSE_END = re.compile(r"""(?:[,;:—]|--|[,;] (?:and|or)|["'”’])$""")
_MIN_CLAUSE_WORDS = 8
_PLACE = r"(?:far |top |bottom )?(?:left|right|cent(?:re|er)|above|below|inset)"
_CAPTION = re.compile(
    rf"(?:\(|-lrb-) ?(?:pictured\b|(?:{_PLACE}|file (?:photo|picture|image)) ?(?:[,)]|-rrb-))"
    rf"|, pictured\b|\bpictured {_PLACE}\b|^pictured\b",
    re.IGNORECASE,
)
_CREDIT = re.compile(
    r"(?i:\bcontributed (?:to this (?:report|story|article)|reporting)\b"
    r"|^\W*(?:(?:additional )?reporting|writing|editing|photo(?:graph)?s?) by\b"
    r"|(?:^\W*(?:image|picture|source|published|updated|read more)|\b(?:photo(?:graph)?|credit)) ?:"
    r"\s*(?-i:[A-Z\d]))|©"
    r"|^By (?:[A-Z][\w.'’-]*,? (?:(?:and|for|in) )?)+[A-Z][\w.'’-]*$"
)
_COLUMN_GAP = re.compile(r"(?<=\S)(?: {0,2}\t| {3})[ \t]*+(?=\S)")
_INITIAL = re.compile(r"(?<![\w'’])[^\W\d_]")
# A row of a table has at least this many numbers, and more numbers than words.
_MIN_NUMBERS = 4
# A rule that leaves less than this share of a text has met the text's own convention.
_MIN_SHARE = 0.2


def find_body(sentences: Sequence[str]) -> list[bool]:
    """Returns whether each of an article's sentences, with its original spacing, is body text.

    In a text with hardly any, such as a list or an unpunctuated transcript, all of it counts.
    """
    lines = list(map(one_line, sentences))
    total = sum(map(len, lines))

    def narrowed(kept: list[bool], passes: list[bool]) -> list[bool]:
        both = [a and b for a, b in zip(kept, passes, strict=True)]
        left = sum(len(line) for line, is_kept in zip(lines, both, strict=True) if is_kept)
        return both if left >= _MIN_SHARE * total else kept

    kept = [True] * len(lines)
    kept = narrowed(kept, [not _is_row(sentence) for sentence in sentences])
    kept = narrowed(kept, [not (_CAPTION.search(x) or _CREDIT.search(x)) for x in lines])
    kept = narrowed(kept, list(map(_is_finished, lines)))
    kept = narrowed(kept, [not _is_title(line) for line in lines])
    # Scraped text has a stop after a space where a caption had none, but so do some openings.
    body = narrowed(kept, [not line.endswith(" .") for line in lines])
    if lines and ":" not in lines[0] and len(lines[0].split()) >= _MIN_CLAUSE_WORDS:
        body[0] = kept[0]
    return body


def is_furniture(sentence: str) -> bool:
    """Returns whether a sentence is a caption, a credit or a table's row by its own wording."""
    return bool(_CAPTION.search(sentence) or _CREDIT.search(sentence)) or _is_row(sentence)


def _is_title(line: str) -> bool:
    """Detects capitals on every word, except in speech and in a sentence such as "No."."""
    initials = _INITIAL.findall(line)
    is_short = len(initials) == 1 and not line.isupper()
    return all(map(str.isupper, initials)) and not (is_short or line[-1] in "\"'”’")


def _is_finished(line: str) -> bool:
    is_clause = _CLAUSE_END.search(line[-8:]) and line.count(" ") + 1 >= _MIN_CLAUSE_WORDS
    return has_end_mark(line) or bool(is_clause)


def _is_row(sentence: str) -> bool:
    words = [word for word in sentence.split() if any(map(str.isalnum, word))]
    numbers = sum(any(map(str.isdigit, word)) for word in words)
    is_numeric = numbers >= _MIN_NUMBERS and 2 * numbers > len(words)
    return is_numeric or "|" in sentence or len(_COLUMN_GAP.findall(sentence)) > 1
