"""Which pairs make global batch n: a pure function of the data, the seed and n.

Each style is an endless stream of its pairs, shuffled anew on every pass. A window of batches takes
its share of each stream, sorts the pairs by length, cuts them into batches and shuffles those. A
window's place in each stream is arithmetic, so nothing before it has to be read.
"""

import bisect
import fractions
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from catjax.config import STYLES, DataConfig, Style, TrainConfig
from catjax.data.shards import Pair, Shards
from catjax.errors import CatjaxError
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.spec import VocabSpec

#: article_BxS, article_lengths_B, summary_BxT and summary_lengths_B, all int32.
Batch = dict[str, np.ndarray]

_WINDOW_BATCHES = 64


class Batches:
    def __init__(self, shards: Shards, train: TrainConfig, data: DataConfig) -> None:
        self._shards, self._size, self._seed = shards, train.batch_size, train.seed
        self._article_buckets = _buckets(train.article_buckets, data.max_article_tokens)
        self._summary_buckets = _buckets(train.summary_buckets, data.max_summary_tokens)
        self._members = {s: np.flatnonzero(shards.styles == i) for i, s in enumerate(STYLES)}
        self._weights: dict[Style, fractions.Fraction] = {
            style: fractions.Fraction(weight)
            for style, members in self._members.items()
            if len(members)
            and (
                weight := train.style_weights.get(style, 0) if train.style_weights else len(members)
            )
        }
        pairs = sum(len(self._members[style]) for style in self._weights)
        self.steps_per_epoch = pairs / self._size
        # A window larger than the data would sort copies of one pair into one batch.
        self._window_batches = max(1, min(_WINDOW_BATCHES, pairs // self._size))
        self._window = functools.lru_cache(4)(self._make_window)
        self._order = functools.lru_cache(2 * len(STYLES))(self._make_order)

    @property
    def styles(self) -> list[Style]:
        """The styles that batches hold."""
        if not self._weights:
            present = [style for style, members in self._members.items() if len(members)]
            raise CatjaxError(f"train.style_weights gives no weight to the data's styles {present}")
        return list(self._weights)

    def rows(self, n: int) -> np.ndarray:
        """The numbers of the pairs in global batch n."""
        window, position = divmod(n, self._window_batches)
        return self._window(window)[position]

    def batch(self, n: int, host: int = 0, hosts: int = 1) -> Batch:
        """One host's rows of global batch n, in the global batch's shape."""
        return self._assemble(self.rows(n), host, hosts)

    def one_pass(
        self, host: int = 0, hosts: int = 1, style: Style | None = None
    ) -> Iterator[Batch]:
        """Every pair once, or every pair of `style`. Rows without a summary fill the last batch."""
        rows = self._by_length(self._members[style] if style else np.arange(len(self._shards)))
        for start in range(0, len(rows), self._size):
            yield self._assemble(rows[start : start + self._size], host, hosts)

    def largest(self, hosts: int = 1) -> Batch:
        """One host's rows of an empty batch of the largest shape."""
        return self._pad([], hosts, self._article_buckets[-1], self._summary_buckets[-1])

    def _make_window(self, window: int) -> np.ndarray:
        size = self._window_batches * self._size
        starts, stops = self._taken(window * size), self._taken((window + 1) * size)
        rows = [self._stream(*args) for args in zip(self.styles, starts, stops, strict=True)]
        batches = self._by_length(np.concatenate(rows)).reshape(-1, self._size)
        return batches[self._random(len(STYLES), window).permutation(len(batches))]

    def _taken(self, count: int) -> list[int]:
        """How many of the first `count` pairs come from each style. None ever falls."""
        taken, weight_left = [], sum(self._weights.values())
        for weight in self._weights.values():
            taken.append(int(count * weight / weight_left))
            count, weight_left = count - taken[-1], weight_left - weight
        return taken

    def _stream(self, style: Style, start: int, stop: int) -> np.ndarray:
        size = len(self._members[style])
        passes = range(start // size, stop // size + 1)
        return np.concatenate(
            [self._order(style, i)[max(start - i * size, 0) : stop - i * size] for i in passes]
        )

    def _make_order(self, style: Style, epoch: int) -> np.ndarray:
        return self._random(STYLES.index(style), epoch).permutation(self._members[style])

    def _random(self, *key: int) -> np.random.RandomState:
        # Unlike Generator, RandomState gives the same numbers in every NumPy release.
        return np.random.RandomState([self._seed, *key])

    def _by_length(self, rows: np.ndarray) -> np.ndarray:
        articles = np.searchsorted(self._article_buckets, self._shards.article_lengths[rows])
        summaries = np.searchsorted(self._summary_buckets, self._shards.summary_lengths[rows])
        return rows[np.lexsort((summaries, articles))]

    def _assemble(self, rows: np.ndarray, host: int, hosts: int) -> Batch:
        shards, share = self._shards, self._size // hosts
        return self._pad(
            [shards[row] for row in rows[host * share :][:share].tolist()],
            hosts,
            _fitting(self._article_buckets, shards.article_lengths[rows]),
            _fitting(self._summary_buckets, shards.summary_lengths[rows]),
        )

    def _pad(self, pairs: list[Pair], hosts: int, article_width: int, summary_width: int) -> Batch:
        filler = itertools.repeat(((0,), ()), self._size // hosts - len(pairs))
        articles, summaries = zip(*(pair[:2] for pair in pairs), *filler, strict=True)
        batch = {}
        batch["article_BxS"], batch["article_lengths_B"] = pad(articles, article_width)
        batch["summary_BxT"], batch["summary_lengths_B"] = pad(summaries, summary_width)
        return batch


def summary_token_counts(shards: Shards, vocab: VocabSpec, sample: int = 50_000) -> np.ndarray:
    """How often each token that has an embedding occurs in an even sample of the summaries."""
    rows = range(0, len(shards), max(1, len(shards) // sample))
    ids = np.concatenate([shards[i].summary for i in rows])
    known = np.where(ids < vocab.known, ids, vocab.unknown_id)
    return np.bincount(known, minlength=vocab.known)


def _buckets(lengths: Sequence[int], limit: int) -> list[int]:
    return sorted({min(length, limit) for length in (*lengths, limit)})


def _fitting(buckets: list[int], lengths: np.ndarray) -> int:
    return buckets[bisect.bisect_left(buckets, lengths.max())]
