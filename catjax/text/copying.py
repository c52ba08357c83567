"""Finds which of a summary's words are copied from where, and restores the article's form of them.

Indexing takes time linear in the article, and aligning time linear in the summary.
"""

import bisect
import collections
import difflib
import functools
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from catjax.text.keys import key_of
from catjax.text.names.finder import COMMON_WORDS, Names
from catjax.text.sentences.quotations import find_quotations
from catjax.text.words import FUNCTION_WORDS, UNSPACED, one_line

WORD = regex.compile(rf"(?V1){UNSPACED}|[\w--{UNSPACED}]+")
_SAME_MARKS = str.maketrans("“”‘’`–—", "\"\"'''--", " ")
_OPENS = regex.compile(r"""[.!?:\n•]|\s["“‘'`(]""")
_END_MARK = regex.compile(r"[.!?]+")
_MAX_PLACES = 64  # Only this many uses of a word or a pair of words are tried.
_MIN_SIMILARITY = 0.8  # Of a misspelling and the word that it stands for.


class Copy(NamedTuple):
    """One word of a summary, and where the article has it."""

    word: regex.Match[str]
    #: Its index among the article's words, or None if the article lacks it.
    position: int | None
    #: The number of words in the copied run that it is part of.
    run: int


class WordIndex:
    """An article's words, in order. `spans` has the offsets of its sentences.

    For a story, `articles` has the offset of each article, at which any open quotation ends.
    """

    def __init__(
        self,
        text: str,
        spans: Sequence[tuple[int, int]],
        names: Names,
        articles: Sequence[int] = (0,),
    ) -> None:
        self._text, self._names, self._articles = text, names, articles
        self._matches = list(WORD.finditer(text))
        self._sentence_starts = [start for start, _ in spans]
        #: Each word as it is written, and in lower case.
        self.forms = [unicodedata.normalize("NFC", match[0]) for match in self._matches]
        self.words = [form.lower() for form in self.forms]
        self._places: dict[str, list[int]] = collections.defaultdict(list)
        for position, word in enumerate(self.words):
            self._places[word].append(position)

    def places(self, word: str) -> list[int]:
        """Returns the first positions of a word, whatever its case."""
        return self._places.get(word.lower(), [])[:_MAX_PLACES]

    def sentence_at(self, offset: int) -> int:
        """Returns the number of the sentence that has the character at an offset."""
        return bisect.bisect_right(self._sentence_starts, offset) - 1

    def sentence_of(self, position: int) -> int:
        """Returns the number of the sentence that has the word at a position."""
        return self.sentence_at(self._matches[position].start())

    def starts_sentence(self, position: int) -> bool:
        """Returns whether a position is that of a sentence's first word, or the article's end."""
        is_inside = 0 < position < len(self.words)
        return not is_inside or self.sentence_of(position - 1) != self.sentence_of(position)

    def gap_before(self, position: int) -> str:
        """Returns the white space and punctuation before the word at a position."""
        start = self._matches[position - 1].end() if position else 0
        end = self._matches[position].start() if position < len(self.words) else len(self._text)
        return self._text[start:end]

    def is_quoted(self, position: int) -> bool:
        """Returns whether the word at a position is inside quotation marks."""
        return bool(self._quoted[position])

    def quotes(self, text: str) -> bool:
        """Returns whether the article has a text's words in a row, inside quotation marks."""
        return f" {' '.join(WORD.findall(text.lower()))} " in self._quoted_words

    def align(self, text: str) -> list[Copy]:
        """Returns a text's words, each matched in the longest run that the article has too."""
        found = list(WORD.finditer(text))
        words, copies = [word[0].lower() for word in found], list[Copy]()
        while (start := len(copies)) < len(words):
            last = next((each.position for each in reversed(copies) if each.run > 1), 0) or 0
            # Of equally long runs, prefer the first one after the previous run.
            size, _, first = max(
                ((self._run(words, start, p), p >= last, -p) for p in self._starts(words, start)),
                default=(0, False, 0),
            )
            copies += [Copy(found[start + i], i - first, size) for i in range(size)]
            copies += [] if size else [Copy(found[start], None, 0)]
        return copies

    def copied_share(self, text: str) -> float:
        """Returns the share of a text's pairs of adjacent words that the article has too."""
        words = WORD.findall(text.lower())
        pairs = list(itertools.pairwise(words))
        return sum(pair in self._pairs for pair in pairs) / len(pairs) if pairs else 1.0

    def restore(self, text: str) -> str:
        """Gives a sentence's copied words the article's case and spacing, and mends their typos."""
        text = self._without_typos(text)
        parts, end, previous = [], 0, None
        for word, position, run in (copies := self.align(text)):
            gap = text[end : word.start()]
            is_next = position is not None and previous == position - 1
            if position is not None and is_next:
                theirs = self.gap_before(position)
                if _marks(theirs) == _marks(gap):
                    gap = one_line(f"x{theirs}x")[1:-1]
            if position is None:
                form = word[0]
            elif run > 1 and (not self._opens(position) or _OPENS.search(f" {gap}")):
                form = self.forms[position]
                form = word[0] if form[1:].isupper() and word[0] in self._spellings(form) else form
            else:
                form = self._usual_form(word[0])
            parts += [gap, form]
            end, previous = word.end(), position
        return "".join([*parts, self._end_mark(text[end:], copies)])

    def _end_mark(self, mark: str, copies: list[Copy]) -> str:
        """Returns the article's own mark for a sentence that is copied whole, or ends in two."""
        if not (copies and copies[-1].run > 1 and _END_MARK.fullmatch(mark)):
            return mark
        end = (copies[-1].position or 0) + 1
        theirs = _END_MARK.match(self.gap_before(end)) if self.starts_sentence(end) else None
        is_whole = copies[0].run == len(copies) and self.starts_sentence(end - len(copies))
        return theirs[0] if theirs and (is_whole or mark[1:]) else mark

    @functools.cached_property
    def _pairs(self) -> dict[tuple[str, str], list[int]]:
        pairs = collections.defaultdict(list)
        for position, pair in enumerate(itertools.pairwise(self.words)):
            pairs[pair].append(position)
        return dict(pairs)

    @functools.cached_property
    def _quoted(self) -> bytearray:
        quoted, starts = bytearray(len(self.words)), [match.start() for match in self._matches]
        for start, end in itertools.pairwise([*self._articles, len(self._text)]):
            for span in find_quotations(self._text[start:end]).spans:
                first, last = (bisect.bisect(starts, start + offset - 1) for offset in span)
                quoted[first:last] = b"\1" * (last - first)
        return quoted

    @functools.cached_property
    def _quoted_words(self) -> str:
        return f" {' '.join(itertools.compress(self.words, self._quoted))} "

    @functools.cached_property
    def _name_words(self) -> set[str]:
        """The words that are a name by themselves, or a part of a person's."""
        uses = collections.Counter(name.words for name in self._names.mentions)
        # Any word has a capital where it opens a sentence, so one such use proves nothing.
        alone = {x for x in uses if not x[1:] and (uses[x] > 1 or x[0] in self._names.capitalized)}
        names = (x for x in self._names.mentions if x.words in alone or x.is_person)
        words = {word for name in names for word in WORD.findall(" ".join(name.words))}
        return {word for word in words if word.lower() not in FUNCTION_WORDS | COMMON_WORDS}

    def _starts(self, words: list[str], start: int) -> list[int]:
        pair = self._pairs.get((words[start], "".join(words[start + 1 : start + 2])))
        return pair[:_MAX_PLACES] if pair else self.places(words[start])

    def _run(self, words: list[str], start: int, position: int) -> int:
        pairs = zip(words[start:], self.words[position : position + len(words)], strict=False)
        return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))

    def _opens(self, position: int) -> bool:
        """Returns whether any word would have a capital at this position."""
        gap = self.gap_before(position)
        return not position or gap == ")" or bool(_OPENS.search(gap))  # As in "(CNN)The".

    def _spellings(self, word: str) -> list[str]:
        return [self.forms[position] for position in self.places(word)]

    def _usual_form(self, word: str) -> str:
        """Returns the case of a word whose neighbours do not show it. Only a name's is changed."""
        if word in (forms := self._spellings(word)) or (word.istitle() and word.upper() in forms):
            return word
        names = (x for x in forms if x in self._name_words or x[1:] != x[1:].lower() or x == "I")
        return word if word in FUNCTION_WORDS - {"i"} else next(names, word)

    def _without_typos(self, text: str) -> str:
        """Replaces each unknown word with a similar one that the article has in the same place.

        The model may also have lost a space, so two of the article's words are tried as well.
        """
        found = list(WORD.finditer(text))
        words = ["", *(word[0].lower() for word in found), ""]
        for i, match in reversed(list(enumerate(found, 1))):
            if words[i] in self._places or not words[i].isalpha():
                continue
            for start, size in itertools.product(self.places(words[i - 1]), (1, 2)):
                theirs = self.words[start + 1 : start + 1 + size]
                following = self.words[start + 1 + size : start + 2 + size]
                is_in_place = following == [words[i + 1]] or (size == 2 and not words[i + 1])
                if is_in_place and _is_typo(words[i], "".join(theirs)):
                    first, last = self._matches[start + 1], self._matches[start + len(theirs)]
                    right = one_line(self._text[first.start() : last.end()])
                    text = text[: match.start()] + right + text[match.end() :]
                    break
        return text


def _marks(gap: str) -> str:
    """Returns the punctuation between two words, whatever its spacing, typography and repeats."""
    marks = gap.translate(_SAME_MARKS).replace("''", '"')
    return "".join(mark for mark, _ in itertools.groupby(marks))


def _is_typo(word: str, right: str) -> bool:
    """Returns whether a word is a near miss of another, and no inflection of it."""
    if (
        word[:2] != right[:2]
        or difflib.SequenceMatcher(None, word, right).ratio() < _MIN_SIMILARITY
    ):
        return False
    return word == right or not (key_of(word) == key_of(right) or word[:-1] == right[:-1])
