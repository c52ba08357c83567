"""Splits a sentence into words that can be compared with those of another.

A word's key is the same for "Charged" and "charges", for "three" and "3", and for "n't" and "not".
"""

import functools
import unicodedata
from collections.abc import Iterable

import regex

from catjax.text import words
from catjax.text.stems import porter

#: The key of a punctuation mark that separates two names or two numbers.
BREAK = ","
_SPACED_NUMBER = r"\d{1,3}(?:, \d{3})+(?!\d)"  # Detokenized text has "1, 200".
_ENDING, _MARK = r"['’](?:t|s|re|ve|ll|d|m)\b", r"[,;:()\"“”–—%]|--"
_WORD = regex.compile("|".join([_ENDING, _SPACED_NUMBER, words.TERM.pattern, _MARK]))
_SAME = {"'t": "not", "cannot": "not", "m": "million", "bn": "billion", "%": "percent", "one": "1"}
_SAME |= {"said": "say", "says": "say", "told": "tell", "wrote": "write", "found": "find"}
_SAME |= {word: str(n) for n, word in enumerate(words.ORDINALS, 1)}


def words_of(sentence: str) -> list[str]:
    """Returns the words and numbers of a sentence as written, with the punctuation between."""
    return _WORD.findall(unicodedata.normalize("NFC", sentence))


def word_starts(sentence: str) -> list[int]:
    """Returns the offset of each of `words_of`, in a sentence that is in NFC form."""
    return [word.start() for word in _WORD.finditer(sentence)]


@functools.lru_cache(1 << 17)
def key_of(word: str) -> str:
    """Returns the form in which a word is compared: stemmed, without case and accents."""
    lower = word.lower().replace("’", "'").replace(" ", "")
    if lower in _SAME:
        return _SAME[lower]
    if not lower[-1].isalnum() and len(lower) < 3:
        return BREAK
    plain = words.normalized(lower)
    return porter(plain) if len(plain) < 30 else plain


def keys_of(listed: str | Iterable[str]) -> frozenset[str]:
    """Returns the keys of some words, given as a list or as one space-separated string."""
    return frozenset(map(key_of, listed.split() if isinstance(listed, str) else listed))


NEGATIONS = keys_of(
    "not no never nor neither none nobody nothing without unable fail refuse deny denied"
)
PRONOUNS = dict.fromkeys(keys_of("he him his"), "male")
PRONOUNS |= dict.fromkeys(keys_of("she her"), "female")
SPEECH = keys_of("say saying tell add added explain write insist claim according argue warn admit")
#: Words that state no fact by themselves.
FUNCTION_WORDS = keys_of(words.FUNCTION_WORDS) | NEGATIONS | {BREAK}


def is_number(key: str) -> bool:
    """Returns whether a key is that of a number, in digits or in words."""
    return key[0].isdigit() or key in ("hundr", "thousand", "million", "billion", "trillion")


def content(keys: list[str]) -> set[str]:
    """Returns the keys that are not those of function words."""
    return set(keys) - FUNCTION_WORDS


def content_keys(sentence: str) -> set[str]:
    """Returns the keys of a sentence's words, other than function words."""
    return content(list(map(key_of, words_of(sentence))))
