"""Longest common subsequences, with a whole column of the usual table in the bits of one integer.

Bit i of column j is set if the reference's word i lengthens the subsequence shared with the
candidate's first j words (Allison and Dix, 1986).
"""

from collections.abc import Sequence


class Reference:
    def __init__(self, words: Sequence[str]) -> None:
        self.words, self._all = words, (1 << len(words)) - 1
        self._places: dict[str, int] = {}
        for i, word in enumerate(words):
            self._places[word] = self._places.get(word, 0) | 1 << i

    def length(self, candidate: Sequence[str]) -> int:
        return self._columns(candidate)[-1][1].bit_count() if candidate else 0

    def members(self, candidate: Sequence[str]) -> int:
        """A bit for each word in the subsequence. Among equals, it is the one rouge-score picks."""
        found, left = 0, self._all
        for matches, gains in reversed(self._columns(candidate)):
            if not (stops := (matches | gains) & left):
                break
            place = 1 << stops.bit_length() - 1
            found |= place & matches
            left = place - 1 if place & matches else 2 * place - 1
        return found

    def _columns(self, candidate: Sequence[str]) -> list[tuple[int, int]]:
        """For each word of the candidate, its places in the reference and its column."""
        columns, flat = [], self._all
        for word in candidate:
            if matches := self._places.get(word, 0):
                flat = (flat + (flat & matches) | flat & ~matches) & self._all
            columns.append((matches, flat ^ self._all))
        return columns
