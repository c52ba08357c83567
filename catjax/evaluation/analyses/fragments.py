"""Measures how much a summary copies its article, as Newsroom does (Grusky, Naaman, Artzi 2018)."""

import bisect
from typing import NamedTuple

from catjax.evaluation.analyses.spans import ArticleIndex
from catjax.evaluation.words import words_of

BINS = ("abstractive", "mixed", "extractive")
# The highest densities of an abstractive and of a mixed summary.
_MAX_DENSITIES = (1.5, 8.1875)


class Fragments(NamedTuple):
    """The measures of one summary. A fragment is a run of words that it copies from its article."""

    #: The share of the summary's words that lie in a fragment.
    coverage: float
    #: The mean, over the summary's words, of the length of their fragment. A novel word counts 0.
    density: float
    #: The article's length in words, divided by the summary's.
    compression: float

    @classmethod
    def of(cls, article: str, summary: str) -> "Fragments":
        """Measures a summary against its article, with fragments matched greedily."""
        words = words_of(summary)
        lengths = [span.length for span in ArticleIndex(article).spans(words)]
        count = max(1, len(words))
        return cls(
            sum(lengths) / count, sum(n**2 for n in lengths) / count, len(words_of(article)) / count
        )

    @property
    def bin(self) -> str:
        """The name in `BINS` of the range that the density falls in."""
        return BINS[bisect.bisect_left(_MAX_DENSITIES, self.density)]
