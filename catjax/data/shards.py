"""Tokenized pairs on disk, with random access to any pair.

A shard is two NumPy files: `NAME.tokens.npy` holds each pair's article and summary ids end to end,
and `NAME.index.npy` one row per pair: article length, summary length, style number.
"""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.io import paths


class Pair(NamedTuple):
    article: Sequence[int] | np.ndarray
    summary: Sequence[int] | np.ndarray
    style: Style


def shard_files(folder: paths.Path, name: str) -> tuple[paths.Path, paths.Path]:
    return folder / f"{name}.tokens.npy", folder / f"{name}.index.npy"


def write_shard(folder: paths.Path, name: str, pairs: Sequence[Pair], vocab_size: int) -> str:
    """Writes a shard, and returns the hash of its contents."""
    dtype = np.uint16 if vocab_size <= 2**16 else np.uint32
    tokens = np.concatenate([np.asarray(ids, dtype) for pair in pairs for ids in pair[:2]])
    rows = [(len(pair.article), len(pair.summary), STYLES.index(pair.style)) for pair in pairs]
    index = np.array(rows, np.int32)
    for file, array in zip(shard_files(folder, name), (tokens, index), strict=True):
        with file.open("wb") as stream:
            np.save(stream, array)
    return paths.sha256(tokens.tobytes() + index.tobytes())


class Shards:
    """The pairs of one split. Local shards are memory-mapped; remote ones are read once."""

    def __init__(self, folder: paths.Path, names: Sequence[str]) -> None:
        files = [shard_files(folder, name) for name in names]
        self._tokens = [_load(tokens, mapped=True) for tokens, _ in files]
        indexes = [_load(index, mapped=False) for _, index in files]
        self.article_lengths, self.summary_lengths, self.styles = np.concatenate(indexes).T
        self._shard = np.repeat(np.arange(len(names)), [len(index) for index in indexes])
        ends = [np.cumsum(index[:, 0] + index[:, 1]) for index in indexes]
        for name, end, tokens in zip(names, ends, self._tokens, strict=True):
            if end[-1] != len(tokens):
                raise CatjaxError(f"shard {folder / name} is damaged: its two files do not match")
        self._end = np.concatenate(ends)

    def __len__(self) -> int:
        return len(self._end)

    def __getitem__(self, i: int) -> Pair:
        tokens, end = self._tokens[self._shard[i]], self._end[i]
        middle = end - self.summary_lengths[i]
        article = tokens[middle - self.article_lengths[i] : middle]
        return Pair(article, tokens[middle:end], STYLES[self.styles[i]])


def _load(file: paths.Path, mapped: bool) -> np.ndarray:
    try:
        if mapped and paths.is_local(file):
            return np.asarray(np.load(file, mmap_mode="r"))
        return np.load(io.BytesIO(file.read_bytes()))
    except (ValueError, EOFError) as error:
        raise CatjaxError(f"{file} is damaged: {error}") from None
