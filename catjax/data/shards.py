"""Tokenized pairs on disk.

A shard is two NumPy files: `NAME.tokens.npy` holds each pair's article and summary ids end to end,
and `NAME.index.npy` one row per pair: article length, summary length, style number.
"""

import io
from collections.abc import Sequence
from concurrent import futures
from typing import NamedTuple

import numpy as np

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.io import paths

HEADER_BYTES = 128  # Of a .npy file with a short shape.
_REQUESTS_AT_ONCE = 16


class Pair(NamedTuple):
    """The token ids of an article and of its summary."""

    article: Sequence[int] | np.ndarray
    summary: Sequence[int] | np.ndarray
    style: Style


def token_type(vocab_size: int) -> np.dtype:
    """Returns the type in which the ids of such a vocabulary are stored."""
    return np.dtype(np.uint16 if vocab_size <= 2**16 else np.uint32)


def shard_files(folder: paths.Path, name: str) -> tuple[paths.Path, paths.Path]:
    """Returns a shard's file of tokens, and its index."""
    return folder / f"{name}.tokens.npy", folder / f"{name}.index.npy"


def write_shard(folder: paths.Path, name: str, pairs: Sequence[Pair], vocab_size: int) -> str:
    """Writes a shard, and returns the hash of its contents."""
    dtype = token_type(vocab_size)
    tokens = np.concatenate([np.asarray(ids, dtype) for pair in pairs for ids in pair[:2]])
    rows = [(len(pair.article), len(pair.summary), STYLES.index(pair.style)) for pair in pairs]
    index = np.array(rows, np.int32)
    for file, array in zip(shard_files(folder, name), (tokens, index), strict=True):
        with file.open("wb") as stream:
            np.save(stream, array)
    return paths.sha256(tokens.tobytes() + index.tobytes())


class Split:
    """The shards of one split, of which it holds only the number of pairs in each style."""

    def __init__(self, folder: paths.Path, names: Sequence[str], vocab_size: int) -> None:
        self.folder, self.names, self.token_type = folder, names, token_type(vocab_size)
        with futures.ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            #: A row for each shard, and a column for each of `STYLES`.
            self.counts = np.array(list(threads.map(self._count, names)))

    def __len__(self) -> int:
        return int(self.counts.sum())

    @property
    def pairs(self) -> dict[Style, int]:
        """The number of pairs in each style that has any."""
        return {style: int(n) for style, n in zip(STYLES, self.counts.sum(0), strict=True) if n}

    def open(self, names: Sequence[str] | None = None) -> "Shards":
        """Opens all the shards, or the named ones, for random access."""
        return Shards(self.folder, names or self.names)

    def _count(self, name: str) -> np.ndarray:
        tokens, index_file = shard_files(self.folder, name)
        index = _load(index_file, mapped=False)
        header = tokens.stat().length - index[:, :2].sum() * self.token_type.itemsize
        if header != HEADER_BYTES:
            raise CatjaxError(f"shard {self.folder / name} is damaged: its two files do not match")
        return np.bincount(index[:, 2], minlength=len(STYLES))


class Shards:
    """Random access to the pairs of some shards, which are memory-mapped.

    It holds 28 bytes for each pair. A remote shard is first copied to a temporary file.
    """

    def __init__(self, folder: paths.Path, names: Sequence[str]) -> None:
        files = [shard_files(folder, name) for name in names]
        self._tokens = [_load(tokens, mapped=True) for tokens, _ in files]
        indexes = [_load(index, mapped=False) for _, index in files]
        self.article_lengths, self.summary_lengths, self.styles = np.concatenate(indexes).T
        self._shard = np.repeat(np.arange(len(names)), [len(index) for index in indexes])
        self._end = np.concatenate([np.cumsum(index[:, 0] + index[:, 1]) for index in indexes])

    def __len__(self) -> int:
        return len(self._end)

    def __getitem__(self, i: int) -> Pair:
        tokens, end = self._tokens[self._shard[i]], self._end[i]
        middle = end - self.summary_lengths[i]
        article = tokens[middle - self.article_lengths[i] : middle]
        return Pair(article, tokens[middle:end], STYLES[self.styles[i]])


def _load(file: paths.Path, mapped: bool) -> np.ndarray:
    try:
        if not mapped:
            return np.load(io.BytesIO(file.read_bytes()))
        with paths.local_copy(file) as local:
            return np.asarray(np.load(local, mmap_mode="r"))  # The map outlives a temporary file.
    except (ValueError, EOFError) as error:
        raise CatjaxError(f"{file} is damaged: {error}") from None
