"""The features of an article's words and sentences, which are the sentence ranker's input.

No feature depends on case, spacing or paragraphs, so a lower-cased, tokenized article has
almost the features of its original. Stored rankers depend on every pattern here.
Time and memory are linear in the article's length.
Shapes: L words in reading order, W distinct stems, N sentences, F features, and P pairs of a
sentence and a stem that it contains.
"""

import functools
import itertools
import re

import numpy as np

from catjax.text.document import Document
from catjax.text.sentences import prose
from catjax.text.stems import porter

_WORD = re.compile(r"[^\W_]+")
_CUES = (
    re.compile(r"""["“”]|``|''|(?<!\w)[`‘]|(?<!\S)'(?=\w\w\w)"""),  # A quotation mark.
    re.compile(r"(?i)\b(?:i|we|you|my|our|me|your)\b"),
    re.compile(r"(?i)\b(?:said|says|told|added|according)\b"),
    re.compile(r"[.!?][^\w.!?]*$"),  # Final punctuation.
    *map(re.compile, (":", r"\?", r"\(|-lrb-", r"\d")),
    re.compile(r"(?i)^\W*(?:he|she|they|it|his|her|their|this|that|these)\b"),
    re.compile(r"(?i)^\W*(?:but|and|however|yet|so)\b"),
)
# These bound the work on text that is not prose. Both are in characters.
_MAX_SENTENCE_LENGTH, _CHARACTERS_PER_WORD = 2_000, 30
#: The most words that a ranker is fitted on, and within which sentences are compared in pairs.
MAX_WORDS = 2_000


def stems(text: str) -> list[str]:
    """Returns the stem of each word of a text."""
    return list(map(porter, _WORD.findall(text.lower())))


