"""The extractive oracle: the article's own sentences, chosen by looking at the reference."""

import collections
import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from catjax.evaluation.metrics.rouge import Scorer
from catjax.text.sentences import split_sentences, unwrap


def oracle(scorer: Scorer, article: str, references: Sequence[str]) -> str:
    """Takes the sentence that most raises ROUGE-1 plus ROUGE-2, until none does."""
    sentences = split_sentences(unwrap(article))
    words = list(map(scorer.words, sentences))
    _, chosen = max(_choose(words, scorer.words(reference)) for reference in references)
    return "\n".join(sentences[i] for i in sorted(chosen))


def _choose(sentences: list[list[str]], reference: list[str]) -> tuple[float, list[int]]:
    """The best score, and the numbers of the sentences that give it. A tie goes to the first."""
    # Copies of a sentence score alike, so each distinct one is scored once.
    copies: dict[tuple[str, ...], list[int]] = collections.defaultdict(list)
    for number, words in enumerate(sentences):
        copies[tuple(words)].append(number)
    unused = [numbers[::-1] for numbers in copies.values()]
    pairs = [list(itertools.pairwise(words)) for words in copies]
    orders = _Hits(reference, list(copies)), _Hits(list(itertools.pairwise(reference)), pairs)
    # Each distinct sentence's first unused copy, or -1.
    first = np.array([numbers.pop() for numbers in unused], int)

    best, chosen = 0.0, list[int]()
    while True:
        scores = np.where(first >= 0, sum(order.f1_with_each() for order in orders), 0)
        if (top := float(scores.max(initial=0))) <= best:
            return best, chosen
        best, taken = top, int(np.argmin(np.where(scores == top, first, len(sentences))))
        chosen.append(int(first[taken]))
        first[taken] = unused[taken].pop() if unused[taken] else -1
        for order in orders:
            order.add(taken)


class _Hits:
    """The n-grams that the sentences chosen so far share with the reference."""

    def __init__(
        self, reference: Sequence[Hashable], sentences: Sequence[Sequence[Hashable]]
    ) -> None:
        #: The reference's n-grams that no chosen sentence has matched yet.
        self._open, self._wanted = collections.Counter(reference), len(reference)
        self._sizes = np.array(list(map(len, sentences)), int)
        self._offers = [
            collections.Counter(gram for gram in grams if gram in self._open) for grams in sentences
        ]
        #: Under (gram, k), the sentences that have the gram k times or more.
        self._holders: dict[tuple[Hashable, int], list[int]] = collections.defaultdict(list)
        #: How many open n-grams each sentence would match.
        self._gains = np.zeros(len(sentences), int)
        for sentence, offer in enumerate(self._offers):
            useful = offer & self._open
            self._gains[sentence] = useful.total()
            for gram, count in useful.items():
                for k in range(1, count + 1):
                    self._holders[gram, k].append(sentence)
        self._hits = self._size = 0

    def f1_with_each(self) -> np.ndarray:
        """For each sentence, the F1 if it were chosen next."""
        hits = self._hits + self._gains
        precision = hits / np.maximum(self._size + self._sizes, 1)
        recall = hits / max(self._wanted, 1)
        return 2 * precision * recall / np.where(hits, precision + recall, 1)

    def add(self, sentence: int) -> None:
        self._hits += self._gains[sentence]
        self._size += self._sizes[sentence]
        for gram in (self._offers[sentence] & self._open).elements():
            # With k copies open, matching one costs a gain to the sentences that have k or more.
            if holders := self._holders.get((gram, self._open[gram])):
                self._gains[holders] -= 1
            self._open[gram] -= 1
