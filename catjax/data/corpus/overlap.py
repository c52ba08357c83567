"""Finds held-out articles among others, whatever their case or tokenization.

Only the held-out side is kept in memory. Two articles are near duplicates if they share at least
half of the shorter one's word 5-grams. Only the quarter of all 5-grams with the lowest hashes is
compared.
"""

import functools
import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from catjax.data.records import Record

# The words in an n-gram, and the sampling: one n-gram in this many is compared.
_NGRAM, _SAMPLED = 5, 4
# A near duplicate needs at least this share, and this number, of sampled n-grams in common.
_MIN_SHARE, _MIN_NGRAMS = 0.5, 5
_BOILERPLATE = 10  # An n-gram in more held-out articles than this is ignored.
_WEIGHTS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, _NGRAM + 1, dtype=np.uint64)
_BRACKETS = re.compile(r"-[lr][rsc]b-")
_WORD = re.compile(r"[^\W_]+")
_URL_START = re.compile(r"(?:.*web\.archive\.org/web/[^/]+/)?(?:https?:/+)?(?:www\.)?")
_URL_NOISE = re.compile(r"#.*|[?&]utm_[^&#]*|:(?:80|443)(?=/)")


class Match(NamedTuple):
    """The held-out article that a record duplicates, and how the two were matched."""

    #: What matched: the "url", the whole "text", or enough n-grams for a "near" duplicate.
    by: str
    #: The held-out record's id, or its file and line if it has none.
    held_out: str
    #: The share of the shorter article's sampled n-grams that both articles have.
    share: float = 1.0


class Index:
    """The held-out articles, as hashes of their URLs, their texts and their sampled n-grams."""

    def __init__(self, held_out: Iterable[Record]) -> None:
        self._names: list[str] = []
        self._exact: dict[int | None, int] = {}
        each = [np.empty(0, np.uint64)]
        for number, record in enumerate(held_out):
            words = _words(record.article)
            self._names.append(record.id or record.where)
            for key in {url_key(record.url), _key("".join(words))} - {None}:
                self._exact.setdefault(key, number)
            each.append(_ngrams(words))
        self._sizes = np.array(list(map(len, each[1:])), int)
        ngrams, owners = np.concatenate(each), np.repeat(np.arange(len(self)), self._sizes)
        # All n-grams are sorted for binary search, each beside the number of its article.
        order = np.argsort(ngrams, kind="stable")
        self._ngrams, self._owners = ngrams[order], owners[order]

    def __len__(self) -> int:
        return len(self._names)

    def find(self, record: Record) -> Match | None:
        """Returns the held-out article that `record` matches by URL, text or n-grams, or None."""
        words = _words(record.article)
        for by, key in ("url", url_key(record.url)), ("text", _key("".join(words))):
            if key in self._exact:
                return Match(by, self._names[self._exact[key]])
        ngrams = _ngrams(words)
        starts, stops = (self._ngrams.searchsorted(ngrams, side) for side in ("left", "right"))
        distinctive = (starts < stops) & (stops - starts <= _BOILERPLATE)
        if distinctive.sum() < _MIN_NGRAMS:
            return None
        places = np.concatenate(list(map(np.arange, starts[distinctive], stops[distinctive])))
        owners, counts = np.unique(self._owners[places], return_counts=True)
        shares = (counts >= _MIN_NGRAMS) * counts / np.minimum(self._sizes[owners], len(ngrams))
        best = Match("near", self._names[owners[shares.argmax()]], float(shares.max()))
        return best if best.share >= _MIN_SHARE else None


def text_key(text: str) -> int | None:
    """Returns a hash of a text's letters and digits in any case, or None if it has none."""
    return _key("".join(_words(text)))


def url_key(url: str | None) -> int | None:
    """Returns a hash that is the same for the usual variants of one page's URL.

    A missing URL gives None, and so does a bare site, which names no article.
    """
    plain = _URL_NOISE.sub("", _URL_START.sub("", (url or "").strip().lower(), 1)).rstrip("/")
    return _key(plain) if "/" in plain else None


def _key(text: str) -> int | None:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) if text else None


def _words(text: str) -> list[str]:
    return _WORD.findall(_BRACKETS.sub(" ", unicodedata.normalize("NFKC", text).casefold()))


@functools.lru_cache(1 << 17)
def _word_hash(word: str) -> int:
    return zlib.crc32(word.encode())


def _ngrams(words: list[str]) -> np.ndarray:
    """Returns the distinct hashes of an article's sampled word n-grams."""
    if len(words) < _NGRAM:
        return np.empty(0, np.uint64)
    hashes = np.convolve(np.fromiter(map(_word_hash, words), np.uint64), _WEIGHTS, "valid")
    return np.unique(hashes[hashes < 2**64 // _SAMPLED])
