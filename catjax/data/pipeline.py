"""The tf.data pipeline, which reads, shuffles, buckets and prefetches the training shards.

Each style is an endless stream. On every pass its shards come in a new order, a few at a time, and
the pairs of those few are shuffled together. So memory holds a few shards, whatever their number.
Every shuffle is stateless and every count is known, so the pipeline starts at any batch without
reading what came before, and global batch n does not depend on the number of hosts.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from catjax.config import STYLES
from catjax.data.batches import Batch, BatchLayout
from catjax.data.shards import HEADER_BYTES, Split, shard_files
from catjax.data.tensorflow import import_tensorflow
from catjax.errors import CatjaxError
from catjax.io import paths

_SHARDS_AT_ONCE = 4
_PREFETCH = 8
_MAX_DENOMINATOR = 10**6  # Of a style's share, so that products with it fit in 64 bits.


def stream(
    split: Split, layout: BatchLayout, start: int, host: int = 0, hosts: int = 1
) -> Iterator[Batch]:
    """Yields one host's rows of the global batches from `start` on, without end."""
    tf = import_tensorflow()
    failure = tf.errors.OpError  # When Python exits, the module may go before this generator.
    try:
        batches = _Pipeline(tf, split, layout).batches(start, host, hosts)
        yield from map(layout.unpack, batches.as_numpy_iterator())
    except failure as error:
        cause = error.message.partition("}} ")[2] or error.message
        raise CatjaxError(
            f"cannot read the shards in {split.folder}: {cause.splitlines()[0]}"
        ) from None


