"""An article's sentences, indexed by their words, and the search for a claim's evidence in them.

A claim is one sentence of a summary. Indexing and searching take time linear in the article.
"""

import bisect
import collections
import dataclasses
import functools
import heapq
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator

from catjax.text import lexicon
from catjax.text.keys import BREAK, FUNCTION_WORDS, content, key_of, keys_of, word_starts, words_of
from catjax.text.names.finder import Names
from catjax.text.quantities import Quantity, find_quantities
from catjax.text.sentences import prose
from catjax.text.words import one_line

Span = tuple[int, int]

# A sentence of more than 100 words, such as a transcript without full stops, is split into parts.
_PART = re.compile(r"\S{1,40}(?:\s+\S{1,40}){0,99}")
_CLOSEST = 6  # A claim is compared word by word with this many sentences.
_MAX_EVIDENCE = 3
_MAX_POSTINGS = 500  # Only this many sentences are scored for a word, however common it is.


@dataclasses.dataclass(frozen=True)
class Passage:
    """A sentence's offsets in its source, its text, its words as written, and their keys."""

    span: Span
    text: str
    words: list[str]
    keys: list[str]

    @functools.cached_property
    def plain(self) -> list[str]:
        """The keys without punctuation."""
        return [key for key in self.keys if key != BREAK]

    @property
    def plain_words(self) -> list[str]:
        """The words of `plain`, as written."""
        return [word for word, key in zip(self.words, self.keys, strict=True) if key != BREAK]

    @functools.cached_property
    def joined(self) -> str:
        """`plain` as one string, with a space on both sides of each key."""
        return f" {' '.join(self.plain)} "

    @functools.cached_property
    def quantities(self) -> dict[int, Quantity]:
        """The quantities, by the position of each one's first word."""
        text = unicodedata.normalize("NFC", self.text)
        found = find_quantities(text.replace("\n", " "))  # Within a sentence, it is hard wrapping.
        starts = word_starts(text) if found else []
        return {bisect.bisect_left(starts, each.start): each for each in found}

    def has(self, keys: list[str]) -> bool:
        """Returns whether the sentence has these keys in a row."""
        return f" {' '.join(keys)} " in self.joined


def passages(text: str, span: Span) -> Iterator[Passage]:
    """Yields the sentence at `span` as one passage, or as several if it is very long."""
    for part in _PART.finditer(text, *span):
        words = words_of(part[0])
        yield Passage(part.span(), part[0], words, list(map(key_of, words)))


