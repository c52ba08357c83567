"""Splits a summary into spans copied from its article and novel words (CaT paper, section 6.2)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catjax.evaluation.words import words_of


class Span(NamedTuple):
    """A run of copied words from the summary's word `start` on. A novel word has `length` 0."""

    start: int
    length: int
    #: The index of the article's word at which the span first occurs.
    origin: int


class ArticleIndex:
    """An article, indexed so that finding a run of words costs one step for each of them.

    The index is a suffix automaton (Blumer et al., 1985). Following words from state 0 succeeds
    exactly if the article has them in a row. It is built in linear time, however the text repeats.
    """

    def __init__(self, article: str) -> None:
        #: For each state, the state that each next word leads to.
        self._next: list[dict[str, int]] = [{}]
        #: For each state, the index just past the article's word at which its runs first end.
        self._ends = [0]
        self._index(words_of(article))

    def spans(self, words: Sequence[str]) -> Iterator[Span]:
        """Splits a summary's words into spans, taking the longest copied run from left to right."""
        start = 0
        while start < len(words):
            state, length = self._follow(words, start)
            yield Span(start, length, self._ends[state] - length)
            start += length or 1

    def pattern(self, keyword: str) -> str:
        """Returns the text that finds `keyword` in a summary's words with spaces around each.

        The text is the keyword's words with a space before and after. The last space is left out if
        the article has the last word only as the start of a longer one, so that "Chile" finds
        "Chilean".
        """
        words = words_of(keyword)
        state, length = self._follow(words, 0)
        is_prefix = length == len(words) - 1 and any(
            word.startswith(words[-1]) for word in self._next[state]
        )
        return " " + " ".join(words) + ("" if is_prefix else " ")

    def _follow(self, words: Sequence[str], start: int) -> tuple[int, int]:
        """Returns the state and length of the longest run from `start` on that the article has."""
        state, end = 0, start
        while end < len(words) and words[end] in self._next[state]:
            state, end = self._next[state][words[end]], end + 1
        return state, end - start

    def _index(self, words: Sequence[str]) -> None:
        # A state stands for the runs of words that end at the same positions in the article.
        # `lengths` holds the length of its longest run, and `links` the state of the longest suffix
        # of that run which also ends at other positions.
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
