"""Keeps the search busy: batches on every device, whose finished rows take waiting articles."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search import loop as search
from catjax.decoding.search.loop import Articles, SearchState
from catjax.decoding.search.plan import Finished, Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.interface import Memory, Model, Params
from catjax.text.tokenizers.interface import pad

#: Numbered queries of one shape. More may be added while a search runs.
Queue = collections.deque[tuple[int, Query]]
_Encoder = Callable[[tuple[tuple[int, ...], ...], int], Memory]

_ARTICLE_STEP = 128
_ARTICLE_SHAPES = 8
_ROWS_PER_REFILL = 16
# Beams share most of their past, so this many slots for each are usually enough.
_FIRST_SLOTS = 64


@dataclasses.dataclass(frozen=True, eq=False)
class Replica:
    """The model on one device."""

    module: Model
    params: Params
    traits: TokenProperties

    def on(self, device: jax.Device) -> "Replica":
        return Replica(self.module, *jax.device_put((self.params, self.traits), device))

    def encode(self, articles: Sequence[Sequence[int]], width: int) -> Memory:
        return search.encode(self.module, self.params, *pad(articles, width))


def padded_length(length: int, limit: int) -> int:
    """One of the few article lengths that are compiled."""
    step = max(_ARTICLE_STEP, -(-limit // _ARTICLE_SHAPES))
    return min(limit, -(-length // step) * step)


def refill_size(rows: int) -> int:
    """How many articles are encoded at once. A finished row waits for no more than these."""
    return max(1, rows // _ROWS_PER_REFILL)


def lanes() -> list[jax.Device]:
    """A device for each batch that runs at once. One batch leaves a CPU's cores idle at times."""
    devices = jax.local_devices()
    return devices * 2 if len(devices) == 1 and devices[0].platform == "cpu" else devices


def run(
    replicas: Sequence[Replica], plan: Plan, rows: int, queue: Queue
) -> Iterator[tuple[int, Finished]]:
    """Empties the queue, and yields each query's number and summaries as it finishes."""
    # An article that is asked for again at once, as with other keywords, is encoded once.
    encoders = {replica: functools.lru_cache(1)(replica.encode) for replica in replicas}
    batches = [_Batch(replica, encoders[replica], plan, rows, queue[0][1]) for replica in replicas]
    running: dict[futures.Future[list[tuple[int, Finished]]], _Batch] = {}
    with futures.ThreadPoolExecutor(len(batches)) as threads:
        while True:
            for batch in batches:
                if batch not in running.values() and (work := batch.next_work(queue)):
                    running[threads.submit(work)] = batch
            if not running:
                return
            for done in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                del running[done]
                yield from done.result()


class _Batch:
    def __init__(
        self, replica: Replica, encode: _Encoder, plan: Plan, rows: int, example: Any
    ) -> None:
        #: The number of the query in each busy row.
        self._numbers: dict[int, int] = {}
        model = replica.module, replica.params
        self._search, self._encode = (*model, replica.traits, plan), encode
        self._plan, self._rows, self._device = plan, rows, replica.traits.eos.device
        queries = _stack([example] * rows)
        memory = search.encode.eval_shape(*model, queries.article_S, queries.article_length)
        self._articles = self._zeros(Articles(queries, memory))
        self._slots = 0
        loop = self._larger_loop()
        done = jax.device_put(np.ones(rows, bool), self._device)
        self._loop = loop._replace(beams=loop.beams._replace(done=done))

    def next_work(self, queue: Queue) -> Callable[[], list[tuple[int, Finished]]] | None:
        """Takes queries for the free rows. The work searches until there is room for more."""
        size, groups = refill_size(self._rows), []
        free = [row for row in range(self._rows) if row not in self._numbers]
        while queue and len(free) >= min(size, len(queue)):
            group = {free.pop(): queue.popleft() for _ in range(min(size, len(queue)))}
            self._numbers |= {row: number for row, (number, _) in group.items()}
            groups.append({row: query for row, (_, query) in group.items()})
        wanted = size if queue else len(free) + 1
        return functools.partial(self._work, groups, wanted) if self._numbers else None

    def _work(self, groups: list[dict[int, Query]], wanted: int) -> list[tuple[int, Finished]]:
        for group in groups:
            self._admit(group)
        self._loop = loop = search.beam_search(*self._search, self._articles, self._loop, wanted)
        done_B, finished, visible = jax.device_get(
            (loop.beams.done, loop.beams.finished, loop.visible_BxKxC)
        )
        found = [
            (self._numbers.pop(row), _best(finished, row, self._plan.returned))
            for row in list(self._numbers)
            if done_B[row]
        ]
        if visible.any(1).sum(-1).max() + self._plan.beam > self._slots:
            self._loop = _insert(self._larger_loop(), loop, None)
        return found

    def _admit(self, group: dict[int, Query]) -> None:
        rows = np.resize(list(group), refill_size(self._rows))  # A short group repeats itself.
        queries = _stack([group[row] for row in rows])
        length = padded_length(int(queries.article_length.max()), queries.article_S.shape[1])
        articles = zip(queries.article_S.tolist(), queries.article_length, strict=True)
        new = Articles(queries, self._encode(tuple(tuple(ids[:n]) for ids, n in articles), length))
        # Stale slots are never seen, so the cache needs no clearing.
        loop = search.start(*self._search, new, slots=1)
        self._articles, self._loop = _insert((self._articles, self._loop), (new, loop), rows)
        jax.block_until_ready(self._loop)  # Else all the groups' articles are in memory at once.

    def _larger_loop(self) -> SearchState:
        plan = self._plan
        slots = 3 * self._slots // 2 or _FIRST_SLOTS * plan.beam
        self._slots = min(slots, plan.most_slots)
        return self._zeros(search.start.eval_shape(*self._search, self._articles, self._slots))

    def _zeros(self, shapes: Any) -> Any:
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        return jax.device_put(zeros, self._device, may_alias=False)


def _best(finished: Finished, row: int, count: int) -> Any:
    return jax.tree.map(lambda leaf: np.array(leaf[row, :count]), finished)


def _stack(queries: Sequence[Query]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *queries)


@functools.partial(jax.jit, donate_argnums=0)
def _insert(tree: Any, new: Any, rows: Any) -> Any:
    """Writes the rows of `new` over the start of `rows`, or of all rows if that is None."""

    def insert(leaf: jax.Array, part: jax.Array) -> jax.Array:
        for row, values in [(0, part)] if rows is None else zip(rows, part[:, None], strict=True):
            corner = jnp.zeros(leaf.ndim, jnp.int32).at[0].set(row)
            leaf = jax.lax.dynamic_update_slice(leaf, values, tuple(corner))
        return leaf

    return jax.tree.map(insert, tree, new)
