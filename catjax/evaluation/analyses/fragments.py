"""How extractive a pair is, by Newsroom's measures (Grusky, Naaman and Artzi 2018)."""

import bisect
from typing import NamedTuple

from catjax.evaluation.analyses.spans import Source, words_of

BINS = ("abstractive", "mixed", "extractive")
_DENSITY_ENDS = (1.5, 8.1875)


class Fragments(NamedTuple):
    """A fragment is a span that the summary copies."""

    #: The share of the summary's words that lie in one.
    coverage: float
    #: The mean length of the fragment that a word lies in.
    density: float
    #: The article's words for each of the summary's.
    compression: float

    @classmethod
    def of(cls, article: str, summary: str) -> "Fragments":
        words = words_of(summary)
        lengths, count = [span.length for span in Source(article).spans(words)], max(1, len(words))
        return cls(
            sum(lengths) / count, sum(n**2 for n in lengths) / count, len(words_of(article)) / count
        )

    @property
    def bin(self) -> str:
        return BINS[bisect.bisect_left(_DENSITY_ENDS, self.density)]
