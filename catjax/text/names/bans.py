"""Decides which words a summary must not hold, and whether a text holds one."""

import difflib
import functools
import math
from collections.abc import Iterable, Iterator

import regex
from anyascii import anyascii

from catjax.errors import CatjaxError
from catjax.text.document import Document
from catjax.text.names.aliases import Aliases
from catjax.text.words import UNSPACED, fold, one_line

# A word with any footnote mark or "™" after it, or a dotted abbreviation.
_WORD = regex.compile(rf"(?V1)(?:\p{{L}}\.){{2,}}|[\w\p{{Cf}}--{UNSPACED}]+[\p{{No}}\p{{So}}]*")
_SIGNS = regex.compile(r"[\p{No}\p{So}]")
_PIECE = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+")
_ADDRESS = regex.compile(r"[@#]\w|\w[_/]\w|\w\.\w\w")
_ACRONYM = regex.compile(r"(?:\p{L}\.){1,5}\p{L}\.?|\p{Lu}{2,6}")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_ENDINGS = ("s", "es", "man", "men", "woman", "women")
# A name of this many letters can be recognized in a word that is this similar to it.
_RECOGNIZABLE, _SIMILAR = 5, 0.8
_LONGEST_WORD, _LONGEST_AFFIX = 64, 4


class Ban:
    """The words and phrases that the summary of one article must not hold. It is false if none.

    A ban matches whole words, whatever their case, accents and punctuation: "art" forbids "Art's"
    and "pop-art", but not "artist". A banned name also forbids each of its parts, its aliases, and
    the article's other spellings of those. Raises `CatjaxError` if they have more than `limit`
    characters in all.
    """

    def __init__(self, banned: Iterable[str], document: Document, limit: float = math.inf) -> None:
        self._document, self._limit = document, limit
        #: Each forbidden word or phrase, by its folded form with a space at either end.
        self.forbidden: dict[str, str] = {}
        self._names, self._forms = set[str](), dict[str, str]()
        if not (banned := [phrase for phrase in banned if fold(phrase).strip()]):
            return
        aliases = Aliases(document)
        self._add(banned, are_names=False)
        # Twice, since "Moller" leads to "Jan Möller", and only that leads to "Moeller".
        for _ in range(2):
            for phrase in filter(aliases.is_name, banned):
                self._add(aliases.of(phrase), are_names=True)
            known, spellings = set(self._forms), list(self._spellings())
            self._add(spellings, are_names=False)
            banned = [word for word in dict.fromkeys(spellings) if word.lower() not in known]
            if not banned:
                break

    def __bool__(self) -> bool:
        return bool(self.forbidden)

    @property
    def has_names(self) -> bool:
        """Whether a name is banned, and not only ordinary words."""
        return bool(self._names)

    @property
    def forms(self) -> tuple[str, ...]:
        """The forbidden words and phrases, as the user or the article writes them."""
        return tuple(self._forms.values())

    def found_in(self, text: str) -> tuple[str, ...]:
        """Returns the forbidden words and phrases that `text` holds."""
        folded = fold(f" {text} ") + "|" + fold(_SIGNS.sub(" ", f" {text} ")) if self else ""
        return tuple(phrase for key, phrase in self.forbidden.items() if key in folded)

    def allows(self, text: str) -> bool:
        """Returns whether `text` has no forbidden word or phrase."""
        return not self.found_in(text)

    def misspellings(self, text: str) -> list[str]:
        """Returns the text's words that the article lacks and that are nearly a banned name.

        A model that may not write "Tikrit" is apt to write "Ikrit".
        """
        if not (names := [name for name in self._names if len(name) >= _RECOGNIZABLE]):
            return []
        new = sorted(set(fold(text).split()) - self._article_words)
        return [word for word in new if difflib.get_close_matches(word, names, 1, _SIMILAR)]

    @functools.cached_property
    def _article_words(self) -> set[str]:
        return set(fold(self._document.text).split())

    def _add(self, forms: Iterable[str], are_names: bool) -> None:
        for form in forms:
            if self._forms.get(form.lower(), form.lower()).islower():  # Capitals are preferred.
                self._forms[form.lower()] = form
            variants, letters = [form], form.replace(".", "")
            if _ACRONYM.fullmatch(form):
                variants += [letters, ".".join(letters) + "."]
            elif are_names and form.count(" ") == 1:  # As in a handle.
                variants.append(form.replace(" ", ""))
            for variant in variants:
                self.forbidden.setdefault(f" {fold(variant).strip()} ", variant)
            if are_names:
                self._names.update(_transliterations(form))
            if sum(map(len, self._forms)) > self._limit:
                raise CatjaxError(
                    f"an article's bans may hold at most {self._limit} characters, with all the "
                    "forms of their names"
                )

    def _spellings(self) -> Iterator[str]:
        """Yields the article's words that spell a forbidden word in another way, or contain it."""
        forbidden = {key for form in self.forms for key in _transliterations(form)}
        for chunk in dict.fromkeys(self._document.text.split()):
            is_address = bool(_ADDRESS.search(chunk))
            for word in _WORD.findall(chunk):
                if len(word) <= _LONGEST_WORD and self._spells(word, is_address, forbidden):
                    yield word

    def _spells(self, word: str, is_address: bool, forbidden: set[str]) -> bool:
        bare = _SIGNS.sub("", word).rstrip("0123456789") or word
        keys, names = _transliterations(bare), self._names
        if not keys.isdisjoint(forbidden):
            return True
        if is_address:  # As in "@realJoReed" and "jreed@example.org".
            inside = {key[i:j] for key in keys for j in range(len(key) + 1) for i in range(j - 3)}
            pieces = (key for piece in _PIECE.findall(bare) for key in _transliterations(piece))
            if not names.isdisjoint(inside.union(pieces)):
                return True
        return not bare.islower() and any(self._is_inflected(key, bare.isascii()) for key in keys)

    def _is_inflected(self, key: str, is_ascii: bool) -> bool:
        """Returns whether a word is a banned name with an ending, as "Reeds" or "Kowalskiego"."""
        stems = {key.removesuffix(ending) for ending in _ENDINGS}
        shortest = _RECOGNIZABLE if is_ascii else 3
        for size in range(max(shortest, len(key) - _LONGEST_AFFIX), len(key)):
            stems |= {key[:size], *(key[:size] + vowel for vowel in "aeiouy")}
            stems |= set() if is_ascii else {key[-size:]}  # Arabic and Hebrew have prefixes.
        return not stems.isdisjoint(self._names)


def _transliterations(text: str) -> set[str]:
    """Returns the text in ASCII letters and digits alone. "Möller" is "moller" and "moeller"."""
    if text.isascii():
        return {fold(text).replace(" ", "")}
    lower = one_line(text).lower()
    return {fold(anyascii(each)).replace(" ", "") for each in (lower, lower.translate(_UMLAUTS))}
