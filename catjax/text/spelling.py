"""Gives a summary's words the spelling that they have in its article.

A model writes words as it read them. T5 reads "Ibáñez" with an unknown token for "ñ", and "2½" as
"21⁄2". A model that writes bytes can leave a character unfinished. An unknown token and a broken
character both decode as a gap, U+FFFD. Each word of the summary is therefore looked up among the
article's words as the model read them, and its neighbours choose between words that read alike.
"""

import collections
import functools
import os
import re
import unicodedata
from collections.abc import Sequence

from catjax.text.tokenizers.interface import GAP, UNKNOWN, Tokenizer

_GAPS = re.compile(f"{GAP}+")
_LATIN = re.compile(r"LATIN (?:SMALL|CAPITAL) LETTER (?:DOTLESS )?(\w\w?)\b")
_WITH_APOSTROPHE = re.compile(r"\b\w+(?:['’]\w+)+")
_OTHER_APOSTROPHE = str.maketrans("'’", "’'")
_NEIGHBOURS = 8  # Words on either side that help to choose between words that read alike.
_PUNCTUATION = 0.1  # A shared punctuation mark's weight, where a shared word's is 1.
_KEYWORD_EVIDENCE = 0.2  # A keyword has no neighbours. It counts as much as a distant rare one.
_SHORTEST_NAME, _LONGEST_WORD, _MOST_GAPS = 3, 40, 3
# A gap outside any word of the article is filled from a place with the same characters around it.
_CONTEXT, _LEAST_AGREEMENT = 24, 4