class SentenceIndex:
    """An inverted index of an article's sentences, which are identified by their number."""

    def __init__(self, text: str, spans: list[Span], names: Names) -> None:
        self.text, self._names = text, names
        self.sentences = [passage for span in spans for passage in passages(text, span)]
        #: For each key, the sentences that contain it.
        self.index: dict[str, list[int]] = collections.defaultdict(list)
        for number, sentence in enumerate(self.sentences):
            for key in set(sentence.keys):
                self.index[key].append(number)
        self._joined = "|".join(each.joined for each in self.sentences)
        #: Whether names have capitals, which in some data sets only first words have, or none.
        inner = [word for each in self.sentences for word in each.words[1:]]
        self.has_case = 50 * sum(map(str.istitle, inner)) > len(inner)
        #: The keys of the words that the article writes as names.
        self.names = self.names_in(None)

    @functools.cached_property
    def texts(self) -> list[str]:
        """The text of each sentence on one line, without the article's dateline."""
        texts = [one_line(sentence.text) for sentence in self.sentences]
        return [*map(prose.without_dateline, texts[:1]), *texts[1:]]

    def has(self, keys: list[str]) -> bool:
        """Returns whether one sentence has these keys in a row."""
        return f" {' '.join(keys)} " in self._joined

    def containing(self, keys: list[str], preferred: list[int]) -> list[Passage]:
        """Returns a few sentences that have these keys in a row, the `preferred` ones first."""
        rarest = min((self.index.get(key, []) for key in keys), key=len)[:_MAX_POSTINGS]
        found = (self.sentences[number] for number in dict.fromkeys([*preferred, *rarest]))
        return list(itertools.islice((each for each in found if each.has(keys)), _CLOSEST))

    def names_in(self, text: str | None) -> set[str]:
        """Returns the keys of the names in a text, or in the article.

        A key has no case, so one that an ordinary word of the article has too is left out. Where
        capitals do not mark names, a given name and the surname after it are still found.
        """
        is_upper = (self.text if text is None else text).isupper()
        words = (
            () if is_upper else self._names.words if text is None else self._names.words_in(text)
        )
        found = {
            key
            for word in words
            if ((key := key_of(word)) not in FUNCTION_WORDS or word in ("US", "U.S."))
            and word.lower() not in self._names.lower_case
            and not key[0].isdigit()
        }
        return found.union(*self._uncased_names) if text is None else found

    @functools.cached_property
    def full_names(self) -> set[frozenset[str]]:
        """The keys of each name of several words, such as a first name and a surname."""
        mentions = () if self.text.isupper() else self._names.mentions
        names = {" ".join(name.words) for name in mentions}
        cased = {keys for name in names if len(keys := keys_of(words_of(name))) > 1}
        return cased | self._uncased_names

    @functools.cached_property
    def _uncased_names(self) -> set[frozenset[str]]:
        if self.has_case:
            return set()
        pairs = {pair for each in self.sentences for pair in itertools.pairwise(each.words)}
        return {keys_of(pair) for pair in pairs if _is_full_name(*pair)}

    def closest(self, claim: Passage, count: int = _CLOSEST) -> list[int]:
        """Returns the sentences most like the claim, best first, by rare words and word pairs."""
        scores: dict[int, float] = collections.defaultdict(float)
        for key in sorted(content(claim.keys) or set(claim.plain)):
            weight = self._weight(key)
            for number in self.index.get(key, ())[:_MAX_POSTINGS]:
                scores[number] += weight
        units = self._units(claim)
        return sorted(
            heapq.nsmallest(2 * count, scores, key=lambda n: (-scores[n], n)),
            key=lambda n: -self._gain(units, n),
        )[:count]

    def evidence(self, claim: Passage, closest: list[int]) -> list[int]:
        """Returns the few sentences that together cover most of the claim, best first.

        After the closest one, each must add two words, or a name or a number, to those before it.
        """
        chosen, units = closest[:1], self._units(claim)
        while 0 < len(chosen) < _MAX_EVIDENCE:
            for unit in self._units(self.sentences[chosen[-1]]):
                units.pop(unit, None)
            words = [unit for unit in units if isinstance(unit, str)]
            counts = collections.Counter[int]()
            for key in words:
                weight = 2 if key in self.names or key[0].isdigit() else 1
                counts.update(dict.fromkeys(self.index.get(key, ()), weight))
            # In a tie, prefer the nearest earlier sentence, which may have an antecedent.
            nearest = heapq.nsmallest(
                _CLOSEST,
                (number for number, count in counts.items() if count >= 2),
                key=lambda n: (-counts[n], n > chosen[0], abs(n - chosen[0])),
            )
            if not nearest:
                break
            chosen.append(max(nearest, key=lambda n: self._gain(units, n)))
        return chosen

    def covering(self, claim: Passage, known: list[int]) -> list[int]:
        """Returns further sentences for the claim's words that those `known` lack, best first."""
        chosen, words, units = list[int](), content(claim.keys), self._units(claim)
        missing = words.difference(*(self.sentences[number].keys for number in known))
        for key in sorted(missing & self.index.keys(), key=lambda k: (-self._weight(k), k)):
            if not any(key in self.sentences[number].keys for number in chosen):
                chosen.append(max(self.index[key][:_CLOSEST], key=lambda n: self._gain(units, n)))
        return chosen

    def _weight(self, key: str) -> float:
        """Returns a word's inverse document frequency, where each sentence is a document."""
        return math.log(1 + len(self.sentences) / len(self.index.get(key) or [0]))

    def _units(self, passage: Passage) -> dict[str | tuple[str, str], float]:
        """Returns the weight of each content word of a sentence, and of each pair of words."""
        units: dict[str | tuple[str, str], float]
        units = {key: self._weight(key) for key in passage.keys if key not in FUNCTION_WORDS}
        return units | dict.fromkeys(itertools.pairwise(passage.plain), 1.0)

    def _gain(self, units: dict[str | tuple[str, str], float], number: int) -> float:
        plain = self.sentences[number].plain
        present = {*plain, *itertools.pairwise(plain)}
        return sum(weight for unit, weight in units.items() if unit in present)


def _is_full_name(first: str, last: str) -> bool:
    """Returns whether the dictionaries take two words for a person's name, in any case."""
    if not lexicon.is_given_name(first) or not FUNCTION_WORDS.isdisjoint(keys_of([first, last])):
        return False
    is_rare = last.isalpha() and not lexicon.is_word(last)
    return is_rare or (lexicon.is_surname(last) and not lexicon.can_be(first, "VERB"))