class ArticleFeatures:
    """The features of an article, up to the sentence that contains word number `limit`.

    With `whole`, they cover all of its body text instead. Positions then stop at `limit`, and
    counts are scaled to that length, so that they stay in the range that a ranker was fitted on.
    """

    def __init__(self, article: Document, limit: int, whole: bool = False) -> None:
        self.sentences: list[str] = []
        #: The index of each of those sentences in the `Document`.
        self.numbers: list[int] = []
        #: Whether the article continues after those sentences.
        self.is_truncated = False
        words: list[str] = []
        sizes = []
        characters_left = _CHARACTERS_PER_WORD * limit
        read = [
            pair for pair in enumerate(article.sentences) if not whole or article.is_body[pair[0]]
        ]
        openings = {article.article_of(number): number for number, _ in reversed(read)}
        for number, text in read:
            if not whole and (len(words) >= limit or characters_left <= 0):
                self.is_truncated = True
                break
            if number == openings[article.article_of(number)]:
                text = prose.without_dateline(text)
            sentence = text[:_MAX_SENTENCE_LENGTH]
            self.is_truncated |= sentence != text
            characters_left -= len(sentence)
            if own := _WORD.findall(sentence):
                self.sentences.append(sentence)
                self.numbers.append(number)
                words += own
                sizes.append(len(own))
        numbers: dict[str, int] = {}
        self.stem_L = np.array(
            [numbers.setdefault(porter(word.lower()), len(numbers)) for word in words], int
        )
        self.sizes_N = np.array(sizes, int)
        self.sentence_L = np.repeat(np.arange(len(sizes)), sizes)
        #: Each stem, in the order of first use, with the position and the spelling of that use.
        self.stems, self.first_W = list(numbers), np.unique(self.stem_L, return_index=True)[1]
        self.words = [words[i] for i in self.first_W]
        pairs_P = np.unique(self.sentence_L * len(numbers) + self.stem_L)
        self._sentence_P, self._stem_P = np.divmod(pairs_P, max(1, len(numbers)))
        self._bounds = np.searchsorted(self._sentence_P, np.arange(len(sizes) + 1))
        #: The length in words at which positions stop.
        self._length = min(len(words), limit) if whole else len(words)

    @functools.cached_property
    def continues_N(self) -> np.ndarray:
        """Whether each sentence needs the previous one, as after "He" or inside a quotation."""
        return np.array(list(map(prose.continues, self.sentences)), bool)

    def stems_of(self, sentence: int) -> np.ndarray:
        """Returns the indices of a sentence's distinct stems."""
        return self._stem_P[self._bounds[sentence] : self._bounds[sentence + 1]]

    def word_features(self, idf_W: np.ndarray, prior_W: np.ndarray) -> np.ndarray:
        """Returns WxF features, given each stem's IDF and its share of uses that summaries kept."""
        stem_L, first_W, sentence_P, stem_P = (
            self.stem_L,
            self.first_W,
            self._sentence_P,
            self._stem_P,
        )
        count_W, position_L = np.bincount(stem_L), np.arange(len(stem_L))
        weight_W = np.log1p(self._scaled(count_W)) * idf_W
        centrality_N = self._dot(self._unit_vectors(idf_W), weight_W / np.linalg.norm(weight_W))
        best_centrality_W = np.zeros(len(first_W))
        np.maximum.at(best_centrality_W, stem_P, centrality_N[sentence_P])
        first_sentence_W = self.sentence_L[first_W]
        bigrams_L, cues_NxF = self._bigram_counts, self._cues

        def mean(values_L: np.ndarray) -> np.ndarray:
            return np.bincount(stem_L, values_L) / count_W

        def neighbours(values_W: np.ndarray) -> list[np.ndarray]:
            return [mean(np.roll(values_W[stem_L], step)) for step in (1, -1)]

        return np.column_stack(
            [
                idf_W,
                prior_W,
                np.log(prior_W),
                weight_W,
                np.log(self._scaled(count_W)),
                *(
                    np.log1p(np.bincount(stem_P, sentence_P < n), dtype="f4")
                    for n in (1, 2, 3, 6, 12)
                ),
                np.log1p(np.minimum(first_W, self._length)),
                np.log1p(self._positions[first_sentence_W]),
                (first_W - self._starts[first_sentence_W]) / self.sizes_N[first_sentence_W],
                np.log(self.sizes_N[first_sentence_W]),
                mean(position_L / len(stem_L)),
                np.full(len(first_W), np.log(self._length)),
                [min(len(word), 12) for word in self.words],
                [word[0].isdigit() for word in self.words],
                mean(np.log(bigrams_L)),
                mean(np.log(np.roll(bigrams_L, 1))),
                centrality_N[first_sentence_W],
                best_centrality_W,
                *(
                    np.bincount(stem_P, cue_P) / np.bincount(stem_P)
                    for cue_P in cues_NxF[sentence_P, :3].T
                ),
                *neighbours(weight_W),
                *neighbours(prior_W),
                *neighbours(idf_W),
            ]
        ).astype(np.float32)

    def sentence_features(self, idf_W: np.ndarray, probability_W: np.ndarray) -> np.ndarray:
        """Returns NxF features, given each stem's IDF and its predicted probability."""
        sizes_N, count = self.sizes_N, len(self.sizes_N)
        probability_L, number_N = probability_W[self.stem_L], np.arange(count)
        is_first_L = np.isin(np.arange(len(probability_L)), self.first_W)
        idf_L, unit_P = idf_W[self.stem_L], self._unit_vectors(idf_W)

        def mean(values_L: np.ndarray) -> np.ndarray:
            return np.bincount(self.sentence_L, values_L) / sizes_N

        density_N = mean(probability_L)
        return np.column_stack(
            [
                *(number_N == n for n in range(3)),
                np.log1p(self._positions),
                np.log1p(np.minimum(self._starts, self._length)),
                number_N / count,
                np.log(sizes_N),
                np.full(count, np.log(self._length)),
                density_N,
                density_N - density_N.mean(),
                np.append(0, density_N[:-1]),
                np.append(density_N[1:], 0),
                mean(probability_L * np.roll(probability_L, 1)),
                mean(probability_L * idf_L),
                mean(probability_L * is_first_L),
                mean(probability_L * idf_L * is_first_L),
                mean(is_first_L),
                mean(idf_L),
                mean(np.log(self._bigram_counts)),
                probability_L[self._starts],
                idf_L[self._starts],
                self._dot(unit_P, np.bincount(self._stem_P, unit_P * (self._sentence_P == 0))),
                self._dot(unit_P, np.bincount(self._stem_P, unit_P) / count),
                *self._nearest(unit_P),
                self._cues,
            ]
        ).astype(np.float32)

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.sizes_N) - self.sizes_N

    @functools.cached_property
    def _positions(self) -> np.ndarray:
        """Each sentence's index, up to that of the last one that starts within `_length`."""
        return np.cumsum(self._starts < self._length) - 1

    @functools.cached_property
    def _bigram_counts(self) -> np.ndarray:
        """For each word, how often the article has it together with the next word."""
        bigrams_L = self.stem_L * len(self.stems) + np.roll(self.stem_L, -1)
        _, which_L, counts = np.unique(bigrams_L, return_inverse=True, return_counts=True)
        return self._scaled(counts[which_L])

    @functools.cached_property
    def _cues(self) -> np.ndarray:
        """For each sentence, whether it matches each of `_CUES`."""
        return np.array([[bool(cue.search(s)) for cue in _CUES] for s in self.sentences], float)

    def _unit_vectors(self, idf_W: np.ndarray) -> np.ndarray:
        """Returns each sentence as a sparse unit vector, in which a stem weighs its IDF."""
        idf_P = idf_W[self._stem_P]
        return idf_P / np.sqrt(np.bincount(self._sentence_P, idf_P**2))[self._sentence_P]

    def _dot(self, vectors_P: np.ndarray, vector_W: np.ndarray) -> np.ndarray:
        """Returns the dot product of each sentence's sparse vector with one dense vector."""
        return np.bincount(self._sentence_P, vectors_P * vector_W[self._stem_P])

    def _nearest(self, unit_P: np.ndarray) -> np.ndarray:
        """Returns each sentence's highest similarity to an earlier one, and to a later one.

        Sentences are compared within blocks of `MAX_WORDS` words, which bounds the work.
        """
        edges = np.unique(self._starts // MAX_WORDS, return_index=True)[1]
        blocks = []
        for start, end in itertools.pairwise([*edges, len(self.sizes_N)]):
            own = slice(self._bounds[start], self._bounds[end])
            stems_W, columns_P = np.unique(self._stem_P[own], return_inverse=True)
            unit_NxW = np.zeros((end - start, len(stems_W)))
            unit_NxW[self._sentence_P[own] - start, columns_P] = unit_P[own]
            earlier_NxN = np.tril(unit_NxW @ unit_NxW.T, -1)
            blocks.append([earlier_NxN.max(1), earlier_NxN.max(0)])
        return np.hstack(blocks)

    def _scaled(self, counts: np.ndarray) -> np.ndarray:
        """Returns counts with their repeats scaled to a text of `_length` words."""
        return 1 + (counts - 1) * (self._length / len(self.stem_L))
