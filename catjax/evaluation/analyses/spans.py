"""A summary as runs of words copied from its article, and novel words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catjax.text.marks import MARK

#: Punctuation is no word, so that raw and tokenized text give the same spans.
WORD = re.compile(rf"\w+(?:{MARK}+\w*)*")


class Span(NamedTuple):
    """`length` words of a summary from its word `start` on. `length` is 0 for a novel word."""

    start: int
    length: int
    #: The number of the article's word at which the span first occurs.
    place: int


def words_of(text: str) -> list[str]:
    return [unicodedata.normalize("NFC", word).casefold() for word in WORD.findall(text)]


class Source:
    """An article, indexed so that finding a run of words costs one step for each of them.

    The index is a suffix automaton (Blumer et al., 1985). Following words from state 0 succeeds
    exactly if the article has them in a row. It is built in linear time, however the text repeats.
    """

    def __init__(self, article: str) -> None:
        #: For each state, the state that each next word leads to.
        self._next: list[dict[str, int]] = [{}]
        #: For each state, how many words of the article lie up to the end of its runs' first use.
        self._ends = [0]
        self._index(words_of(article))

    def spans(self, words: Sequence[str]) -> Iterator[Span]:
        """From left to right, each time the longest run that the article has too."""
        start = 0
        while start < len(words):
            state, length = self._follow(words, start)
            yield Span(start, length, self._ends[state] - length)
            start += length or 1

    def place(self, span: Span) -> int:
        """The number of the article's word at which the span first occurs."""
        return span.place

    def pattern(self, keyword: str) -> str:
        """What to look for in spaced words. A keyword that is only a word's start may go on."""
        words = words_of(keyword)
        state, length = self._follow(words, 0)
        goes_on = length == len(words) - 1 and any(
            word.startswith(words[-1]) for word in self._next[state]
        )
        return " " + " ".join(words) + ("" if goes_on else " ")

    def _follow(self, words: Sequence[str], start: int) -> tuple[int, int]:
        """The state and the length of the longest run from `start` on that the article has."""
        state, end = 0, start
        while end < len(words) and words[end] in self._next[state]:
            state, end = self._next[state][words[end]], end + 1
        return state, end - start

    def _index(self, words: Sequence[str]) -> None:
        # A state stands for the runs that end at the same places. It has the length of the longest,
        # and a link to the state of their longest suffix that ends at further places.
        following, ends, lengths, links, last = self._next, self._ends, [0], [-1], 0
        for count, word in enumerate(words, 1):
            state, last = last, len(following)
            following.append({})
            ends.append(count)
            lengths.append(count)
            links.append(0)
            while state >= 0 and word not in following[state]:
                following[state][word] = last
                state = links[state]
            if state < 0:
                continue
            links[last] = seen = following[state][word]
            if lengths[seen] > lengths[state] + 1:
                # Only the shorter runs of that state end here too, so they get their own state.
                shorter = len(following)
                following.append(following[seen].copy())
                ends.append(ends[seen])
                lengths.append(lengths[state] + 1)
                links.append(links[seen])
                links[seen] = links[last] = shorter
                while state >= 0 and following[state][word] == seen:
                    following[state][word] = shorter
                    state = links[state]
