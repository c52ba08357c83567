"""The shapes and the mix of a run's batches, and batches by random access to the shards.

Global batch n is a pure function of the data, the seed and n. Each style is an endless stream of
its pairs, shuffled anew on every pass. A shuffle window of batches takes its share of each stream,
sorts the pairs by length, splits them into batches and shuffles those. Its position in each stream
is computed, so nothing before it is read. `pipeline` does the same with tf.data.
"""

import bisect
import fractions
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from catjax.config import STYLES, DataConfig, Style, TrainConfig
from catjax.data import candidates
from catjax.data.sampling import spread
from catjax.data.shards import Pair, Shards, Split
from catjax.errors import CatjaxError
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.spec import VocabSpec

#: article_BxS, article_lengths_B, summary_BxT and summary_lengths_B, all int32. With
#: `data.candidates`, it also has candidates_BxKxT and candidate_lengths_BxK.
Batch = dict[str, np.ndarray]

_WINDOW_BATCHES = 64


class BatchLayout:
    """What the batches of a run have in common, whatever order they come in."""

    def __init__(self, pairs: Mapping[Style, int], train: TrainConfig, data: DataConfig) -> None:
        """`pairs` is the number of pairs that the data has in each style."""
        self.size, self.seed, self._present = train.batch_size, train.seed, list(pairs)
        #: The lengths to which the shards' articles and summaries are padded, the shortest first.
        self.article_buckets = _buckets(train.article_buckets, data.max_article_tokens)
        self.summary_buckets = [
            candidates.packed_length(length, data.candidates)
            for length in _buckets(train.summary_buckets, data.max_summary_tokens)
        ]
        #: Gives the candidates of a padded batch their own arrays.
        self.unpack = functools.partial(candidates.unpack, count=data.candidates)
        weights = train.style_weights or pairs
        self.weights = {s: fractions.Fraction(weights[s]) for s in pairs if weights.get(s)}
        count = sum(pairs[style] for style in self.weights)
        self.steps_per_epoch = count / self.size
        # A shuffle window larger than the data would sort copies of one pair into one batch.
        self.window_batches = max(1, min(_WINDOW_BATCHES, count // self.size))

    @property
    def styles(self) -> list[Style]:
        """The styles that batches hold."""
        if not self.weights:
            raise CatjaxError(
                f"train.style_weights gives no weight to the data's styles {self._present}"
            )
        return list(self.weights)

    def largest(self, hosts: int = 1) -> Batch:
        """Returns one host's rows of an empty batch of the largest shape."""
        widths = self.article_buckets[-1], self.summary_buckets[-1]
        return self.unpack(_pad([], self.size // hosts, *widths))


class Batches(BatchLayout):
    """Batches from a shuffle of all pairs at once, for `train.shuffle: global`."""

    def __init__(self, shards: Shards, train: TrainConfig, data: DataConfig) -> None:
        self._shards = shards
        self._members = {s: np.flatnonzero(shards.styles == i) for i, s in enumerate(STYLES)}
        super().__init__({s: len(x) for s, x in self._members.items() if len(x)}, train, data)
        self._window = functools.lru_cache(4)(self._make_window)
        self._order = functools.lru_cache(2 * len(STYLES))(self._make_order)

    def stream(self, start: int, host: int = 0, hosts: int = 1) -> Iterator[Batch]:
        """Yields one host's rows of the global batches from `start` on, without end."""
        return (self.batch(n, host, hosts) for n in itertools.count(start))

    def rows(self, n: int) -> np.ndarray:
        """Returns the numbers of the pairs in global batch n."""
        window, position = divmod(n, self.window_batches)
        return self._window(window)[position]

    def batch(self, n: int, host: int = 0, hosts: int = 1) -> Batch:
        """Returns one host's rows of global batch n, in the global batch's shape."""
        return self._assemble(self.rows(n), host, hosts)

    def one_pass(
        self, host: int = 0, hosts: int = 1, style: Style | None = None, most: int = 0
    ) -> Iterator[Batch]:
        """Yields every pair once, or every pair of `style`. Empty rows fill the last batch.

        With `most`, it takes only so many, evenly spaced.
        """
        rows = self._members[style] if style else np.arange(len(self._shards))
        rows = self._by_length(rows[spread(range(len(rows)), most)] if most else rows)
        for start in range(0, len(rows), self.size):
            yield self._assemble(rows[start : start + self.size], host, hosts)

    def _make_window(self, window: int) -> np.ndarray:
        size = self.window_batches * self.size
        starts, stops = self._taken(window * size), self._taken((window + 1) * size)
        rows = [self._stream(*args) for args in zip(self.styles, starts, stops, strict=True)]
        batches = self._by_length(np.concatenate(rows)).reshape(-1, self.size)
        return batches[self._random(len(STYLES), window).permutation(len(batches))]

    def _taken(self, count: int) -> list[int]:
        """Returns how many of the first `count` pairs come from each style."""
        taken, weight_left = [], sum(self.weights.values())
        for weight in self.weights.values():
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
        return np.random.RandomState([self.seed, *key])

    def _by_length(self, rows: np.ndarray) -> np.ndarray:
        articles = np.searchsorted(self.article_buckets, self._shards.article_lengths[rows])
        summaries = np.searchsorted(self.summary_buckets, self._shards.summary_lengths[rows])
        return rows[np.lexsort((summaries, articles))]

    def _assemble(self, rows: np.ndarray, host: int, hosts: int) -> Batch:
        shards, share = self._shards, self.size // hosts
        padded = _pad(
            [shards[row] for row in rows[host * share :][:share].tolist()],
            share,
            _fitting(self.article_buckets, shards.article_lengths[rows]),
            _fitting(self.summary_buckets, shards.summary_lengths[rows]),
        )
        return self.unpack(padded)


def summary_token_counts(split: Split, vocab: VocabSpec, sample: int = 50_000) -> np.ndarray:
    """Counts each token that has an embedding in an even sample of the summaries."""
    counts, stride, first = np.zeros(vocab.known, int), max(1, len(split) // sample), 0
    for name in split.names:
        shard = split.open([name])
        if summaries := [shard[i].summary for i in range(first, len(shard), stride)]:
            ids = np.concatenate(summaries)
            known = np.where(ids < vocab.known, ids, vocab.unknown_id)
            counts += np.bincount(known, minlength=vocab.known)
        first = (first - len(shard)) % stride
    return counts


def _pad(pairs: list[Pair], rows: int, article_width: int, summary_width: int) -> Batch:
    """Fills up to `rows` with rows that have no summary, and so add nothing to a loss."""
    filler = itertools.repeat(((0,), ()), rows - len(pairs))
    articles, summaries = zip(*(pair[:2] for pair in pairs), *filler, strict=True)
    batch = {}
    batch["article_BxS"], batch["article_lengths_B"] = pad(articles, article_width)
    batch["summary_BxT"], batch["summary_lengths_B"] = pad(summaries, summary_width)
    return batch


def _buckets(lengths: Sequence[int], limit: int) -> list[int]:
    return sorted({min(length, limit) for length in (*lengths, limit)})


def _fitting(buckets: list[int], lengths: np.ndarray) -> int:
    return buckets[bisect.bisect_left(buckets, lengths.max())]
