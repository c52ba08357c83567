"""Ranks the sentences of several articles together. It prefers what several of them report.

Time is linear in the articles' total length. `python -m benchmarks.stories tune` shows the effect
of each constant on the training stories.
Shapes: W distinct stems, N sentences.
"""

import collections
import dataclasses
import functools
import heapq
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from catjax.text.ranking.features import ArticleFeatures
from catjax.text.ranking.order import Ranking
from catjax.text.sentences import prose
from catjax.text.story import Story

#: Added to a sentence's agreement, so that what only one article reports still has a score.
BASE_AGREEMENT = 1.5
#: A sentence repeats another article's if either has this share of the other's weighted words.
REPEATED_SHARE = 0.35
#: The same share within one article, whose sentences have words in common but seldom facts.
REPEATED_OWN_SHARE = 0.75
#: The factor on the score of a sentence that opens with the surname of someone not yet named.
SURNAME_PENALTY = 0.5
#: By default, a selection is this much longer than an article's, as a story's references are. It
#: has at most this share of the story's words.
LENGTH_FACTOR, MAX_SHARE = 1.215, 0.33


@dataclasses.dataclass(frozen=True)
class StoryRanking(Ranking):
    """The scores of a story's words and sentences. `article` has those of all its articles."""

    story: Story

    @classmethod
    def of(
        cls, story: Story, joined: ArticleFeatures, rankings: Sequence[Ranking]
    ) -> "StoryRanking":
        """Combines the rankings of the articles that have a word.

        The square root of a sentence's score in its own article is multiplied by its agreement: the
        sum, over its words, of the word's probability of being in the summary times the share of
        the other articles that have it.
        """
        columns = {stem: column for column, stem in enumerate(joined.stems)}
        probability_W, idf_W, articles_W = np.zeros((3, len(columns)))
        for ranking in rankings:
            own = [columns[stem] for stem in ranking.article.stems]
            probability_W[own] = np.maximum(probability_W[own], ranking.probability_W)
            idf_W[own] = ranking.idf_W
            articles_W[own] += 1
        shared_W = probability_W * (articles_W - 1) / max(1, len(rankings) - 1)
        sentences = map(joined.stems_of, range(len(joined.sentences)))
        agreement_N = np.array([shared_W[own].sum() for own in sentences])
        score_N = np.sqrt(np.concatenate([ranking.score_N for ranking in rankings]))
        return cls(joined, probability_W, idf_W, score_N * (BASE_AGREEMENT + agreement_N), story)

    def order(self, allowed: Callable[[str], bool] = bool, at_least: int = 1) -> Iterable[int]:
        """Yields the indices of the allowed sentences as `Ranking` does, but without repeats.

        A sentence that depends on the previous one of its article comes only after that one. One
        that only may do so is also used without it, if there would be fewer than `at_least`.
        """
        article, scores, sources = self.article, self.score_N.tolist(), self._articles
        weight_W = self.probability_W * self.idf_W + 1e-6
        # For each stem, the first chosen sentence that has it, and that sentence's total weight.
        first_W, totals = np.full(len(weight_W), -1), dict[int, float]()
        usable = {n for n, text in enumerate(article.sentences) if allowed(text)}
        # Verification would drop a fragment, and another article often has the fact in full.
        usable = {n for n in usable if not prose.is_fragment(article.sentences[n])} or usable
        heap = [(-scores[n], n) for n in usable if not self._depends[n]]
        heap = heap or [(-scores[n], n) for n in sorted(usable)[:1]]
        heapq.heapify(heap)
        spare = sorted((-scores[n], n) for n in usable if self._depends[n] and not self._refers[n])
        named = set[str]()
        while heap or (spare and len(totals) < at_least):
            if not heap:
                heap, spare = spare, []
            _, number = heapq.heappop(heap)
            own, text = article.stems_of(number), article.sentences[number]
            shared = collections.Counter[int]()
            for stem in own[first_W[own] >= 0]:
                shared[first_W[stem]] += weight_W[stem]
            total = weight_W[own].sum()
            covered = shared.total() / total
            others = {n: x for n, x in shared.items() if sources[n] != sources[number]}
            shares = [sum(others.values()) / total, *(x / totals[n] for n, x in others.items())]
            if covered >= REPEATED_OWN_SHARE or max(shares) >= REPEATED_SHARE:
                continue
            gain = scores[number] * math.sqrt(1 - covered)
            if (surname := self.story.opening_surname(text)) and surname not in named:
                gain *= SURNAME_PENALTY
            if heap and (-gain, number) > heap[0]:
                heapq.heappush(heap, (-gain, number))
                continue
            yield number
            named |= self.story.names.words_in(text)
            first_W[own[first_W[own] < 0]], totals[number] = number, total
            if (after := number + 1) in usable and self.with_context(after).start < after:
                heapq.heappush(heap, (-scores[after], after))

    def arranged(self, chosen: Iterable[int]) -> list[int]:
        """Keeps each article's sentences together, and starts with the article of the best one."""
        groups = collections.defaultdict(list)
        for number in chosen:
            groups[self._articles[number]].append(number)
        return [number for group in groups.values() for number in sorted(group)]

    def default_words(self, words: float) -> int:
        """Raises the number, except for short articles, which mostly say the same."""
        return int(min(LENGTH_FACTOR * words, MAX_SHARE * self.article.sizes_N.sum()))

    @functools.cached_property
    def _articles(self) -> list[int]:
        return list(map(self.story.article_of, self.article.numbers))

    @functools.cached_property
    def _depends(self) -> np.ndarray:
        """Whether each sentence may be misread after any other than the previous one.

        Except in an opening, "The vote" and "these talks" may refer to that sentence too.
        """
        texts = self.article.sentences
        may_N = np.array([x.startswith("The ") or prose.has_outside_reference(x) for x in texts])
        return self._refers | (may_N & ~self._opens)

    @functools.cached_property
    def _refers(self) -> np.ndarray:
        refers_N = np.array(list(map(self.story.refers_back, self.article.sentences)))
        return self.article.continues_N | refers_N

    @functools.cached_property
    def _opens(self) -> np.ndarray:
        return np.diff(self._articles, prepend=-1) > 0

    @functools.cached_property
    def _context_starts(self) -> list[int]:
        starts_N = ~self._depends | self._opens
        return np.maximum.accumulate(np.arange(len(starts_N)) * starts_N).tolist()
