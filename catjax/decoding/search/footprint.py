"""Estimates a search's peak memory from its shapes, and picks a batch size that fits."""

import collections
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from catjax.decoding.search import free_memory
from catjax.decoding.search.batch import Replica, refill_size
from catjax.decoding.search.loop import Articles
from catjax.decoding.search.plan import Query
from catjax.decoding.search.program import Program
from catjax.errors import CatjaxError

_FLOAT = 4  # Bytes. Logits and attention scores are float32 in any precision.
# How many arrays XLA holds at once that are as large as the logits, and as one layer's attention
# scores.
_LOGITS, _SCORES = 4, 2
_KEYWORD_TABLES = 4  # How many N x N arrays the keyword reward needs, for N table positions.
_USABLE = 0.9  # The search's share of the free memory. The rest is for the compiler and the texts.


class Footprint:
    """The peak memory of one batch whose queries have the shapes of `example`."""

    def __init__(self, model: Replica, program: Program, example: Query) -> None:
        self.plan = plan = program.plan
        self._module = program.module
        query = jax.tree.map(lambda leaf: np.asarray(leaf)[None], example)
        memory = program.encode.eval_shape(model.params, query.article_S, query.article_length)
        article = Articles(query, memory)
        state = program.start.eval_shape(
            model.params, model.properties, article, slots=plan.max_slots
        )
        length, keyword_positions = query.article_S.size, query.keywords.token.size
        encoder_scores, decoder_scores = program.module.attention_sizes(length, plan.max_slots)
        each_beam = _LOGITS * len(model.properties.eos) + _SCORES * decoder_scores
        each_beam *= 1 + plan.draft
        step = _FLOAT * (plan.beam * each_beam + _KEYWORD_TABLES * keyword_positions**2)
        # While the cache grows, the old one is held too.
        self._row = _bytes(article) + _bytes(state) + max(step, _bytes(state))
        # New articles are encoded beside the batch, and the last ones are kept for reuse.
        self._new_article = 3 * _bytes(article) + _SCORES * _FLOAT * encoder_scores

    def of(self, rows: int) -> int:
        """Returns the peak in bytes for a batch of `rows` articles."""
        return rows * self._row + refill_size(rows, self._module) * self._new_article


def usable(device: jax.Device) -> float:
    """Returns how many bytes of a device's free memory the searches may take."""
    return _USABLE * max(0, free_memory.on(device))


def memory_owners(devices: Sequence[jax.Device]) -> list[jax.Device]:
    """Returns, for each device, the one whose memory it uses. CPU devices share the first one's."""
    return [devices[0] if device.platform == "cpu" else device for device in devices]


def fit(
    size: Footprint,
    rows: int,
    devices: Sequence[jax.Device],
    usable: Callable[[jax.Device], float] = usable,
) -> tuple[int, int]:
    """Returns the rows of a batch, at most `rows`, and how many batches fit in memory at once.

    `devices` has the device of each batch. The rows are halved until the batches fit, so that a
    small change in the free memory compiles nothing new. At one row, batches are dropped from the
    end of the list. Raises `CatjaxError` if even one article does not fit.
    """
    owners = memory_owners(devices)
    free = {device: usable(device) for device in set(owners)}
    count = len(devices)
    while any(n * size.of(rows) > free[d] for d, n in collections.Counter(owners[:count]).items()):
        if rows > 1:
            rows //= 2
        elif count > 1:
            count -= 1
        else:
            raise CatjaxError(
                f"searching one article with a beam of {size.plan.beam} may need "
                f"{format_bytes(size.of(1))} of memory, and {format_bytes(free[owners[0]])} "
                "is free. Lower --beam or --max-length"
            )
    return rows, count


@contextlib.contextmanager
def explain_out_of_memory() -> Iterator[None]:
    """Turns an out-of-memory error into a `CatjaxError` that names the options to lower.

    It can happen despite `fit`, because another program may take memory that was free.
    """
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


def format_bytes(size: float) -> str:
    """Returns a number of bytes as text, such as "1.5 GB"."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _bytes(shapes: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
