"""The sentence rankers that ship with catjax. Their model card is in `assets/ranker`."""

import functools
import gzip
import pathlib

from catjax.text.ranking.stored import FILE, SentenceRankers

PATH = pathlib.Path(__file__).parents[2] / "assets" / "ranker" / f"{FILE}.gz"


@functools.cache
def rankers() -> SentenceRankers:
    """Returns the built-in ranker of each style."""
    return SentenceRankers(gzip.decompress(PATH.read_bytes()))
