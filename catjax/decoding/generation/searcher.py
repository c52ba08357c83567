"""Pads the queries that can share a compiled search alike, and submits them to the scheduler."""

import collections
import contextlib
import dataclasses
import functools
import logging
from collections.abc import Iterator
from concurrent import futures
from typing import NamedTuple

import numpy as np

from catjax.decoding.batching import Call, take_all
from catjax.decoding.search import footprint
from catjax.decoding.search.batch import Replica, padded_length
from catjax.decoding.search.plan import Finished, Plan
from catjax.decoding.search.scheduler import Scheduler
from catjax.models.interface import Model

log = logging.getLogger(__name__)


class Widths(NamedTuple):
    """The padded sizes of a query's article, keyword table and ban table."""

    article: int
    keywords: int
    bans: int


class Searcher:
    """A model's copies on the devices, and the scheduler of a server if there is one."""

    def __init__(self, model: Replica, context_window: int) -> None:
        self._replica, self._window = functools.cache(model.on), context_window
        self._shared: Scheduler | None = None
        #: The plans whose batch size was lowered and reported.
        self._notified: set[Plan] = set()

    @contextlib.contextmanager
    def shared(self, rows: int, programs: int) -> Iterator[Scheduler]:
        """Uses one online scheduler meanwhile, so that many threads can summarize at once."""
        with Scheduler(self._replica, rows, programs) as self._shared:
            try:
                yield self._shared
            finally:
                self._shared = None

    def scheduler(self, batch_size: int) -> contextlib.AbstractContextManager[Scheduler]:
        """Returns the server's scheduler, or else a new one for a single set of queries."""
        if self._shared:
            return contextlib.nullcontext(self._shared)
        return Scheduler(self._replica, batch_size, notify=self._notify_once)

    def article_width(self, length: int) -> int:
        """Returns an article's padded length. A server pads all alike, so any two can share."""
        return padded_length(self._window if self._shared else length, self._window)

    def _notify_once(self, plan: Plan, message: str) -> None:
        if plan not in self._notified:
            self._notified.add(plan)
            log.warning("%s", message)


@dataclasses.dataclass(frozen=True)
class SearchBatch:
    """The batch function of one compiled search. A call's item is a `BeamGeneration`."""

    searcher: Searcher
    module: Model
    plan: Plan
    batch_size: int
    #: Whether the queries have bans, lengths and splice costs, which is compiled in too.
    tables: tuple[bool, bool, bool]

    def __call__(self, queue: collections.deque[Call]) -> Iterator[tuple[Call, Finished]]:
        widths = Widths(*np.max([call.item.widths for call in queue], axis=0).tolist())
        pending: dict[futures.Future[Finished], Call] = {}
        too_wide, is_retry = [], False
        with footprint.explain_out_of_memory(), self.searcher.scheduler(self.batch_size) as pool:
            while queue or pending:
                for call in take_all(queue):
                    if np.greater(call.item.widths, widths).any():
                        too_wide.append(call)
                    else:
                        query = call.item.query(widths)
                        pending[pool.submit(self.module, self.plan, query, first=is_retry)] = call
                is_retry = True
                for future in pool.wait(pending) if pending else ():
                    yield pending.pop(future), future.result()
        queue.extend(too_wide)
