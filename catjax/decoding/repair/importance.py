"""Says what is worth keeping in a summary, by the built-in sentence ranker."""

import functools
from collections.abc import Iterable, Iterator

from catjax.decoding.request import Request
from catjax.text.lengths import count_words
from catjax.text.ranking import builtin
from catjax.text.ranking.features import stems
from catjax.text.ranking.order import Ranking

# A word raises the expected F1 of a summary if its chance of being in the reference is more than
# half of that F1, which is about twice these.
_WORD_COSTS = {"bullets": 0.2, "long": 0.12}


class Importance:
    """The ranker's view of one article, which is computed when it is first needed."""

    def __init__(self, request: Request) -> None:
        self._document, self._style = request.document, request.style

    def added_value(self, sentence: str, beside: Iterable[str]) -> float:
        """Returns how many of a reference's words a sentence should add, less its cost."""
        new = sorted(set(stems(sentence)).difference(*map(stems, beside)))
        gain = sum(self._chances.get(stem, 0.0) for stem in new)
        return gain - _WORD_COSTS[self._style] * count_words(sentence)

    def best_first(self) -> Iterator[int]:
        """Yields the numbers of the article's sentences of body text, the most important first."""
        if ranking := self._ranking:
            yield from (ranking.article.numbers[each] for each in ranking.order())

    @property
    def _ranking(self) -> Ranking | None:
        return builtin.rank(self._document, self._style)

    @functools.cached_property
    def _chances(self) -> dict[str, float]:
        if not (ranking := self._ranking):
            return {}
        return dict(zip(ranking.article.stems, ranking.probability_W.tolist(), strict=True))
