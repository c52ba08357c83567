"""Finds a keyword in a text as whole words, whatever its case, accents, spacing and hyphens."""

import functools
from collections.abc import Iterable, Iterator

import regex

from catjax.text.names.finder import Names
from catjax.text.sentences import abbreviations
from catjax.text.words import FUNCTION_WORDS, UNSPACED, spelling

Span = tuple[int, int]

# Hyphens and apostrophes only separate tokens. Any other punctuation mark is a token itself.
_TOKEN = regex.compile(
    r"(?V1)[A-Za-z]{1,8} n(?=['’]t\b)|"  # Tokenized text has "do n't".
    rf"(?:\p{{L}}\.){{2,}}|{UNSPACED}\p{{M}}*|(?:\d+[.,](?=\d))*+[\w\p{{Cf}}--_--{UNSPACED}]+"
    r"|[^\s_'’\p{Pd}]"
)
_QUOTES = str.maketrans("“”", '""')
_LONGEST_CACHED = 2_000  # In characters.


class Phrase:
    """A user's keyword, and the ways in which one article and its summaries may write it.

    A person's name may have further names or initials inside it, but a part of it is not enough.
    A name is not found in an ordinary word of the same letters, as "WHO" in "who". That
    needs the article's `names`, without which case never matters.
    """

    def __init__(self, text: str, names: Names | None = None) -> None:
        self.text, self._names = text, names or Names("")
        self._keys = _tokens(text)[0]

    def is_in(self, text: str) -> bool:
        """Returns whether a text holds the keyword."""
        return bool(self.spans(text))

    def spans(self, text: str) -> list[Span]:
        """Returns the start and end offsets of each use of the keyword."""
        spans = (span for span in find(self.text, text) if self._has_case(text[slice(*span)]))
        return list(spans) or self._longer_names(text)

    def _has_case(self, written: str) -> bool:
        """Returns False if the keyword is a name, and `written` is an ordinary word."""
        typed, names, lower = self.text, self._names, written.lower()
        if written == typed or not names.has_case or len(self._keys) > 1 or "." in written:
            return True
        # T5 writes many names in lower case, so only a known ordinary word is refused.
        if lower not in FUNCTION_WORDS and lower not in names.lower_case:
            return True
        if typed.isupper() and (lower in FUNCTION_WORDS or typed in names.words):  # An acronym.
            return written.isupper()
        return not (written.islower() and typed in names.capitalized)

    def _longer_names(self, text: str) -> list[Span]:
        """Returns the places where, say, "Hilda J. Marsh" stands for the keyword "Hilda Marsh"."""
        if len(self._keys) != 2 or self._keys[-1] not in _tokens(text)[0]:
            return []
        people = (name for name in self._names.find(text) if name.is_person)
        return [
            (name.start, name.end)
            for name in people
            if (spelling(name.words[0]), spelling(name.words[-1])) == self._keys
        ]


def distinct(phrases: Iterable[str]) -> list[str]:
    """Returns the phrases with single spaces, and without blanks and repeats in any case."""
    found: dict[str, str] = {}
    for phrase in filter(None, (" ".join(phrase.split()) for phrase in phrases)):
        found.setdefault(phrase.casefold(), phrase)
    return list(found.values())


def find(phrase: str, text: str) -> Iterator[Span]:
    """Yields the offsets of each use of `phrase` as whole words: "art" is not in "artist"."""
    (wanted, _), (keys, spans) = _tokens(phrase), _tokens(text)
    for i, key in enumerate(keys if wanted else ()):
        if key == wanted[0] and keys[i : i + len(wanted)] == wanted:
            yield spans[i][0], spans[i + len(wanted) - 1][1]


def _tokens(text: str) -> tuple[tuple[str, ...], list[Span]]:
    """Returns each token's normalized form and offsets. Articles and short texts are kept apart."""
    return (_short_texts if len(text) <= _LONGEST_CACHED else _articles)(text)


def _tokenize(text: str) -> tuple[tuple[str, ...], list[Span]]:
    keys: list[str] = []
    spans: list[Span] = []
    for token in _TOKEN.finditer(text.translate(_QUOTES)):
        is_abbreviation = keys and (keys[-1] in abbreviations.TITLES or len(keys[-1]) <= 2)
        if token[0] != "." or not (is_abbreviation and keys[-1].isascii() and keys[-1].isalpha()):
            keys.append(spelling(token[0].replace(" ", "")))
            spans.append(token.span())
    return tuple(keys), spans


_short_texts, _articles = (functools.lru_cache(size)(_tokenize) for size in (1024, 2))
