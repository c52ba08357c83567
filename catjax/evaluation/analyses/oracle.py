"""The extractive oracle: the article's sentences that best match the reference."""

import collections
import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from catjax.evaluation.metrics.rouge import Scorer
from catjax.text.sentences import split_sentences, unwrap


def oracle(scorer: Scorer, article: str, references: Sequence[str]) -> str:
    """Returns the greedy extractive oracle's summary: article sentences in order, one per line.

    It keeps adding the sentence that most raises the sum of ROUGE-1 and ROUGE-2 F1, until none
    does. With several references it does so for each, and keeps the choice that scores best.
    """
    sentences = split_sentences(unwrap(article))
    words = list(map(scorer.words, sentences))
    _, chosen = max(_choose(words, scorer.words(reference)) for reference in references)
    return "\n".join(sentences[i] for i in sorted(chosen))


def _choose(sentences: list[list[str]], reference: list[str]) -> tuple[float, list[int]]:
    """Chooses sentences greedily, the earliest in a tie, and returns their score and indices."""
    # Copies of a sentence score alike, so each distinct one is scored once.
    copies: dict[tuple[str, ...], list[int]] = collections.defaultdict(list)
    for number, words in enumerate(sentences):
        copies[tuple(words)].append(number)
    unused = [numbers[::-1] for numbers in copies.values()]
    bigrams = [list(itertools.pairwise(words)) for words in copies]
    overlaps = (
        _NgramOverlap(reference, list(copies)),
        _NgramOverlap(list(itertools.pairwise(reference)), bigrams),
    )
    # For each distinct sentence, this is the index of its first unused copy, or -1 if all are used.
    first = np.array([numbers.pop() for numbers in unused], int)

    best, chosen = 0.0, list[int]()
    while True:
        scores = np.where(first >= 0, sum(overlap.f1_with_each() for overlap in overlaps), 0)
        if (top := float(scores.max(initial=0))) <= best:
            return best, chosen
        best, taken = top, int(np.argmin(np.where(scores == top, first, len(sentences))))
        chosen.append(int(first[taken]))
        first[taken] = unused[taken].pop() if unused[taken] else -1
        for overlap in overlaps:
            overlap.add(taken)


class _NgramOverlap:
    """Tracks the n-grams, for one n, that the sentences chosen so far share with the reference."""

    def __init__(
        self, reference: Sequence[Hashable], sentences: Sequence[Sequence[Hashable]]
    ) -> None:
        #: The reference's n-grams that no chosen sentence has matched yet.
        self._unmatched, self._reference_size = collections.Counter(reference), len(reference)
        self._sizes = np.array(list(map(len, sentences)), int)
        #: For each sentence, the counts of its n-grams that the reference has too.
        self._shared = [
            collections.Counter(gram for gram in grams if gram in self._unmatched)
            for grams in sentences
        ]
        #: Under (gram, k), the sentences that could match the n-gram k times or more.
        self._sentences_with: dict[tuple[Hashable, int], list[int]] = collections.defaultdict(list)
        #: For each sentence, how many of the unmatched n-grams it would match.
        self._gains = np.zeros(len(sentences), int)
        for sentence, shared in enumerate(self._shared):
            useful = shared & self._unmatched
            self._gains[sentence] = useful.total()
            for gram, count in useful.items():
                for k in range(1, count + 1):
                    self._sentences_with[gram, k].append(sentence)
        self._hits = self._size = 0

    def f1_with_each(self) -> np.ndarray:
        """Returns, for each sentence, the F1 of the summary if that sentence were chosen next."""
        hits = self._hits + self._gains
        precision = hits / np.maximum(self._size + self._sizes, 1)
        recall = hits / max(self._reference_size, 1)
        return 2 * precision * recall / np.where(hits, precision + recall, 1)

    def add(self, sentence: int) -> None:
        """Chooses a sentence, and lowers the gains of those that have the n-grams it matches."""
        self._hits += self._gains[sentence]
        self._size += self._sizes[sentence]
        for gram in (self._shared[sentence] & self._unmatched).elements():
            # Matching one of k unmatched copies lowers the gain of each sentence with k or more.
            if affected := self._sentences_with.get((gram, self._unmatched[gram])):
                self._gains[affected] -= 1
            self._unmatched[gram] -= 1