class _Pipeline:
    """A pair is three tensors: its article's bytes, its summary's, and their two lengths."""

    def __init__(self, tf: Any, split: Split, layout: BatchLayout) -> None:
        self._tf, self._split, self._layout = tf, split, layout
        self._width = split.token_type.itemsize
        # The functions below have no Python control flow for AutoGraph to spend time on.
        self._plain = tf.autograph.experimental.do_not_convert

    def batches(self, start: int, host: int, hosts: int) -> Any:
        """Returns the dataset: mixed pairs, in shuffle windows, split into padded batches."""
        tf, layout = self._tf, self._layout
        window, inside = divmod(start, layout.window_batches)
        window_size, rows = layout.window_batches * layout.size, layout.size // hosts
        options = tf.data.Options()
        options.autotune.enabled = False
        options.threading.private_threadpool_size = 1
        options.threading.max_intra_op_parallelism = 1
        return (
            self._mixed(window * window_size)
            .batch(window_size, drop_remainder=True)
            .enumerate(window)
            .flat_map(self._plain(self._split_window))
            .skip(inside)
            .map(self._plain(functools.partial(self._pad, slice(host * rows, (host + 1) * rows))))
            .prefetch(_PREFETCH)
            .with_options(options)
        )

    def _mixed(self, start: int) -> Any:
        """Returns the pairs of all styles from number `start` on, interleaved by their weights."""
        tf, weights = self._tf, self._layout.weights
        first, *second = map(STYLES.index, self._layout.styles)
        if not second:
            return self._pairs(first, start)
        share = weights[STYLES[first]] / sum(weights.values())
        above, below = share.limit_denominator(_MAX_DENOMINATOR).as_integer_ratio()

        def of_first(count: Any) -> Any:
            return count * above // below

        def choices(offset: Any) -> Any:
            numbers = offset + tf.range(1024, dtype=tf.int64)
            return tf.data.Dataset.from_tensor_slices(1 - of_first(numbers + 1) + of_first(numbers))

        streams = (
            self._pairs(first, of_first(start)),
            self._pairs(second[0], start - of_first(start)),
        )
        chosen = tf.data.Dataset.counter(start, 1024).flat_map(self._plain(choices))
        return tf.data.Dataset.choose_from_datasets(streams, chosen)

    def _pairs(self, style: int, start: int) -> Any:
        """Returns the endless stream of one style's pairs, from number `start` on."""
        tf, counts = self._tf, self._split.counts[:, style]
        shards = np.flatnonzero(counts)
        groups_per_pass = -(-len(shards) // _SHARDS_AT_ONCE)

        def members(group: Any) -> Any:
            order = self._shuffled(len(shards), style, group // groups_per_pass)
            return tf.gather(shards, order[group % groups_per_pass :: groups_per_pass])

        def read(group: Any) -> Any:
            parts = tf.map_fn(
                self._plain(lambda shard: self._read(shard, style)),
                members(group),
                fn_output_signature=(
                    *[tf.RaggedTensorSpec([None], tf.string, 0)] * 2,
                    tf.RaggedTensorSpec([None, 2], tf.int32, 0),
                ),
            )
            order = self._shuffled(tf.shape(parts[0].values)[0], len(STYLES) + style, group)
            return tf.data.Dataset.from_tensor_slices(
                tuple(tf.gather(x.values, order) for x in parts)
            )

        passes, start = divmod(start, int(counts.sum()))
        group = passes * groups_per_pass
        while start >= (size := int(counts[members(group).numpy()].sum())):
            group, start = group + 1, start - size
        return tf.data.Dataset.counter(group).flat_map(self._plain(read)).skip(start)

    def _read(self, shard: Any, style: int) -> tuple[Any, Any, Any]:
        """Returns the pairs of one style in one shard."""
        tf, split = self._tf, self._split
        names = [list(map(str, shard_files(split.folder, name))) for name in split.names]
        tokens, index = (self._read_file(name) for name in tf.unstack(tf.gather(names, shard)))
        index = tf.reshape(tf.io.decode_raw(index, tf.int32)[HEADER_BYTES // 4 :], [-1, 3])
        sizes = index[:, :2] * self._width
        starts = tf.cumsum(tf.cast(tf.reshape(sizes, [-1]), tf.int64), exclusive=True)
        kept = tf.where(index[:, 2] == style)[:, 0]
        starts = tf.gather(tf.reshape(starts, [-1, 2]), kept) + HEADER_BYTES
        sizes = tf.cast(tf.gather(sizes, kept), tf.int64)
        articles, summaries = (tf.strings.substr(tokens, starts[:, i], sizes[:, i]) for i in (0, 1))
        return articles, summaries, tf.gather(index[:, :2], kept)

    def _read_file(self, name: Any) -> Any:
        """A bucket is read through epath, so that one client and one login serve the whole job."""
        tf = self._tf
        if paths.is_local(self._split.folder):
            return tf.io.read_file(name)
        content = tf.py_function(
            lambda name: paths.path(name.numpy().decode()).read_bytes(), [name], tf.string
        )
        return tf.reshape(content, [])

    def _split_window(self, window: Any, pairs: tuple[Any, Any, Any]) -> Any:
        """Sorts a shuffle window's pairs by bucket, and returns its batches in a random order."""
        tf, layout = self._tf, self._layout
        articles, summaries = (
            tf.searchsorted(b, pairs[2][:, i]) for i, b in enumerate(self._buckets)
        )
        order = tf.argsort(articles * len(layout.summary_buckets) + summaries, stable=True)
        batches = self._shuffled(layout.window_batches, 2 * len(STYLES), window)
        rows = tf.gather(tf.reshape(order, [-1, layout.size]), batches)
        return tf.data.Dataset.from_tensor_slices(tuple(tf.gather(x, rows) for x in pairs))

    def _pad(self, rows: slice, articles: Any, summaries: Any, lengths: Any) -> dict[str, Any]:
        """Decodes some rows of a global batch, padded to the buckets that fit all of its rows."""
        tf, batch = self._tf, dict[str, Any]()
        kind = tf.uint16 if self._width == 2 else tf.int32
        for i, (name, shape) in enumerate([("article", "BxS"), ("summary", "BxT")]):
            buckets, own = tf.constant(self._buckets[i]), lengths[:, i]
            width = tf.reduce_min(tf.where(buckets >= tf.reduce_max(own), buckets, buckets[-1]))
            ids = tf.io.decode_raw(
                (articles, summaries)[i][rows], kind, fixed_length=width * self._width
            )
            batch |= {f"{name}_{shape}": tf.cast(ids, tf.int32), f"{name}_lengths_B": own[rows]}
        return batch

    @property
    def _buckets(self) -> tuple[list[int], list[int]]:
        return self._layout.article_buckets, self._layout.summary_buckets

    def _shuffled(self, count: Any, purpose: int, number: Any) -> Any:
        """Returns a permutation of `count` items that depends only on the seed and arguments."""
        tf = self._tf
        seed = tf.stack(
            [tf.constant(self._layout.seed * 8 + purpose, tf.int64), tf.cast(number, tf.int64)]
        )
        # A named algorithm and a stable sort give the same order in every release of TensorFlow.
        keys = tf.random.stateless_uniform([count], seed, 0, 2**31 - 1, tf.int32, alg="philox")
        return tf.argsort(keys, stable=True)
