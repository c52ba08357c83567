"""Restores the article's spelling in a generated summary.

Tokenization is lossy. T5 encodes the "ñ" of "Ibáñez" as an unknown token and "2½" as "21⁄2", and a
byte-level model can generate an incomplete character. Unknown tokens and incomplete characters both
decode as U+FFFD, called a gap here. Each summary word is looked up among the article's words after
the same round trip through the tokenizer, and the context decides between several matches.
"""

import collections
import functools
import os
import re
import unicodedata
from collections.abc import Sequence

from catjax.text.tokenizers.interface import GAP, UNKNOWN, Tokenizer
from catjax.text.words import spelling as unaccented

_GAPS = re.compile(f"{GAP}+")
_WITH_APOSTROPHE = re.compile(r"\b\w+(?:['’]\w+)+")
_OTHER_APOSTROPHE = str.maketrans("'’", "’'")
_NEIGHBOURS = 8  # The number of context words on each side that decide between matches.
_PUNCTUATION = 0.1  # A shared punctuation mark's weight, where a shared word's is 1.
_KEYWORD_SCORE = 0.2  # A keyword has no context, so it scores like one distant, rare neighbour.
_MIN_NAME, _MAX_WORD, _MAX_GAPS = 3, 40, 3
# A gap outside any word is filled from the part of the article with the same context.
_CONTEXT, _MIN_MATCH = 24, 4