class Speller:
    """Restores the spelling of one article, and of the keywords asked for, in its summaries.

    A word's "reading" is what it becomes when the tokenizer encodes and decodes it. Its "place" is
    its index among the words of the article, which the words of the keywords follow.
    """

    def __init__(self, tokenizer: Tokenizer, article: str, keywords: Sequence[str] = ()) -> None:
        self._text = text = "\n".join([article, *keywords])
        read = {c: _reading(tokenizer, c) for c in set(text) if not c.isspace()}
        changed = {c for c in read if read[c] != c}
        # Whatever the model reads as a letter or a gap belongs to the word beside it.
        joined = {c for c in changed if re.search(rf"[\w{GAP}]", read[c])}
        joined |= {c for c in read if unicodedata.category(c).startswith("M")}
        letter = rf"[\w{GAP}{_escaped(joined)}]"
        unread = f"[{GAP}{_escaped({c for c in changed if not read[c]})}]"
        tag = r"</?\w+>|" * ("<" in changed)  # "</s>" is read as a single gap.
        word = rf"(?:{tag}{letter})+(?:{unread}+{letter}+)*|\S"
        # The article's characters that the model reads as gaps, escaped for a character class.
        self._lacking = _escaped({c for c in changed if GAP in read[c]})

        #: The words of the article and then those of the keywords, as they are spelled there.
        self._words: list[str] = re.findall(word, article)
        self._first_keyword = len(self._words)
        self._words += re.findall(word, "\n".join(keywords))
        self._readings = [
            (w if changed.isdisjoint(w) else _reading(tokenizer, w)).lower() for w in self._words
        ]
        #: The places of each word in lower case, both as read and as spelled.
        self._places: dict[str, list[int]] = collections.defaultdict(list)
        #: The places of the words whose readings have gaps, by the reading without its gaps.
        self._without_gaps: dict[str, list[int]] = collections.defaultdict(list)
        for place, reading in enumerate(self._readings):
            for key in self._keys(place):
                self._places[key].append(place)
            if GAP in reading:
                self._without_gaps[reading.replace(GAP, "")].append(place)
        #: The places of the words that are not ASCII.
        self._non_ascii = [place for place, w in enumerate(self._words) if not w.isascii()]

        # A word may be read as several, as "20℃" is read as "20°C".
        split = {r for r in set(self._readings) if len(r) > 1 and not re.fullmatch(f"{letter}+", r)}
        whole = "".join(
            f"{re.escape(reading)}(?!(?<={letter}){letter})|"
            for reading in sorted(split, key=len, reverse=True)
        )
        #: Splits a summary into words.
        self._written = re.compile(rf"({whole}{letter}+|\S)", re.IGNORECASE)

    def restore(self, summary: str) -> str:
        """Returns the summary in the article's spelling, with [UNK] for an unfilled gap."""
        parts = self._written.split(_GAPS.sub(GAP, summary))
        words = parts[1::2]
        for index in range(len(words)):
            words[index] = self._respell(words, index)
        parts[1::2] = words
        text, *rest = "".join(parts).split(GAP)
        for number, after in enumerate(rest):
            text += self._filling(text, GAP.join(rest[number : number + _CONTEXT])) + after
        return _WITH_APOSTROPHE.sub(self._with_own_apostrophe, text)

    def _with_own_apostrophe(self, match: re.Match[str]) -> str:
        """Gives a word the article's apostrophe, since models mix up "O'Neill" and "O’Neill"."""
        written, text = match[0], self._text.lower()
        other = written.translate(_OTHER_APOSTROPHE)
        return other if written.lower() not in text and other.lower() in text else written

    def _keys(self, place: int) -> set[str]:
        """Returns the reading and the spelling of the word at `place`, in lower case."""
        return {self._readings[place], self._words[place].lower()}

    def _respell(self, words: list[str], index: int) -> str:
        """Returns the article's spelling of `words[index]`. Earlier words are already respelled."""
        written = words[index]
        places = self._places.get(written.lower()) or self._near_misses(written)
        places = places + self._skipped_gaps(words, index)
        if not places:
            return written
        place = places[0]
        if len({self._words[place].lower() for place in places}) > 1:
            evidence = {place: self._evidence(place, words, index) for place in places}
            place = max(places, key=evidence.__getitem__)
            if not evidence[place]:
                return written
        spelling = self._words[place]
        if spelling.lower() == written.lower():
            return self._in_case_of_name(written, places)
        if written[0].isupper() and spelling[0].islower():  # It starts the summary's sentence.
            return spelling[0].title() + spelling[1:]
        return spelling

    def _skipped_gaps(self, words: list[str], index: int) -> list[int]:
        """Returns the places of words that may have been copied without a gap, as "5%" from "<5%".

        Such a word must have a neighbour in common with the summary's word `words[index]`.
        """
        return [
            place
            for place in self._without_gaps.get(words[index].lower(), ())
            if any(
                words[index + i].lower() in self._keys(place + i)
                for i in (-1, 1)
                if 0 <= index + i < len(words) and 0 <= place + i < self._first_keyword
            )
        ]

    def _near_misses(self, written: str) -> list[int]:
        """Returns the places of the words that `written`, which the article lacks, may stand for.

        Either it has a broken character, or it is a name that lost its accents or unknown letters.
        """
        known = written.lower().split(GAP)
        if 1 < len(known) <= _MOST_GAPS + 1 and any(known):
            pattern = re.compile(r"[^\0-\x7f]*".join(map(re.escape, known)))
            short = (p for p in self._non_ascii if len(self._words[p]) <= _LONGEST_WORD)
            return [p for p in short if pattern.fullmatch(self._words[p].lower())]
        if GAP in written or len(written) < _SHORTEST_NAME or not written[0].isupper():
            return []
        return self._names.get(_without_accents(written), [])

    @functools.cached_property
    def _names(self) -> dict[str, list[int]]:
        """The places of capitalized words with accents, by each way to write one without them."""
        names = collections.defaultdict(list)
        for place in self._non_ascii:
            if self._words[place][0].isupper():
                for key in {_without_accents(key.replace(GAP, "")) for key in self._keys(place)}:
                    names[key].append(place)
        return names

    def _in_case_of_name(self, written: str, places: list[int]) -> str:
        """Returns `written` in the article's case if it is a non-ASCII name, and else unchanged.

        Case is normally the model's choice, but it has seen a name like "Łódź" too seldom to know.
        """
        spellings = {p: self._words[p] for p in places if self._words[p].lower() == written.lower()}
        if written.isascii() or written in spellings.values() or written.istitle():
            return written
        for place, spelling in spellings.items():
            opens_sentence = place == 0 or not self._words[place - 1].isalnum()
            if place >= self._first_keyword or not (opens_sentence or spelling.isupper()):
                return spelling
        return written

    def _evidence(self, place: int, words: list[str], index: int) -> float:
        """Scores how well the words around `place` agree with those around `words[index]`.

        A shared word counts for more if it is rare, near, and at the same distance in both texts.
        """
        if place >= self._first_keyword:
            return _KEYWORD_EVIDENCE
        offsets = collections.defaultdict(list)
        for i in _around(index, len(words)):
            offsets[words[index + i].lower()].append(i)
        return sum(
            self._rarity(key) / (abs(i) * (1 + abs(i - j)) ** 2)
            for j in _around(place, self._first_keyword)
            for key in sorted(self._keys(place + j))
            for i in offsets.get(key, ())
            if key != GAP or i == j
        )

    def _rarity(self, key: str) -> float:
        """Returns a shared word's weight: 1 over its count in the text, less for punctuation."""
        return (1 if GAP in key or key[:1].isalnum() else _PUNCTUATION) / len(self._places[key])

    def _filling(self, before: str, after: str) -> str:
        """Returns the article's characters for a gap between two texts, such as "¥" before "900m".

        The candidate whose surroundings agree best wins. A tie or too little agreement gives [UNK].
        """
        before, after = before[-_CONTEXT:][::-1], after[:_CONTEXT]
        scores: dict[str, int] = {}
        for hole in re.finditer(rf"[{GAP}{self._lacking}]+|[^\0-\x7f]", self._text):
            start, end = hole.span()
            score = _agreement(before, self._text[max(0, start - _CONTEXT) : start][::-1])
            score += _agreement(after, self._text[end : end + _CONTEXT])
            scores[hole[0]] = max(score, scores.get(hole[0], 0))
        top = max([_LEAST_AGREEMENT, *scores.values()])
        best = [filling for filling, score in scores.items() if score == top]
        return best[0] if len(best) == 1 else UNKNOWN


@functools.lru_cache(1 << 14)
def _reading(tokenizer: Tokenizer, text: str) -> str:
    """Returns `text` after encoding and decoding, with one gap for each run of lost characters."""
    return _GAPS.sub(GAP, tokenizer.decode(tokenizer.encode(text)).strip())


def _escaped(characters: set[str]) -> str:
    return re.escape("".join(sorted(characters)))


def _around(index: int, length: int) -> list[int]:
    """Returns the offsets from `index` to a word's neighbours in a text of `length` words."""
    return [i for i in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if i and 0 <= index + i < length]


def _agreement(one: str, other: str) -> int:
    """Counts the non-space characters that start both texts, twice if before the first space."""
    shared = os.path.commonprefix([one.lower(), other.lower()])  # noqa: RUF071 (Not paths.)
    return len("".join(shared.split())) + len(re.split(r"\s", shared)[0])


def _without_accents(word: str) -> str:
    """Returns a word in lower case, with each accented Latin letter replaced by its base letter.

    It reads the letters' Unicode names, because "ł" and "ø" have no decomposition.
    """
    bases = (_LATIN.match(unicodedata.name(c, "")) for c in word)
    return "".join(base[1] if base else c for base, c in zip(bases, word, strict=True)).lower()
