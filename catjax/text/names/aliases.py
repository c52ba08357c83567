"""Finds the other names by which an article refers to a person, an organization or a country.

Bans use this, so every rule prefers a false link to a missed one.
"""

import collections
import functools
import itertools
from collections.abc import Iterator

import nameparser
import nicknames
import regex

from catjax.text.document import Document
from catjax.text.names import phrases
from catjax.text.names.countries import countries_named, short_name
from catjax.text.names.finder import (
    COMMON_WORDS,
    ORGANIZATION_WORDS,
    PARTICLES,
    SUFFIXES,
    Name,
    is_title,
)
from catjax.text.words import FUNCTION_WORDS, UNSPACED, fold

_WORD = regex.compile(r"[\w\p{Cf}]+(?:[-'’](?!s\b)\w+)*")
# What stands between two names of one person, as in "Robert Smyth, known to friends as Bob".
_ALSO_KNOWN = regex.compile(
    r"(?r)(?:\b(?:(?:known|referred|\w+s|\w+ing)(?: \S+){0,3} as|a\.?k\.?a\.?|alias|n[ée]e|born|"
    r"formerly|previously|nicknamed|dubbed|(?:\w*name|handle|pseudonym)(?: is| was| of)?,?|"
    r"(?:go|goes|went) by|call(?:s|ed)? (?:him|her|them)\w*|(?:is|was|also|often|be) called)|"
    r""", or)\s+(?:the )?["'“‘]?"""
)
_ADJACENT = regex.compile(r" *\r?\n| ?/ ?")  # A name may be wrapped over two lines.
_ENCLOSED = regex.compile(r""" ?[("'“‘][\w@ .-]{1,40}[)"'”’](?!\w)""")  # Robert "Bob" Smyth.
_PREPOSITION = regex.compile(r"(?r)\b(?:in|of|from|at|to|across|around) ")
_IMPERSONAL = ORGANIZATION_WORDS | {"the", "of", "and", "for", "on", "at"}
_FARTHEST = 160  # In characters, between a name and its alias.
_EAST_ASIAN = regex.compile(UNSPACED)
_EAST_ASIAN_NAME = regex.compile(r"[\p{Han}\p{Hangul}]{3,5}")


