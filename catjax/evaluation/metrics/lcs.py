"""Finds longest common subsequences (LCS) of words with bit operations (Allison and Dix, 1986).

The usual table has a row for each word of the reference and a column for each word of the
candidate. Here a whole column is one integer: bit i of column j is set if the reference's word i
lengthens the LCS with the candidate's first j words.
"""

from collections.abc import Sequence


class Reference:
    """A reference's words, indexed for finding their LCS with any number of candidates."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words, self._all = words, (1 << len(words)) - 1
        #: For each word, a bit mask of its positions in the reference.
        self._positions: dict[str, int] = {}
        for i, word in enumerate(words):
            self._positions[word] = self._positions.get(word, 0) | 1 << i

    def length(self, candidate: Sequence[str]) -> int:
        """Returns the number of words in the LCS of the reference and `candidate`."""
        return self._columns(candidate)[-1][1].bit_count() if candidate else 0

    def members(self, candidate: Sequence[str]) -> int:
        """Returns a bit mask of the reference's words that are in its LCS with `candidate`.

        Where several subsequences are equally long, it takes the one that rouge-score takes.
        """
        # Walk back through the table from its last cell. `left` marks the unvisited rows.
        found, left = 0, self._all
        for matches, gains in reversed(self._columns(candidate)):
            if not (stops := (matches | gains) & left):
                break
            bit = 1 << stops.bit_length() - 1
            found |= bit & matches
            left = bit - 1 if bit & matches else 2 * bit - 1
        return found

    def _columns(self, candidate: Sequence[str]) -> list[tuple[int, int]]:
        """Returns, for each candidate word, its positions in the reference and its column."""
        columns, flat = [], self._all
        for word in candidate:
            if matches := self._positions.get(word, 0):
                flat = (flat + (flat & matches) | flat & ~matches) & self._all
            columns.append((matches, flat ^ self._all))
        return columns
