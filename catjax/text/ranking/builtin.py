"""The sentence rankers that ship with catjax. Their model card is in `assets/ranker`."""

import functools
import gzip
import pathlib

from catjax.config import Style
from catjax.text.document import Document
from catjax.text.ranking.order import Ranking
from catjax.text.ranking.stored import FILE, SentenceRankers

PATH = pathlib.Path(__file__).parents[2] / "assets" / "ranker" / f"{FILE}.gz"


@functools.cache
def rankers() -> SentenceRankers:
    """Returns the built-in ranker of each style."""
    return SentenceRankers(gzip.decompress(PATH.read_bytes()))


def rank(document: Document, style: Style) -> Ranking | None:
    """Ranks all of a document's sentences, once for both selection and repair."""
    if style not in document.rankings:
        document.rankings[style] = rankers().for_style(style).rank(document, whole=True)
    return document.rankings[style]
