"""The sentence rankers that ship with catjax. Their model card is in `assets/ranker`."""

import functools
import gzip
import pathlib

import numpy as np

from catjax.config import Style
from catjax.text.document import Document
from catjax.text.ranking.stored import FILE, SentenceRankers

PATH = pathlib.Path(__file__).parents[2] / "assets" / "ranker" / f"{FILE}.gz"


@functools.cache
def rankers() -> SentenceRankers:
    """Returns the built-in ranker of each style."""
    return SentenceRankers(gzip.decompress(PATH.read_bytes()))


def scores(document: Document, style: Style) -> np.ndarray:
    """Returns each sentence's importance, from 0 to 1. It is 0 outside the body text."""
    score_N = np.zeros(len(document.sentences))
    if ranking := rankers().for_style(style).rank(document, whole=True):
        score_N[ranking.article.numbers] = ranking.score_N
    return score_N
