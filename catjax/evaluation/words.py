"""Splits text into the words that ROUGE and the analyses count, in any script."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from catjax.text.language import count_english_words

# Chinese, Japanese, Thai, Lao, Khmer and Burmese have no spaces, so each character is a word.
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=CJ}\p{Line_Break=SA}]&&[\p{L}\p{Nl}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
#: Matches a word. Punctuation is left out, so that raw and tokenized text have the same words.
WORD = regex.compile(
    rf"{_LETTER}[a-z{_LETTER}\p{{M}}\p{{Join_Control}}\xad]*|(?={_UNSPACED})\X", regex.V1
)
_UNSPACED_CHARACTER = regex.compile(rf"(?={_UNSPACED})\X\p{{P}}*", regex.V1)
_ASCII_WORD = re.compile("[a-z0-9]+")
# A soft hyphen is invisible, and NFKC expands a few ligatures into several words.
_IGNORED = dict.fromkeys(map(ord, "\xad "))
# In CNN/DailyMail and the Guardian, under 0.1% of summaries count as foreign by `_is_foreign`.
_FOREIGN_SHARE = 0.02


def ascii_words(text: str) -> list[str]:
    """Returns the lower-cased runs of a to z and 0 to 9, which are rouge-score's words."""
    return _ASCII_WORD.findall(text.lower())


def words_of(text: str) -> list[str]:
    """Returns each match of `WORD`, case-folded and in Unicode's NFKC."""
    if text.isascii():
        return ascii_words(text)
    return [word.lower() if word.isascii() else _normalize(word) for word in WORD.findall(text)]


def whitespace_words(text: str) -> list[str]:
    """Splits a text at whitespace, and between the characters of scripts that have no spaces."""
    if not text.isascii():
        text = _UNSPACED_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFC", text))
    return text.split()


def needs_unicode(references: Sequence[str], systems: Iterable[Sequence[str]]) -> bool:
    """Returns whether an evaluation's texts are too far from English for `ascii_words`.

    They are if any reference is mostly in non-ASCII words, or if more than 2% of the references or
    of one system's summaries have more such words than English function words.
    """
    if any(2 * _count_non_ascii(text) > len(words_of(text)) for text in references):
        return True
    return any(
        sum(map(_is_foreign, texts)) > _FOREIGN_SHARE * len(texts)
        for texts in (references, *systems)
    )


def _normalize(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().translate(_IGNORED)


def _count_non_ascii(text: str) -> int:
    return 0 if text.isascii() else sum(not word.isascii() for word in WORD.findall(text))


def _is_foreign(text: str) -> bool:
    return not text.isascii() and _count_non_ascii(text) > count_english_words(text)
