"""The features of an article's words and sentences, which are the sentence ranker's input.

No feature depends on case, spacing or paragraphs, so a lower-cased, tokenized article has
almost the features of its original. Stored rankers depend on every pattern here.
Shapes: L words in reading order, W distinct stems, N sentences, F features.
"""

import functools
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


def stems(text: str) -> list[str]:
    """Returns the stem of each word of a text."""
    return list(map(porter, _WORD.findall(text.lower())))


class ArticleFeatures:
    """The features of an article, up to the sentence that contains word number `limit`."""

    def __init__(self, article: Document, limit: int) -> None:
        self.sentences: list[str] = []
        #: Whether the article continues after those sentences.
        self.is_truncated = False
        words: list[str] = []
        sizes = []
        sentences = article.sentences
        characters_left = _CHARACTERS_PER_WORD * limit
        for whole in (*map(prose.without_dateline, sentences[:1]), *sentences[1:]):
            if len(words) >= limit or characters_left <= 0:
                self.is_truncated = True
                break
            sentence = whole[:_MAX_SENTENCE_LENGTH]
            self.is_truncated |= sentence != whole
            characters_left -= len(sentence)
            if own := _WORD.findall(sentence):
                self.sentences.append(sentence)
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
        self.contains_NxW = np.zeros((len(sizes), len(numbers)), np.float32)
        self.contains_NxW[self.sentence_L, self.stem_L] = 1

    def word_features(self, idf_W: np.ndarray, prior_W: np.ndarray) -> np.ndarray:
        """Returns WxF features, given each stem's IDF and its share of uses that summaries kept."""
        stem_L, first_W, contains_NxW = self.stem_L, self.first_W, self.contains_NxW
        count_W, position_L = np.bincount(stem_L), np.arange(len(stem_L))
        weight_W = np.log1p(count_W) * idf_W
        centrality_N = self._unit_vectors(idf_W) @ (weight_W / np.linalg.norm(weight_W))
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
                np.log(count_W),
                *(np.log1p(contains_NxW[:n].sum(0)) for n in (1, 2, 3, 6, 12)),
                np.log1p(first_W),
                np.log1p(first_sentence_W),
                (first_W - self._starts[first_sentence_W]) / self.sizes_N[first_sentence_W],
                np.log(self.sizes_N[first_sentence_W]),
                mean(position_L / len(stem_L)),
                np.full(len(first_W), np.log(len(stem_L))),
                [min(len(word), 12) for word in self.words],
                [word[0].isdigit() for word in self.words],
                mean(np.log(bigrams_L)),
                mean(np.log(np.roll(bigrams_L, 1))),
                centrality_N[first_sentence_W],
                (contains_NxW * centrality_N[:, None]).max(0),
                contains_NxW.T @ cues_NxF[:, :3] / contains_NxW.sum(0)[:, None],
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
        idf_L, unit_NxW = idf_W[self.stem_L], self._unit_vectors(idf_W)
        similarity_NxN = unit_NxW @ unit_NxW.T

        def mean(values_L: np.ndarray) -> np.ndarray:
            return np.bincount(self.sentence_L, values_L) / sizes_N

        density_N = mean(probability_L)
        return np.column_stack(
            [
                *(number_N == n for n in range(3)),
                np.log1p(number_N),
                np.log1p(self._starts),
                number_N / count,
                np.log(sizes_N),
                np.full(count, np.log(len(probability_L))),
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
                similarity_NxN[0],
                similarity_NxN.mean(1),
                np.tril(similarity_NxN, -1).max(1),
                np.triu(similarity_NxN, 1).max(1),
                self._cues,
            ]
        ).astype(np.float32)

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.sizes_N) - self.sizes_N

    @functools.cached_property
    def _bigram_counts(self) -> np.ndarray:
        """For each word, how often the article has it together with the next word."""
        bigrams_L = self.stem_L * len(self.stems) + np.roll(self.stem_L, -1)
        _, which_L, counts = np.unique(bigrams_L, return_inverse=True, return_counts=True)
        return counts[which_L]

    @functools.cached_property
    def _cues(self) -> np.ndarray:
        """For each sentence, whether it matches each of `_CUES`."""
        return np.array([[bool(cue.search(s)) for cue in _CUES] for s in self.sentences], float)

    def _unit_vectors(self, idf_W: np.ndarray) -> np.ndarray:
        """Returns each sentence as a vector of unit length, in which a stem weighs its IDF."""
        vectors_NxW = self.contains_NxW * idf_W
        return vectors_NxW / np.linalg.norm(vectors_NxW, axis=1, keepdims=True)
