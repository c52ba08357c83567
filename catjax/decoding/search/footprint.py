"""The most memory that a search can take, worked out from shapes, and the batch that fits."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from catjax.decoding.search import free_memory, pool
from catjax.decoding.search import loop as search
from catjax.decoding.search.plan import Plan, Query
from catjax.errors import CatjaxError

_FLOAT = 4  # Bytes. Logits and attention scores are float32 in any precision.
# XLA holds this many arrays the size of the logits at once, or of one layer's attention scores.
_LOGITS, _SCORES = 4, 2
_KEYWORD_TABLES = 4  # The reward's square tables.
_SHARE = 0.9  # Of the free memory. The rest is for the compiler and the texts.


class Footprint:
    """Of one batch whose queries have the shapes of `example`."""

    def __init__(self, model: pool.Replica, plan: Plan, example: Query) -> None:
        self.plan, network = plan, (model.module, model.params)
        query = jax.tree.map(lambda leaf: np.asarray(leaf)[None], example)
        memory = search.encode.eval_shape(*network, query.article_S, query.article_length)
        article = search.Articles(query, memory)
        loop = search.start.eval_shape(*network, model.traits, plan, article, plan.most_slots)
        length, keyword_slots = query.article_S.size, query.keywords.token.size
        encoder_scores, decoder_scores = model.module.attention_sizes(length, plan.most_slots)
        each_beam = _LOGITS * len(model.traits.eos) + _SCORES * decoder_scores
        step = _FLOAT * (plan.beam * each_beam + _KEYWORD_TABLES * keyword_slots**2)
        # While the cache grows, the old one is held too.
        self._row = _bytes(article) + _bytes(loop) + max(step, _bytes(loop))
        # New articles are encoded beside the batch, and the last ones are kept for reuse.
        self._new_article = 3 * _bytes(article) + _SCORES * _FLOAT * encoder_scores

    def of(self, rows: int) -> int:
        return rows * self._row + pool.refill_size(rows) * self._new_article


def fit(size: Footprint, rows: int, lanes: Sequence[jax.Device]) -> tuple[int, int]:
    """The rows of a batch, at most `rows`, and how many of the first `lanes` have room for one.

    Rows are halved, so that small changes in the free memory compile nothing new.
    """
    # All CPU devices share the machine's memory.
    homes = [lanes[0] if device.platform == "cpu" else device for device in lanes]
    free = {device: _SHARE * max(0, free_memory.on(device)) for device in set(homes)}
    count = len(lanes)
    while any(n * size.of(rows) > free[d] for d, n in collections.Counter(homes[:count]).items()):
        if rows > 1:
            rows //= 2
        elif count > 1:
            count -= 1
        else:
            raise CatjaxError(
                f"searching one article with a beam of {size.plan.beam} may need "
                f"{in_words(size.of(1))} of memory, and {in_words(free[homes[0]])} is free. "
                "Lower --beam or --max-length"
            )
    return rows, count


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Another program may take memory that was free when the batch was chosen."""
    try:
        yield
    except (MemoryError, jax.errors.JaxRuntimeError, ValueError) as error:
        text = str(error).lower()
        exhausted = text.startswith("resource_exhausted") or "out of memory" in text
        if isinstance(error, CatjaxError) or not (exhausted or isinstance(error, MemoryError)):
            raise
        raise CatjaxError(
            "the search ran out of memory. Lower --batch-size, --beam or --max-length"
        ) from None


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _bytes(shapes: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
