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
    bigrams = [list(itertools.pairwise(words)) for words in (reference, *sentences)]
    overlaps = _NgramOverlap(reference, sentences), _NgramOverlap(bigrams[0], bigrams[1:])
    best, chosen = 0.0, list[int]()
    while True:
        scores = np.sum([overlap.f1_with_each() for overlap in overlaps], axis=0)
        scores[chosen] = 0
        if (top := float(scores.max(initial=0))) <= best:
            return best, chosen
        best = top
        chosen.append(int(scores.argmax()))
        for overlap in overlaps:
            overlap.add(chosen[-1])


class _NgramOverlap:
    """Tracks the n-grams, for one n, that the sentences chosen so far share with the reference."""

    def __init__(
        self, reference: Sequence[Hashable], sentences: Sequence[Sequence[Hashable]]
    ) -> None:
        counts = collections.Counter(reference)
        columns = {gram: column for column, gram in enumerate(counts)}
        entries = [
            (row, columns[gram], count)
            for row, grams in enumerate(sentences)
            for gram, count in collections.Counter(filter(columns.__contains__, grams)).items()
        ]
        #: A sparse matrix of how often each sentence has each of the reference's n-grams.
        self._rows, self._columns, self._counts = np.array(entries, int).reshape(-1, 3).T
        #: For each column, how many of the reference's copies no chosen sentence has matched yet.
        self._unmatched = np.array(list(counts.values()), int)
        self._sizes, self._reference_size = np.array(list(map(len, sentences))), len(reference)
        self._chosen_size = 0

    def f1_with_each(self) -> np.ndarray:
        """Returns, for each sentence, the F1 of the summary if that sentence were chosen next."""
        matches = np.minimum(self._counts, self._unmatched[self._columns])
        gains = np.bincount(self._rows, matches, len(self._sizes))
        hits = self._reference_size - self._unmatched.sum() + gains
        precision = hits / np.maximum(self._chosen_size + self._sizes, 1)
        recall = hits / max(self._reference_size, 1)
        return 2 * precision * recall / np.where(hits, precision + recall, 1)

    def add(self, sentence: int) -> None:
        """Adds a sentence to the summary."""
        own = self._rows == sentence
        self._unmatched[self._columns[own]] -= self._counts[own]
        self._unmatched = np.maximum(self._unmatched, 0)
        self._chosen_size += self._sizes[sentence]
