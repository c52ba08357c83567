"""Runs a queue of articles through the search, with a batch going on every device.

A row of a batch holds one article. When it finishes, the row is refilled from the queue, so short
summaries do not wait for long ones. Once the queue is empty, a CPU moves the last articles to a
smaller batch.
"""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search import free_memory
from catjax.decoding.search.loop import Articles, SearchState
from catjax.decoding.search.plan import NO_LIMIT, Finished, Plan, Query
from catjax.decoding.search.program import Program, lru_cache
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import count_params
from catjax.models.interface import Memory, Model, Params
from catjax.text.tokenizers.interface import pad

#: Pairs of a number and a query. All queries have the same shapes, and more may be added while the
#: search runs.
Queue = collections.deque[tuple[int, Query]]
_Encoder = Callable[[Program, tuple[tuple[int, ...], ...], int], Memory]

_ARTICLE_STEP = 128  # Articles are padded to a multiple of this, or of a larger step.
_ARTICLE_SHAPES = 8  # The most padded lengths that the encoder is compiled for.
# A refill encodes one article for every this many rows of the batch. Each refill is a round trip
# to the host. That is cheap beside a CPU's step, where an idle row costs as much as a busy one. On
# an accelerator it is the other way round.
_ROWS_PER_REFILL, _ROWS_PER_REFILL_ON_ACCELERATORS = 16, 4
# The cache starts with this many slots a beam. Beams share most tokens, so it is usually enough.
_FIRST_SLOTS = 64
# On a CPU the last batch shrinks by this factor, if the model has this many parameters. Each size
# is compiled, which a smaller model's cheap steps would not repay.
_SHRINK, _SHRINKS_FROM = 4, 30_000_000
# From this many parameters on, a CPU gives freed memory back to the system with each refill.
_RELEASES_FROM = 100_000_000
_keep = lru_cache(128)


@dataclasses.dataclass(frozen=True, eq=False)
class Replica:
    """A model with a copy of its parameters and token properties on one device."""

    module: Model
    params: Params
    properties: TokenProperties

    def on(self, device: jax.Device) -> "Replica":
        """Returns a replica whose arrays are on `device`."""
        return Replica(self.module, *jax.device_put((self.params, self.properties), device))

    def encode(self, program: Program, articles: Sequence[Sequence[int]], width: int) -> Memory:
        """Pads the articles' token ids to `width`, and runs the encoder on them."""
        return program.encode(self.params, *pad(articles, width))


