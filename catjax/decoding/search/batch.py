"""One running batch of the search, with continuous batching.

Each row holds one article. A row is refilled as soon as its article finishes, so short summaries
do not wait for long ones. The key/value cache grows and shrinks with the slots that are in use.
"""

import collections
import dataclasses
import functools
import threading
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search.loop import Articles, SearchState, can_draft
from catjax.decoding.search.plan import Finished, Query
from catjax.decoding.search.program import Program
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import count_params
from catjax.models.devices import release_host_memory
from catjax.models.interface import Memory, Model, Params
from catjax.models.load_cache import NO_CACHE, LoadCache
from catjax.text.tokenizers.interface import pad

_ARTICLE_STEP = 128  # Articles are padded to a multiple of this, or of a larger step.
_ARTICLE_SHAPES = 8  # The most padded lengths that the encoder is compiled for.
# A refill encodes one article for every this many rows of the batch. Each refill is a round trip
# to the host. That is cheap compared with a step on a CPU, where an idle row costs as much as a
# busy one. On an accelerator the round trip costs more than the idle rows.
_ROWS_PER_REFILL, _ROWS_PER_REFILL_ON_ACCELERATORS = 16, 4
# The cache starts with this many slots per beam. Beams share most tokens, so it is usually enough.
_FIRST_SLOTS = 64
#: From this many parameters on, a step on a CPU takes long enough to pay for more compilation.
LARGE_MODEL = 30_000_000
_SHRINK = 4  # On a CPU, a large model's last batch shrinks by this factor.
# From this many parameters on, each refill on a CPU returns freed memory to the system.
_RELEASES_FROM = 100_000_000


@dataclasses.dataclass(frozen=True, eq=False)
class Replica:
    """A model with a copy of its parameters and token properties on one device."""

    module: Model
    params: Params
    properties: TokenProperties
    cache: LoadCache = NO_CACHE

    @functools.cached_property
    def is_large(self) -> bool:
        """Whether a step on a CPU takes much longer than a round trip to the host."""
        return count_params(self.params) >= LARGE_MODEL

    def on(self, device: jax.Device) -> "Replica":
        """Returns a replica whose arrays are on `device`."""
        params, properties = jax.device_put((self.params, self.properties), device)
        return Replica(self.module, params, properties, self.cache)

    def encode(self, encoder: Any, articles: Sequence[Sequence[int]], width: int) -> Memory:
        """Pads the articles' token ids to `width`, and runs a program's encoder on them."""
        return encoder(self.params, *pad(articles, width))


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """A submitted query and the future for its result."""

    query: Query
    number: int  # Jobs are numbered in order of arrival.
    cancelled: threading.Event = dataclasses.field(default_factory=threading.Event)
    future: futures.Future[Finished] = dataclasses.field(default_factory=futures.Future)