class Speller:
    """Restores the spelling of one article, and of the requested keywords, in its summaries.

    A word's decoded form is the result of encoding and then decoding it. Positions index the
    article's words, followed by the words of the keywords.
    """

    def __init__(self, tokenizer: Tokenizer, article: str, keywords: Sequence[str] = ()) -> None:
        self._text = text = "\n".join([article, *keywords])
        forms = {c: _round_trip(tokenizer, c) for c in set(text) if not c.isspace()}
        changed = {c for c in forms if forms[c] != c}
        # A character that decodes as a letter or a gap is part of the adjacent word.
        joined = {c for c in changed if re.search(rf"[\w{GAP}]", forms[c])}
        joined |= {c for c in forms if unicodedata.category(c).startswith("M")}
        letter = rf"[\w{GAP}{_escaped(joined)}]"
        dropped = f"[{GAP}{_escaped({c for c in changed if not forms[c]})}]"
        tag = r"</?\w+>|" * ("<" in changed)  # "</s>" decodes as a single gap.
        word = rf"(?:{tag}{letter})+(?:{dropped}+{letter}+)*|\S"
        # The article's characters that decode as gaps, escaped for a character class.
        self._unknown = _escaped({c for c in changed if GAP in forms[c]})

        #: The words of the article and then those of the keywords, as they are spelled there.
        self._words: list[str] = re.findall(word, article)
        self._first_keyword = len(self._words)
        self._words += re.findall(word, "\n".join(keywords))
        self._decoded = [
            (w if changed.isdisjoint(w) else _round_trip(tokenizer, w)).lower() for w in self._words
        ]
        #: The positions of each word in lower case, by decoded form and by spelling.
        self._positions: dict[str, list[int]] = collections.defaultdict(list)
        #: The positions of the words that decode with gaps, by the decoded form without them.
        self._without_gaps: dict[str, list[int]] = collections.defaultdict(list)
        for position, decoded in enumerate(self._decoded):
            for key in self._keys(position):
                self._positions[key].append(position)
            if GAP in decoded:
                self._without_gaps[decoded.replace(GAP, "")].append(position)
        #: The positions of the words that are not ASCII.
        self._non_ascii = [position for position, w in enumerate(self._words) if not w.isascii()]

        # A word may decode as several, as "20℃" does as "20°C".
        split = {r for r in set(self._decoded) if len(r) > 1 and not re.fullmatch(f"{letter}+", r)}
        whole = "".join(
            f"{re.escape(decoded)}(?!(?<={letter}){letter})|"
            for decoded in sorted(split, key=len, reverse=True)
        )
        #: Splits a summary into words.
        self._summary_word = re.compile(rf"({whole}{letter}+|\S)", re.IGNORECASE)

    def restore(self, summary: str) -> str:
        """Returns the summary in the article's spelling, with [UNK] for an unfilled gap."""
        parts = self._summary_word.split(_GAPS.sub(GAP, summary))
        words = parts[1::2]
        for index in range(len(words)):
            words[index] = self._restore_word(words, index)
        parts[1::2] = words
        text, *rest = "".join(parts).split(GAP)
        for number, after in enumerate(rest):
            text += self._fill_gap(text, GAP.join(rest[number : number + _CONTEXT])) + after
        return _WITH_APOSTROPHE.sub(self._restore_apostrophe, text)

    def _restore_apostrophe(self, match: re.Match[str]) -> str:
        """Uses the article's apostrophe, since models mix up "O'Neill" and "O’Neill"."""
        generated, text = match[0], self._text.lower()
        other = generated.translate(_OTHER_APOSTROPHE)
        return other if generated.lower() not in text and other.lower() in text else generated

    def _keys(self, position: int) -> set[str]:
        """Returns the decoded form and the spelling of the word at `position`, in lower case."""
        return {self._decoded[position], self._words[position].lower()}

    def _restore_word(self, words: list[str], index: int) -> str:
        """Returns the article's spelling of `words[index]`. Earlier words are already restored."""
        generated = words[index]
        positions = self._positions.get(generated.lower()) or self._fuzzy_matches(generated)
        positions = positions + self._skipped_gaps(words, index)
        if not positions:
            return generated
        position = positions[0]
        if len({self._words[position].lower() for position in positions}) > 1:
            scores = {p: self._context_score(p, words, index) for p in positions}
            position = max(positions, key=scores.__getitem__)
            if not scores[position]:
                return generated
        spelling = self._words[position]
        if spelling.lower() == generated.lower():
            return self._restore_name_case(generated, positions)
        if generated[0].isupper() and spelling[0].islower():  # It starts the summary's sentence.
            return spelling[0].title() + spelling[1:]
        return spelling

    def _skipped_gaps(self, words: list[str], index: int) -> list[int]:
        """Returns the positions of words that may have lost a gap, as "<5%" copied as "5%".

        Such a word must have a neighbour in common with the summary's word `words[index]`.
        """
        return [
            position
            for position in self._without_gaps.get(words[index].lower(), ())
            if any(
                words[index + i].lower() in self._keys(position + i)
                for i in (-1, 1)
                if 0 <= index + i < len(words) and 0 <= position + i < self._first_keyword
            )
        ]

    def _fuzzy_matches(self, generated: str) -> list[int]:
        """Returns the positions of the words that `generated`, which the article lacks, may match.

        Either it has a broken character, or it is a name that lost its accents or unknown letters.
        """
        known = generated.lower().split(GAP)
        if 1 < len(known) <= _MAX_GAPS + 1 and any(known):
            pattern = re.compile(r"[^\0-\x7f]*".join(map(re.escape, known)))
            short = (p for p in self._non_ascii if len(self._words[p]) <= _MAX_WORD)
            return [p for p in short if pattern.fullmatch(self._words[p].lower())]
        if GAP in generated or len(generated) < _MIN_NAME or not generated[0].isupper():
            return []
        return self._names.get(unaccented(generated), [])

    @functools.cached_property
    def _names(self) -> dict[str, list[int]]:
        """The positions of capitalized words with accents, by their unaccented forms."""
        names = collections.defaultdict(list)
        for position in self._non_ascii:
            if self._words[position][0].isupper():
                keys = (key.replace(GAP, "") for key in self._keys(position))
                for key in set(map(unaccented, filter(None, keys))):
                    names[key].append(position)
        return names

    def _restore_name_case(self, generated: str, positions: list[int]) -> str:
        """Returns `generated` in the article's case if it is a non-ASCII name, and else unchanged.

        The model's case is normally kept, but it is unreliable for rare names such as "Łódź".
        """
        lower = generated.lower()
        spellings = {p: self._words[p] for p in positions if self._words[p].lower() == lower}
        if generated.isascii() or generated in spellings.values() or generated.istitle():
            return generated
        for position, spelling in spellings.items():
            opens_sentence = position == 0 or not self._words[position - 1].isalnum()
            if position >= self._first_keyword or not (opens_sentence or spelling.isupper()):
                return spelling
        return generated

    def _context_score(self, position: int, words: list[str], index: int) -> float:
        """Scores how well the words around `position` agree with those around `words[index]`.

        A shared word counts for more if it is rare, near, and at the same distance in both texts.
        """
        if position >= self._first_keyword:
            return _KEYWORD_SCORE
        offsets = collections.defaultdict(list)
        for i in _neighbour_offsets(index, len(words)):
            offsets[words[index + i].lower()].append(i)
        return sum(
            self._weight(key) / (abs(i) * (1 + abs(i - j)) ** 2)
            for j in _neighbour_offsets(position, self._first_keyword)
            for key in sorted(self._keys(position + j))
            for i in offsets.get(key, ())
            if key != GAP or i == j
        )

    def _weight(self, key: str) -> float:
        """Returns a shared word's weight: 1 over its count in the text, less for punctuation."""
        return (1 if GAP in key or key[:1].isalnum() else _PUNCTUATION) / len(self._positions[key])

    def _fill_gap(self, before: str, after: str) -> str:
        """Returns the article's characters for a gap between two texts, such as "¥" before "900m".

        It takes the candidate whose context matches best. A tie or a weak match gives [UNK].
        """
        before, after = before[-_CONTEXT:][::-1], after[:_CONTEXT]
        scores: dict[str, int] = {}
        for candidate in re.finditer(rf"[{GAP}{self._unknown}]+|[^\0-\x7f]", self._text):
            start, end = candidate.span()
            score = _common_prefix(before, self._text[max(0, start - _CONTEXT) : start][::-1])
            score += _common_prefix(after, self._text[end : end + _CONTEXT])
            scores[candidate[0]] = max(score, scores.get(candidate[0], 0))
        top = max([_MIN_MATCH, *scores.values()])
        best = [filling for filling, score in scores.items() if score == top]
        return best[0] if len(best) == 1 else UNKNOWN


@functools.lru_cache(1 << 14)
def _round_trip(tokenizer: Tokenizer, text: str) -> str:
    """Returns `text` after encoding and decoding, with one gap for each run of lost characters."""
    return _GAPS.sub(GAP, tokenizer.decode(tokenizer.encode(text)).strip())


def _escaped(characters: set[str]) -> str:
    return re.escape("".join(sorted(characters)))


def _neighbour_offsets(index: int, length: int) -> list[int]:
    """Returns the offsets from `index` to a word's neighbours in a text of `length` words."""
    return [i for i in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if i and 0 <= index + i < length]


def _common_prefix(one: str, other: str) -> int:
    """Counts the non-space characters that start both texts, twice if before the first space."""
    shared = os.path.commonprefix([one.lower(), other.lower()])  # noqa: RUF071 (Not paths.)
    return len("".join(shared.split())) + len(re.split(r"\s", shared)[0])