def padded_length(length: int, limit: int) -> int:
    """Rounds a length up to one of a few values, at most `limit`, so few shapes are compiled."""
    step = max(_ARTICLE_STEP, -(-limit // _ARTICLE_SHAPES))
    return min(limit, -(-length // step) * step)


def refill_size(rows: int, model: Model) -> int:
    """Returns how many articles are encoded together to refill a batch of `rows` rows."""
    on_cpu = model.config.platform == "cpu"
    return max(1, rows // (_ROWS_PER_REFILL if on_cpu else _ROWS_PER_REFILL_ON_ACCELERATORS))


def batch_devices() -> list[jax.Device]:
    """Returns the device of each batch that runs at the same time.

    That is one batch for each local device. A lone CPU device is listed twice, because one batch
    leaves its cores idle at times.
    """
    devices = jax.local_devices()
    return devices * 2 if len(devices) == 1 and devices[0].platform == "cpu" else devices


def run(
    replicas: Sequence[Replica], plan: Plan, rows: int, queue: Queue
) -> Iterator[tuple[int, Finished]]:
    """Empties the queue, and yields each query's number and summaries as soon as it finishes.

    Each of `replicas` runs one batch of `rows` rows, in a thread of its own.
    """
    # An article that comes twice in succession, say with other keywords, is encoded only once.
    encoders = {replica: functools.lru_cache(1)(replica.encode) for replica in replicas}
    _keep(program := Program.of(replicas[0].module, plan, queue[0][1]))
    batches = [
        Batch(replica, encoders[replica], program, rows, queue[0][1]) for replica in replicas
    ]
    running: dict[futures.Future[list[tuple[int, Finished]]], Batch] = {}
    with futures.ThreadPoolExecutor(len(batches)) as threads:
        while True:
            for batch in batches:
                if batch in running.values():
                    continue
                if not queue:
                    batch.shrink()
                if work := batch.next_work(queue):
                    running[threads.submit(work)] = batch
            if not running:
                return
            for done in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                del running[done]
                yield from done.result()


class Batch:
    """The rows that one replica searches together. An idle row is marked as done."""

    def __init__(
        self, replica: Replica, encode: _Encoder, program: Program, rows: int, example: Any
    ) -> None:
        #: The number of the query in each busy row.
        self._numbers: dict[int, int] = {}
        self._program, plan = program, program.plan
        self._search_args, self._encode = (replica.params, replica.properties), encode
        self._plan, self._rows, self._device = plan, rows, replica.properties.eos.device
        on_cpu = replica.module.config.platform == "cpu"
        self._parameters_on_cpu = count_params(replica.params) if on_cpu else 0
        self._release_memory()
        queries = _stack([example] * rows)
        memory = program.encode.eval_shape(
            replica.params, queries.article_S, queries.article_length
        )
        self._articles = self._zeros(Articles(queries, memory))
        #: The sizes that the cache has grown through. The last is its number of slots.
        self._sizes = [min(_FIRST_SLOTS * plan.beam, plan.max_slots)]
        #: How many of the first slots hold all that any beam sees.
        self._reach = 0
        state = self._zeros(self._state_shapes())
        done = jax.device_put(np.ones(rows, bool), self._device)
        self._state = state._replace(beams=state.beams._replace(done=done))

    def drop(self, number: int) -> None:
        """Gives up the query with this number, and makes its row idle."""
        (row,) = (row for row, own in self._numbers.items() if own == number)
        del self._numbers[row]
        self._state = self._program.stop(self._state, row)

    def shrink(self) -> None:
        """Gives up most idle rows, where they cost as much as busy ones and few are still busy."""
        rows = self._rows // _SHRINK
        if self._parameters_on_cpu >= _SHRINKS_FROM and 0 < len(self._numbers) <= rows:
            kept = sorted(range(self._rows), key=lambda row: row not in self._numbers)[:rows]
            self._articles, self._state = self._program.take(
                (self._articles, self._state), np.array(kept)
            )
            self._numbers = {kept.index(row): number for row, number in self._numbers.items()}
            self._rows = rows

    @property
    def _refill_size(self) -> int:
        return refill_size(self._rows, self._program.module)

    def next_work(
        self, queue: Queue, max_steps: int = NO_LIMIT
    ) -> Callable[[], list[tuple[int, Finished]]] | None:
        """Takes queries for the idle rows, and returns a call that runs the search.

        It returns None if no row has an article. The call returns the numbered results as soon as
        there is room for another refill or, if the queue is empty, once as many more rows are done.
        After `max_steps` steps it returns in any case.
        """
        size, groups = self._refill_size, []
        free = [row for row in range(self._rows) if row not in self._numbers]
        while queue and len(free) >= min(size, len(queue)):
            group = {free.pop(): queue.popleft() for _ in range(min(size, len(queue)))}
            self._numbers |= {row: number for row, (number, _) in group.items()}
            groups.append({row: query for row, (_, query) in group.items()})
        min_done = size if queue else min(len(free) + size, self._rows)
        return functools.partial(self._work, groups, min_done, max_steps) if self._numbers else None

    def _work(self, groups: list[dict[int, Query]], *limits: int) -> list[tuple[int, Finished]]:
        # The article that needed a larger cache may have left.
        if groups and len(self._sizes) > 1 and self._reach + self._plan.beam <= self._sizes[-2]:
            self._resize(self._sizes[:-1])
        for number, group in enumerate(groups):
            if number:  # Else the encoded articles of all the groups would be in memory at once.
                jax.block_until_ready(self._state)
            self._release_memory()
            self._admit(group)
        state = self._program.search(*self._search_args, self._articles, self._state, *limits)
        self._state = state
        # This is the one time that the host waits for the device.
        done_B, finished, visible_BxKxC = jax.device_get(
            (state.beams.done, state.beams.finished, state.visible_BxKxC)
        )
        used_BxC = visible_BxKxC.any(1)
        self._reach = 1 + np.nonzero(used_BxC)[1].max(initial=0)
        found = [
            (self._numbers.pop(row), _best(finished, row, self._plan.n_returned))
            for row in list(self._numbers)
            if done_B[row]
        ]
        # If some row lacks the slots for another step, move to a cache half as large again.
        if used_BxC.sum(-1).max() + self._plan.beam > (slots := self._sizes[-1]):
            self._resize([*self._sizes, min(3 * slots // 2, self._plan.max_slots)])
        return found

    def _admit(self, group: dict[int, Query]) -> None:
        """Encodes the queries, which are keyed by row, and starts their search in those rows."""
        rows = np.resize(list(group), self._refill_size)  # A short group repeats itself.
        queries = _stack([group[row] for row in rows])
        length = padded_length(int(queries.article_length.max()), queries.article_S.shape[1])
        articles = zip(queries.article_S.tolist(), queries.article_length, strict=True)
        new = Articles(
            queries,
            self._encode(self._program, tuple(tuple(ids[:n]) for ids, n in articles), length),
        )
        # An idle row's masks are empty, which hides what the last article left in the cache.
        state = self._program.start(*self._search_args, new, slots=1)
        self._articles, self._state = self._program.insert(
            (self._articles, self._state), (new, state), rows
        )

    def _resize(self, sizes: list[int]) -> None:
        """Gives the cache the last of these sizes."""
        self._sizes = sizes
        shapes = tuple(leaf.shape for leaf in jax.tree.leaves(self._state_shapes()))
        self._state = self._program.resize(self._state, shapes)

    def _release_memory(self) -> None:
        if self._parameters_on_cpu >= _RELEASES_FROM:
            free_memory.release()

    def _state_shapes(self) -> SearchState:
        return self._program.start.eval_shape(*self._search_args, self._articles, self._sizes[-1])

    def _zeros(self, shapes: Any) -> Any:
        if self._program.module.config.platform != "cpu":
            # They are made on the device, since a cache is too large to send.
            return jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype, device=self._device), shapes)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        return jax.device_put(zeros, self._device, may_alias=False)


def _best(finished: Finished, row: int, count: int) -> Any:
    return jax.tree.map(lambda leaf: np.array(leaf[row, :count]), finished)


def _stack(queries: Sequence[Query]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *queries)
