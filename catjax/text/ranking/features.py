"""An article as the ranker reads it, and the features of its words and sentences.

No feature depends on case, spacing or paragraphs, so a lower-cased, tokenized article is read
almost as its original is. A "stem" here is a distinct word, as ROUGE compares them.
Shapes: L words in reading order, W stems, N sentences, F features.
"""

import functools
import re

import numpy as np

from catjax.text.document import Document
from catjax.text.sentences import prose
from catjax.text.stems import porter

_WORD = re.compile(r"[^\W_]+")
_QUOTE = re.compile(r"""["“”]|``|''|(?<!\w)[`‘]|(?<!\S)'(?=\w\w\w)""")
_PRONOUN = re.compile(r"\W*(?:he|she|they|it|his|her|their|this|that|these)\b", re.IGNORECASE)
_LINK = re.compile(r"\W*(?:but|and|however|yet|so)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|we|you|my|our|me|your)\b", re.IGNORECASE)
_SAID = re.compile(r"\b(?:said|says|told|added|according)\b", re.IGNORECASE)
_STOP = re.compile(r"[.!?][^\w.!?]*$")
_MARKS = re.compile(":"), re.compile(r"\?"), re.compile(r"\(|-lrb-"), re.compile(r"\d")
# These bound the work on text that is no prose. Both are in characters.
_LONGEST_SENTENCE, _CHARACTERS_PER_WORD = 2_000, 30


def stems(text: str) -> list[str]:
    """Returns the stem of each word of a text."""
    return list(map(porter, _WORD.findall(text.lower())))


class ArticleFeatures:
    """The first sentences of an article, up to the one that holds word number `limit`."""

    def __init__(self, article: Document, limit: int) -> None:
        self.sentences: list[str] = []
        #: Whether the article goes on past those sentences.
        self.is_truncated = False
        words: list[str] = []
        sizes = []
        sentences = article.sentences
        room = _CHARACTERS_PER_WORD * limit
        for whole in (*map(prose.without_dateline, sentences[:1]), *sentences[1:]):
            if len(words) >= limit or room <= 0:
                self.is_truncated = True
                break
            sentence = whole[:_LONGEST_SENTENCE]
            self.is_truncated, room = self.is_truncated or sentence != whole, room - len(sentence)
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
        #: Each stem, in the order of first use, with the place and the spelling of that use.
        self.stems, self.first_W = list(numbers), np.unique(self.stem_L, return_index=True)[1]
        self.words = [words[i] for i in self.first_W]
        self.contains_NxW = np.zeros((len(sizes), len(numbers)), np.float32)
        self.contains_NxW[self.sentence_L, self.stem_L] = 1

    def word_features(self, idf_W: np.ndarray, prior_W: np.ndarray) -> np.ndarray:
        """Returns WxF features, given each stem's IDF and its share of uses that summaries kept."""
        stem_L, first_W, contains_NxW = self.stem_L, self.first_W, self.contains_NxW
        count_W, place_L = np.bincount(stem_L), np.arange(len(stem_L))
        weight_W = np.log1p(count_W) * idf_W
        central_N = self._unit(idf_W) @ (weight_W / np.linalg.norm(weight_W))
        home_W = self.sentence_L[first_W]  # The sentence that has a stem first.
        pairs_L, cues_NxF = self._pair_counts, self._cues

        def mean(values_L: np.ndarray) -> np.ndarray:
            return np.bincount(stem_L, values_L) / count_W

        def beside(values_W: np.ndarray) -> list[np.ndarray]:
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
                np.log1p(home_W),
                (first_W - self._starts[home_W]) / self.sizes_N[home_W],
                np.log(self.sizes_N[home_W]),
                mean(place_L / len(stem_L)),
                np.full(len(first_W), np.log(len(stem_L))),
                [min(len(word), 12) for word in self.words],
                [word[0].isdigit() for word in self.words],
                mean(np.log(pairs_L)),
                mean(np.log(np.roll(pairs_L, 1))),
                central_N[home_W],
                (contains_NxW * central_N[:, None]).max(0),
                contains_NxW.T @ cues_NxF[:, :3] / contains_NxW.sum(0)[:, None],
                *beside(weight_W),
                *beside(prior_W),
                *beside(idf_W),
            ]
        ).astype(np.float32)

    def sentence_features(self, idf_W: np.ndarray, probability_W: np.ndarray) -> np.ndarray:
        """Returns NxF features, given each stem's IDF and its chance of being in the summary."""
        sizes_N, count = self.sizes_N, len(self.sizes_N)
        probability_L, number_N = probability_W[self.stem_L], np.arange(count)
        is_first_L = np.isin(np.arange(len(probability_L)), self.first_W)
        idf_L, unit_NxW = idf_W[self.stem_L], self._unit(idf_W)
        similarity_NxN = unit_NxW @ unit_NxW.T

        def mean(values_L: np.ndarray) -> np.ndarray:
            return np.bincount(self.sentence_L, values_L) / sizes_N

        dense_N = mean(probability_L)
        return np.column_stack(
            [
                *(number_N == n for n in range(3)),
                np.log1p(number_N),
                np.log1p(self._starts),
                number_N / count,
                np.log(sizes_N),
                np.full(count, np.log(len(probability_L))),
                dense_N,
                dense_N - dense_N.mean(),
                np.append(0, dense_N[:-1]),
                np.append(dense_N[1:], 0),
                mean(probability_L * np.roll(probability_L, 1)),
                mean(probability_L * idf_L),
                mean(probability_L * is_first_L),
                mean(probability_L * idf_L * is_first_L),
                mean(is_first_L),
                mean(idf_L),
                mean(np.log(self._pair_counts)),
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
    def _pair_counts(self) -> np.ndarray:
        """For each word, how often the article has it together with the next word."""
        pairs_L = self.stem_L * len(self.stems) + np.roll(self.stem_L, -1)
        _, which_L, counts = np.unique(pairs_L, return_inverse=True, return_counts=True)
        return counts[which_L]

    @functools.cached_property
    def _cues(self) -> np.ndarray:
        """Marks, for each sentence, quotation, speech, some punctuation and its kind of opening."""
        searches = [each.search for each in (_QUOTE, _SPEAKER, _SAID, _STOP, *_MARKS)]
        tests = [*searches, _PRONOUN.match, _LINK.match]
        return np.array([[bool(test(text)) for test in tests] for text in self.sentences], float)

    def _unit(self, idf_W: np.ndarray) -> np.ndarray:
        """Returns each sentence as a vector of unit length, in which a stem weighs its IDF."""
        vectors_NxW = self.contains_NxW * idf_W
        return vectors_NxW / np.linalg.norm(vectors_NxW, axis=1, keepdims=True)
