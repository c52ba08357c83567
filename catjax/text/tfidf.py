"""Picks an article's keywords by TF-IDF, as in Section 3.3 of the CaT paper.

The keywords are subword tokens, as in the paper, or whole words for a pretrained tokenizer.
"""

import collections
import dataclasses
import functools
import json
import re
from collections.abc import Sequence

import numpy as np

from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.text.tokenizers.interface import Tokenizer

FILE = "keywords.json"
#: A token in a larger share of the articles is a stop word, however often one article repeats it.
MAX_ARTICLE_SHARE = 0.5
# By Zipf's law, the r-th most frequent token occurs about _ZIPF_COUNT / r times in an article.
_ZIPF_COUNT = 200
# A word of 3 to 40 letters, but not the "lrb" of "-lrb-" or the "didn" of "didn't".
_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]{3,40}(?!\w|['’]t)")


@dataclasses.dataclass(frozen=True)
class KeywordPicker:
    """Holds each token's inverse document frequency (IDF), and picks keywords by it."""

    #: Inverse document frequency of each token; 0 for one that is never a keyword.
    idf_V: np.ndarray
    #: The content of the file that it was loaded from, if any.
    stored: bytes | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def fit(cls, articles: Sequence[np.ndarray], tokenizer: Tokenizer) -> "KeywordPicker":
        """Computes the IDF from the distinct token ids of each article."""
        ids = np.concatenate(articles, dtype=np.int32)
        articles_with = np.bincount(ids, minlength=len(tokenizer.pieces))
        idf = smoothed_idf(articles_with.astype(np.float32), len(articles))
        common = articles_with > max(1, MAX_ARTICLE_SHARE * len(articles))
        return cls(np.where(_eligible(tokenizer) & ~common, idf, 0).astype(np.float32))

    @classmethod
    def from_ranks(cls, tokenizer: Tokenizer) -> "KeywordPicker":
        """Estimates the IDF without a corpus: BART and T5 list tokens by descending frequency."""
        # The share of articles that contain each token, if its count has a Poisson distribution.
        share = -np.expm1(-_ZIPF_COUNT / np.arange(1, len(tokenizer.pieces) + 1))
        rare = _eligible(tokenizer) & (share <= MAX_ARTICLE_SHARE)
        return cls(np.where(rare, -np.log(share), 0).astype(np.float32))

    @classmethod
    def load(cls, folder: paths.Path, tokenizer: Tokenizer) -> "KeywordPicker":
        """Reads a folder's keywords.json, and checks that it has a value for each token."""
        stored = (folder / FILE).read_bytes()
        try:
            idf = np.array(json.loads(stored)["idf"], np.float32)
        except (ValueError, KeyError, TypeError) as error:
            raise CatjaxError(f"{folder / FILE} is damaged: {error}") from None
        if idf.shape != (len(tokenizer.pieces),):
            raise CatjaxError(f"{folder / FILE} belongs to another tokenizer")
        if not np.isfinite(idf).all():
            raise CatjaxError(f"{folder / FILE} is damaged: it has values that are not numbers")
        return cls(idf, stored)

    def save(self, folder: paths.Path) -> None:
        """Writes the IDF to keywords.json in `folder`."""
        (folder / FILE).write_bytes(self._content())

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the file that `save` writes."""
        return paths.sha256(self._content())

    def _content(self) -> bytes:
        return self.stored or json.dumps({"idf": self.idf_V.tolist()}).encode()

    def pick(self, ids: Sequence[int], count: int) -> list[int]:
        """Returns the ids of up to `count` tokens of an article, by descending TF-IDF.

        A tie goes to the token that comes first in the article.
        """
        pieces, first, counts = np.unique(
            np.asarray(ids, np.int32), return_index=True, return_counts=True
        )
        scores = counts * self.idf_V[pieces]
        return [int(pieces[i]) for i in np.lexsort((first, -scores))[:count] if scores[i] > 0]

    def pick_words(self, text: str, tokenizer: Tokenizer, count: int) -> list[str]:
        """Returns up to `count` words of `text` by descending TF-IDF, each as it is first written.

        A word's IDF is the sum over its tokens, in lower case or capitalized, whichever gives less.
        It is capped at the IDF of the rarest token.
        """
        words, max_idf = _WORD.findall(text), self.idf_V.max()
        as_written = {word.lower(): word for word in reversed(words)}

        def idf(word: str) -> float:
            sums = (self.idf_V[ids].sum() for ids in _encode_both_cases(word, tokenizer))
            return min(max_idf, *sums)

        scores = collections.Counter(map(str.lower, words))
        best = sorted(((n * idf(word), word) for word, n in scores.items()), key=lambda x: -x[0])
        return [as_written[word] for score, word in best[:count] if score > 0]


def smoothed_idf(articles_with: np.ndarray, articles: int) -> np.ndarray:
    """Returns the IDF of terms from the number of articles with each, as scikit-learn does."""
    return 1 + np.log((1 + articles) / (1 + articles_with))


@functools.lru_cache(1 << 14)  # Articles share most of their words.
def _encode_both_cases(word: str, tokenizer: Tokenizer) -> list[list[int]]:
    """Returns the ids of a lower-case word after a space, and those of the word capitalized."""
    return [tokenizer.encode(" " + form) for form in (word, word.capitalize())]


def _eligible(tokenizer: Tokenizer) -> np.ndarray:
    """Returns a mask over the vocabulary of the tokens that may have an IDF above zero."""
    if tokenizer.keeps_case:  # Its keywords are whole words, to which every token contributes.
        return np.array([piece.strip().isalnum() for piece in tokenizer.pieces])
    # A word or the start of one. Rewarding an ending such as "ati" encourages nonexistent words.
    return np.array(
        [p.startswith(" ") and len(p) > 2 and p[1:].isalnum() for p in tokenizer.pieces]
    )
