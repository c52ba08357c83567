"""Tells whether a sentence can be read by itself, away from the sentence before it."""

import re

from catjax.text.orders import count_words, is_whole

_DATELINE = re.compile(
    r"^(?:[^.!?()]{0,40}\([A-Z][\w. ]{1,20}\)\s*(?:--|[—–-])?|[A-Z ,]{4,30} (?:--|[—–]))\s*(?=\S)"
)
_LINK = re.compile(
    r"^(?:(?:but|and|yet)\b,?|(?:however|meanwhile|still|also|instead|moreover|nevertheless|"
    r"nonetheless|so|now|indeed|in addition|in fact|for example|for instance|similarly),) +(?=\w)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\W*(?:he|she|they|it|his|her|their|its|this|that|these|those|there(?! (?:is|are|w|ha))|such|"
    r"both|neither|another|others?|then|so|or|nor|which|because|"
    r"the (?:man|woman|men|women|boy|girl|pair|couple|two|latter|former(?=,)|other|same|\d+-year-old))\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:he|she|him|his|her|they|them|their)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur|me|us|[Yy]ou|[Yy]our)\b")
_QUOTATION = re.compile(r""""[^"]*"|“[^“”]*”|``.*?''|(?<!\w)['‘`](?=\S).*?\S ?['’](?!\w)""")
_LONE_MARK = re.compile(r"""["“”]|``|''|(?<![\w.])[‘'](?=[A-Z])|[.,!?]['’](?!\w)""")
_NOUN = re.compile(r"(?<=[\w,] )[A-Z]|\b(?:the|an?) \w", re.UNICODE)
_MIN_WORDS = 4


def without_dateline(sentence: str) -> str:
    """Removes an opening such as "London (CNN) --"."""
    return _DATELINE.sub("", sentence)


def without_link(sentence: str) -> str:
    """Removes an opening such as "But" or "Meanwhile,", which ties it to the sentence before."""
    rest = _LINK.sub("", sentence)
    return rest[0].upper() + rest[1:] if sentence[0].isupper() else rest


def outside_quotations(text: str) -> str:
    """Returns the text with a mark in place of each whole quotation."""
    return _QUOTATION.sub("…", text)


def has_half_quotation(text: str) -> bool:
    """Returns whether a quotation or a bracket opens or closes in the text, but not both."""
    return bool(_LONE_MARK.search(outside_quotations(text))) or text.count("(") != text.count(")")


def leans(sentence: str) -> bool:
    """Returns whether a sentence needs the one before, as one that opens with "He" or "But" does."""
    if _LINK.match(sentence) or _POINTS_BACK.match(sentence):
        return True
    own = outside_quotations(sentence)
    pronoun = _PRONOUN.search(own)
    if not pronoun:
        return False
    # A pronoun needs someone to stand for: the sentence's subject, or a noun before it.
    before = own[: pronoun.start()]
    opens_with_clause = re.match(
        r"\W*(?:\w+ing|after|before|when|while|as|if|in|on|at|for)\b", own, re.I
    )
    if not re.search(r"\w", before) or (opens_with_clause and not _NOUN.search(before)):
        return True
    return False


def stands_alone(text: str) -> bool:
    """Returns whether a text is whole, and needs nothing before it to be understood.

    "I" or "we" outside quotation marks shows words that have lost their speaker.
    """
    return (
        count_words(text) >= _MIN_WORDS
        and is_whole(text)
        and not (leans(text) or has_half_quotation(text))
        and not _SPEAKER.search(outside_quotations(text))
    )