def padded_length(length: int, limit: int) -> int:
    """Rounds a length up to one of a few values, at most `limit`, so few shapes are compiled."""
    step = max(_ARTICLE_STEP, -(-limit // _ARTICLE_SHAPES))
    return min(limit, -(-length // step) * step)


def encoded_length(query: Any) -> int:
    """Returns the length to which the encoder's input is padded, for a query or a stack of them."""
    return padded_length(int(np.max(query.article_length)), query.article_S.shape[-1])


def refill_size(rows: int, model: Model) -> int:
    """Returns how many articles are encoded together to refill a batch of `rows` rows."""
    on_cpu = model.config.platform == "cpu"
    return max(1, rows // (_ROWS_PER_REFILL if on_cpu else _ROWS_PER_REFILL_ON_ACCELERATORS))


class Batch:
    """The rows that one replica searches together. An idle row is marked as done.

    Only `advance` and `shrink` use the device. `encode` is `replica.encode` or a cached form of it.
    """

    _articles: Articles
    _state: SearchState

    def __init__(
        self, replica: Replica, encode: Callable[..., Memory], program: Program, rows: int
    ) -> None:
        self.program, self.rows = program, rows
        #: The job in each busy row.
        self.jobs: dict[int, Job] = {}
        self._model, self._encode = (replica.params, replica.properties), encode
        self._device = replica.properties.eos.device
        self._parameters_on_cpu = count_params(replica.params) if program.on_cpu else 0
        #: The rows whose jobs have not started, in groups that are encoded together.
        self._new: list[list[int]] = []
        #: The sizes that the cache has grown through. The last is its current number of slots.
        self._sizes: list[int] = []
        #: No slot from this index on is in use.
        self._slots_end = 0
        #: The most slots that any row uses.
        self._slots_used = 0

    def refill(self, queue: collections.deque[Job]) -> None:
        """Moves jobs from the front of the queue to idle rows, a whole group at a time."""
        free = [row for row in range(self.rows) if row not in self.jobs]
        while queue and len(free) >= (size := min(self._refill_size, len(queue))):
            self._new.append([free.pop() for _ in range(size)])
            self.jobs |= {row: queue.popleft() for row in self._new[-1]}

    def shrink(self) -> None:
        """Drops most idle rows, if they cost as much as busy ones and few rows are still busy."""
        rows = self.rows // _SHRINK
        if self._parameters_on_cpu >= LARGE_MODEL and len(self.jobs) <= rows and not self._new:
            kept = sorted(range(self.rows), key=lambda row: row not in self.jobs)[:rows]
            arrays = self._articles, self._state
            self._articles, self._state = self.program.take(arrays, np.array(kept))
            self.jobs = {kept.index(row): job for row, job in self.jobs.items()}
            self.rows = rows

    def advance(self, more_waiting: bool, max_steps: int) -> dict[Job, Finished | None]:
        """Starts the new jobs, runs the search, and returns the jobs that have left their rows.

        The search stops after `max_steps` steps, or when there is room for another refill. If no
        more jobs are waiting, it stops when that many more rows are done. A cancelled job has no
        result.
        """
        plan, size, idle = self.program.plan, self._refill_size, self.rows - len(self.jobs)
        min_done = size if more_waiting and idle < size else min(idle + size, self.rows)
        self._start_new()
        # If a row lacks the slots for a step, grow the cache by half.
        while self._slots_used + self._new_slots > (slots := self._sizes[-1]):
            self._resize([*self._sizes, min(3 * slots // 2, plan.max_slots)])
        inputs = *self._model, self._articles, self._state, min_done, max_steps
        self._state = state = self.program.search(*inputs, draft=self._draft)
        # This is the only point at which the host waits for the search.
        done_B, finished, visible_BxKxC = jax.device_get(
            (state.beams.done, state.beams.finished, state.visible_BxKxC)
        )
        ended: dict[int, Finished | None] = {}
        for row, job in self.jobs.items():
            if done_B[row]:
                ended[row] = _best(finished, row, plan.n_returned)
            elif job.cancelled.is_set():
                ended[row], self._state = None, self.program.stop(self._state, row)
        used_BxC = visible_BxKxC.any(1)
        self._slots_end = 1 + np.nonzero(used_BxC)[1].max(initial=0)
        self._slots_used = used_BxC.sum(-1).max()
        return {self.jobs.pop(row): result for row, result in ended.items()}

    @property
    def _refill_size(self) -> int:
        return refill_size(self.rows, self.program.module)

    @property
    def _draft(self) -> int:
        """The number of tokens that each beam drafts."""
        return self.program.plan.draft if can_draft(self._state) else 0

    @property
    def _new_slots(self) -> int:
        """The free slots that a step needs in each row."""
        return self.program.plan.beam * (1 + self._draft)

    def _start_new(self) -> None:
        groups, self._new = self._new, []
        if not self._sizes:
            self._allocate(self.jobs[groups[0][0]].query)
        elif groups and self._sizes[1:] and self._slots_end + self._new_slots <= self._sizes[-2]:
            self._resize(self._sizes[:-1])  # The article that needed the larger cache has left.
        for number, group in enumerate(groups):
            if number:  # Otherwise the encoded articles of all groups would be in memory at once.
                jax.block_until_ready(self._state)
            self._release_memory()
            self._start(np.resize(group, self._refill_size))  # A short group repeats itself.

    def _allocate(self, example: Query) -> None:
        """Creates the batch's arrays, with every row idle."""
        self._release_memory()
        plan, queries = self.program.plan, _stack([example] * self.rows)
        inputs = self._model[0], queries.article_S, queries.article_length
        self._articles = self._zeros(Articles(queries, self.program.encode.eval_shape(*inputs)))
        self._sizes = [min(_FIRST_SLOTS * plan.beam, plan.max_slots)]
        state = self._zeros(self._state_shapes())
        done = jax.device_put(np.ones(self.rows, bool), self._device)
        self._state = state._replace(beams=state.beams._replace(done=done))

    def _start(self, rows: np.ndarray) -> None:
        """Encodes the articles of these rows together, and resets the rows' search state."""
        program, queries = self.program, _stack([self.jobs[row].query for row in rows])
        padded = zip(queries.article_S.tolist(), queries.article_length, strict=True)
        articles = tuple(tuple(ids[:n]) for ids, n in padded)
        new = Articles(queries, self._encode(program.encode, articles, encoded_length(queries)))
        # An idle row's masks are empty, which hides what the last article left in the cache.
        state = program.start(*self._model, new, slots=1)
        arrays = self._articles, self._state
        self._articles, self._state = program.insert(arrays, (new, state), rows)

    def _resize(self, sizes: list[int]) -> None:
        """Gives the cache the last of these sizes."""
        self._sizes = sizes
        shapes = tuple(leaf.shape for leaf in jax.tree.leaves(self._state_shapes()))
        self._state = self.program.resize(self._state, shapes)

    def _release_memory(self) -> None:
        if self._parameters_on_cpu >= _RELEASES_FROM:
            release_host_memory()

    def _state_shapes(self) -> SearchState:
        return self.program.start.eval_shape(*self._model, self._articles, slots=self._sizes[-1])

    def _zeros(self, shapes: Any) -> Any:
        if not self.program.on_cpu:  # Create them on the device, since a cache is slow to transfer.
            return jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype, device=self._device), shapes)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        return jax.device_put(zeros, self._device, may_alias=False)


def _best(finished: Finished, row: int, count: int) -> Any:
    return jax.tree.map(lambda leaf: np.array(leaf[row, :count]), finished)


def _stack(queries: Sequence[Query]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *queries)
