"""The `Ranking` of an article, which orders and selects its sentences by the ranker's scores.

Shapes: W distinct stems, N sentences.
"""

import dataclasses
import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from catjax.text.lengths import has_end_mark
from catjax.text.ranking.features import ArticleFeatures, stems
from catjax.text.tfidf import MAX_ARTICLE_SHARE


@dataclasses.dataclass(frozen=True)
class Ranking:
    """The ranker's scores for one article's words and sentences."""

    article: ArticleFeatures
    #: Each stem's probability of being in the summary, and its IDF.
    probability_W: np.ndarray
    idf_W: np.ndarray
    #: Each sentence's predicted ROUGE precision.
    score_N: np.ndarray

    def order(self, allowed: Callable[[str], bool] = bool, at_least: int = 1) -> Iterable[int]:
        """Yields the indices of the allowed sentences, greedily by what each adds to those before.

        A sentence's score is lowered by the share of its likely words that are already covered.
        `at_least` matters only for a story, whose order leaves sentences out.
        """
        return self._greedy(self.score_N, allowed, lambda number: number)

    def selection_order(self, allowed: Callable[[str], bool], at_least: int) -> Iterable[int]:
        """Yields the indices of the sentences that may make up a summary, the best first."""
        return self.order(allowed, at_least)

    def _greedy(
        self,
        score_N: np.ndarray,
        allowed: Callable[[str], bool],
        first_needed: Callable[[int], int | None],
    ) -> Iterator[int]:
        """`first_needed` returns a sentence or one that must come before it, or None to skip it."""
        weight_W = self.probability_W * self.idf_W + 1e-6
        uncovered_W, scores = weight_W.copy(), score_N.tolist()
        # A gain can only fall, so it is updated only when its sentence reaches the top of the heap.
        heap = [(-scores[n], n) for n, text in enumerate(self.article.sentences) if allowed(text)]
        heapq.heapify(heap)
        while heap:
            _, number = heapq.heappop(heap)
            own = self.article.stems_of(number)
            gain = scores[number] * math.sqrt(uncovered_W[own].sum() / weight_W[own].sum())
            if heap and (-gain, number) > heap[0]:
                heapq.heappush(heap, (-gain, number))
            elif (taken := first_needed(number)) is not None:
                yield taken
                uncovered_W[self.article.stems_of(taken)] = 0
                if taken != number:
                    heapq.heappush(heap, (-gain, number))

    def arranged(self, chosen: Iterable[int]) -> list[int]:
        """Returns the indices of sentences, given best first, in reading order."""
        return sorted(chosen)

    def default_words(self, words: float) -> int:
        """Returns how many words to select by default, if a system's usual number is `words`."""
        return int(words)

    def with_context(self, number: int) -> range:
        """Returns a sentence's index, after those of the sentences that it cannot be read without.

        After any other sentence, a pronoun or a quotation would be read of the wrong person.
        """
        return range(self._context_starts[number], number + 1)

    @functools.cached_property
    def _context_starts(self) -> list[int]:
        continues_N = self.article.continues_N
        return np.maximum.accumulate(np.arange(len(continues_N)) * ~continues_N).tolist()

    def sentences(
        self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1
    ) -> list[str]:
        """Returns the best sentences, of about `words` words in all, in reading order."""
        chosen: list[int] = []
        for number in self.selection_order(allowed, at_least):
            size = self.article.sizes_N[number]
            if len(chosen) >= at_least and size > 2 * words:
                break
            chosen.append(number)
            words -= size
        return [self.article.sentences[number] for number in self.arranged(chosen)]

    def excerpt(self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1) -> str:
        """Returns `sentences` as one text, which a model reads in place of the article."""
        chosen = self.sentences(words, allowed, at_least)
        return "".join(sentence + (" " if has_end_mark(sentence) else "\n") for sentence in chosen)

    def keywords(self, text: str, count: int) -> list[tuple[str, float]]:
        """Returns the `count` likeliest words that `text` has, each with its probability."""
        within, article = set(stems(text)), self.article
        best = (
            (article.words[i], float(self.probability_W[i]))
            for i in np.argsort(-self.probability_W, kind="stable")
            if article.stems[i] in within
            and len(article.stems[i]) > 1
            and self.idf_W[i] > 1 - np.log(MAX_ARTICLE_SHARE)
        )
        return list(itertools.islice(best, count))