class Aliases:
    """The links between the names of one article."""

    def __init__(self, document: Document) -> None:
        self._text, self._names = document.unwrapped, document.names
        mentions = self._names.mentions if self._names.has_case else []
        #: The distinct names by each of their folded words.
        self._by_word: dict[str, dict[tuple[str, ...], None]] = collections.defaultdict(dict)
        for name in mentions:
            for key in _keys(" ".join(name.words)):
                self._by_word[key][name.words] = None
        #: The words that are a name by themselves somewhere.
        self._alone = {name.words[0] for name in mentions if len(name.words) == 1}
        self._also_known: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
        for one, other in self._introduced(mentions):
            self._also_known.setdefault(one.words, []).append(other.words)
            self._also_known.setdefault(other.words, []).append(one.words)

    def is_name(self, phrase: str) -> bool:
        """Returns whether the article writes the phrase as a name, or else whether the user did.

        In an article without capitals, any phrase may be one.
        """
        if not self._names.has_case:
            return True
        spans = phrases.find(phrase, self._text)
        if written := [self._text[start:end] for start, end in spans]:
            return any(map(_is_capitalized, written))
        is_known = any(key in self._by_word for key in _keys(phrase))
        is_ordinary = not self._names.lower_case.isdisjoint(phrase.split()[-1:])
        return _is_capitalized(phrase) or (is_known and not is_ordinary)

    def of(self, name: str) -> Iterator[str]:
        """Yields the parts of a name, and those of each name that the article links to it."""
        countries = countries_named(name)
        waiting, seen, linked = [name], {name}, set[tuple[str, ...]]()
        for each in waiting:
            yield from (each, *_parts(each), *self._short_forms(each))
            for words in self._matching(each, linked):
                linked.add(words)
                parts = _parts(" ".join(words))
                # "Air France" does not make "Air" a name of France.
                yield from (part for part in parts if part in self._alone or not countries)
                aliases = {" ".join(alias): None for alias in self._also_known.get(words, ())}
                waiting += [alias for alias in aliases if alias not in seen]
                seen.update(aliases)
        for names, adjectives in countries:
            yield from adjectives
            # An adjective in "-ish" has another noun, as in "Danes" and "Spaniard".
            for root in (each[:-3] for each in adjectives if each.endswith("ish")):
                yield from regex.findall(rf"\b(?:{root}(?:e|iard|on)s?|{root[:4]}s)\b", self._text)
            for other in names:
                yield from [other] * any(phrases.find(other, self._text))
                yield from self._short_forms(other)
            # An article may shorten "Great Britain" or "United States of America".
            yield from sorted(self._alone.intersection(map(short_name, names)))

    def _matching(self, name: str, known: set[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
        """Yields the further names that hold this one, are a part of it, or share its surname."""
        keys = _keys(" ".join(_parts(name)))
        surname = _keys(nameparser.parse(name).family_base)
        sharing = (words for key in sorted(keys) for words in self._by_word.get(key, ()))
        for words in dict.fromkeys(words for words in sharing if words not in known):
            own = _keys(" ".join(words))
            is_surname = words[-1] in self._alone or words[-1].lower() not in COMMON_WORDS
            is_family = is_surname and not surname.isdisjoint(_keys(words[-1]))
            if len(words) <= 6 and (keys <= own or own <= keys or is_family):
                yield words

    def _short_forms(self, name: str) -> Iterator[str]:
        """Yields the initials and the nicknames of a name that the article uses."""
        words = [word for word in _WORD.findall(name) if word.lower() not in FUNCTION_WORDS]
        initials = "".join(word[0] for word in words).upper()
        if len(words) > 1 and self._alone & {initials, ".".join(initials) + "."}:
            yield initials
        if given := nameparser.parse(name).given:
            related = _nicknames().nicknames_of(given) | _nicknames().canonicals_of(given)
            yield from sorted(self._alone.intersection(map(str.title, related)))
        if _EAST_ASIAN_NAME.fullmatch(name):
            yield from [given] * (len(given) > 1)
            yield from self._east_asian_forms(name)

    def _east_asian_forms(self, name: str) -> Iterator[str]:
        """Yields the family and given names that the article uses apart, which no space shows."""
        rest = self._text.replace(name, "\n")
        splits = (part for i in range(1, len(name)) for part in (name[:i], name[i:]))
        yield from (part for part in splits if len(part) > 1 and part in rest)
        # A family name of one character is part of many words, so only its honorific shows it.
        honorifics = "|".join(
            filter(_EAST_ASIAN.match, nameparser.Lexicon.default().words(kind="suffix"))
        )
        yield from regex.findall(rf"{name[0]} ?(?:{honorifics})|(?<!\w){name[0]} \w\w", rest)

    def _introduced(self, mentions: list[Name]) -> Iterator[tuple[Name, Name]]:
        """Yields each pair of a name and the alias that the article gives it."""
        text, subject, resumes_at = self._text, None, None
        for previous, name in itertools.pairwise(mentions):
            if not subject or not _PREPOSITION.match(text, 0, previous.start):
                subject = previous
            enclosed = _ENCLOSED.match(text, previous.end)
            if enclosed and name.start < enclosed.end():
                yield previous, name
                resumes_at = enclosed.end() + 1
            elif name.start == resumes_at or _ADJACENT.fullmatch(text, previous.end, name.start):
                yield previous, name
            elif (
                text[previous.end : name.start] == " and "
                and name.is_person
                and not previous.words[1:]
            ):
                yield previous, name  # As in "Robert and Mary Smyth".
            elif name.start - subject.end <= _FARTHEST and _ALSO_KNOWN.match(text, 0, name.start):
                yield from ((subject, name), (previous, name))


@functools.lru_cache(1 << 16)
def _keys(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


def _is_capitalized(phrase: str) -> bool:
    """Returns whether the phrase's last word has a capital, and its first unless it is a particle.

    A script without case counts as capitalized.
    """
    words = [word for word in phrase.split() if word.lower() not in PARTICLES | FUNCTION_WORDS]
    words = words or phrase.split()
    return not (words[0].islower() or words[-1].islower()) and any(map(str.isalpha, phrase))


def _parts(name: str) -> list[str]:
    """Returns the words that identify a name by themselves, unlike titles and particles."""
    words, parts = _WORD.findall(name), list[str]()
    family = nameparser.parse(name).family_base.split()  # It decides if "Le" or "Judge" is one.
    for word in words:
        lower, pieces = word.lower(), word.split("-")
        is_minor = is_title(word) or lower in SUFFIXES or (lower in PARTICLES and word != words[0])
        is_minor |= word in FUNCTION_WORDS and word != words[0]
        if (word in family or not is_minor) and lower not in _IMPERSONAL:
            # Both halves of "Lee-Wu" count, but one of "Min-jae" and of "al-Assad".
            parts += [word, *(x for x in pieces if not x.islower() or word.islower())]
    return [part for part in dict.fromkeys(parts) if len(part) > 1]


_nicknames = functools.cache(nicknames.NickNamer)
