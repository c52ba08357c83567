"""Lets many threads search in the same running batches, as the requests to a server do.

A thread hands in its queries and waits. Each device's worker takes a few steps of each of its
batches in turn, and between them gives free rows to the queries that have come. Queries share a
batch if they need the same compiled program.
"""

import collections
import contextlib
import dataclasses
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent import futures

import jax

from catjax.decoding.search import footprint, pool
from catjax.decoding.search.plan import Finished, Plan, Query
from catjax.decoding.search.program import Program, lru_cache
from catjax.errors import CatjaxError
from catjax.models.interface import Model

# The steps between two looks at the queue. Each look is a round trip to the host.
_STEPS, _STEPS_ON_ACCELERATORS = 4, 16
_BATCHES = 3  # The most batches that one worker holds at a time.


@dataclasses.dataclass(frozen=True, eq=False)
class _Job:
    program: Program
    query: Query
    #: Is set once nobody waits for the result any more.
    abandoned: threading.Event
    result: futures.Future[Finished] = dataclasses.field(default_factory=futures.Future)


class _Running:
    """A batch, and the job in each of its busy rows."""

    def __init__(self, program: Program, replica: pool.Replica, rows: int) -> None:
        self.rows, self.jobs = rows, dict[int, _Job]()
        self._program, self._replica = program, dataclasses.replace(replica, module=program.module)
        self._batch: pool.Batch | None = None
        self._new, self._numbers = pool.Queue(), itertools.count()

    def add(self, job: _Job) -> None:
        self.jobs[number := next(self._numbers)] = job
        self._new.append((number, job.query))

    def advance(self) -> None:
        """Starts the new jobs, takes a few steps, and ends the jobs that are done or abandoned."""
        replica, on_cpu = self._replica, self._replica.module.config.platform == "cpu"
        self._batch = batch = self._batch or pool.Batch(
            replica, replica.encode, self._program, self.rows, self._new[0][1]
        )
        work = batch.next_work(self._new, _STEPS if on_cpu else _STEPS_ON_ACCELERATORS)
        for number, found in work() if work else ():
            self.jobs.pop(number).result.set_result(found)
        for number in [number for number, job in self.jobs.items() if job.abandoned.is_set()]:
            batch.drop(number)
            self.jobs.pop(number).result.set_exception(futures.CancelledError())


class SharedPool(contextlib.AbstractContextManager["SharedPool"]):
    """Searches for any thread, in batches of `rows` rows and keeps the last `programs` programs.

    `replica` gives the model on a device.
    """

    def __init__(self, replica: Callable[[jax.Device], pool.Replica], rows: int, programs: int):
        self._devices, self._rows, self._keep = pool.batch_devices(), rows, lru_cache(programs)
        self._replicas = list(map(replica, self._devices))
        # The bytes that each worker's batches may take together. All CPU devices share one memory.
        sharing = len(self._devices) if self._devices[0].platform == "cpu" else 1
        self._memory = min(map(footprint.usable, self._devices)) / sharing
        self._sizes = weakref.WeakKeyDictionary[Program, footprint.Footprint]()
        self._waiting: list[_Job] = []
        self._running: list[dict[Program, _Running]] = [{} for _ in self._replicas]
        self._changed, self._is_closed = threading.Condition(), False
        self._caller = threading.local()
        self._workers = [
            threading.Thread(target=self._work, args=own, daemon=True)
            for own in zip(self._replicas, self._running, strict=True)
        ]
        for worker in self._workers:
            worker.start()

    def __exit__(self, *error: object) -> None:
        """Finishes the queries that were handed in, and ends the workers."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    @property
    def busy_rows(self) -> int:
        """The number of articles that are being searched."""
        with self._changed:
            return sum(len(each.jobs) for own in self._running for each in own.values())

    def watch(self, abandoned: threading.Event) -> None:
        """Makes this thread's searches end with `CancelledError` once the event is set."""
        self._caller.abandoned = abandoned

    def run(self, module: Model, plan: Plan, queue: pool.Queue) -> Iterator[tuple[int, Finished]]:
        """Empties the queue as `pool.run` does, beside the queries of other threads."""
        abandoned = getattr(self._caller, "abandoned", None) or threading.Event()
        numbers: dict[futures.Future[Finished], int] = {}
        while queue or numbers:
            new = {n: _Job(self._program(module, plan, q), q, abandoned) for n, q in queue}
            queue.clear()
            numbers |= {job.result: number for number, job in new.items()}
            with self._changed:
                self._waiting += new.values()
                self._changed.notify_all()
            for done in futures.wait(numbers, return_when=futures.FIRST_COMPLETED).done:
                yield numbers.pop(done), done.result()

    def _program(self, module: Model, plan: Plan, query: Query) -> Program:
        program = Program.of(module, plan, query)
        if program not in self._sizes:
            self._sizes[program] = footprint.Footprint(self._replicas[0], program, query)
        if (size := self._sizes[program].of(1)) > self._memory:
            raise CatjaxError(
                f"that search may need {footprint.format_bytes(size)} of memory, and a batch has "
                f"{footprint.format_bytes(self._memory)}. Lower beam or max_length"
            )
        self._keep(program)
        return program

    def _work(self, replica: pool.Replica, running: dict[Program, _Running]) -> None:
        while True:
            with self._changed:
                self._take(replica, running)
                if not running:
                    if self._is_closed:
                        return
                    each = None  # An idle worker must not keep its last program alive.
                    self._changed.wait()
            for each in running.values():
                try:
                    each.advance()
                except Exception as error:  # It belongs to the threads that wait, and not to this.
                    while each.jobs:
                        each.jobs.popitem()[1].result.set_exception(error)

    def _take(self, replica: pool.Replica, running: dict[Program, _Running]) -> None:
        """Gives the worker's free rows to waiting jobs, the oldest first."""
        for program in [program for program, each in running.items() if not each.jobs]:
            del running[program]
        counts = collections.Counter(job.program for job in self._waiting)
        for job in list(self._waiting):
            program = job.program
            if job.abandoned.is_set():
                self._waiting.remove(job)
                job.result.set_exception(futures.CancelledError())
                continue
            if program not in running:
                # On a CPU an idle row costs as much as a busy one, so a lone job gets one row.
                is_alone = counts[program] == 1 and replica.module.config.platform == "cpu"
                rows = 1 if is_alone else self._rows
                while self._sizes[program].of(rows) > self._memory:
                    rows //= 2
                taken = sum(self._sizes[other].of(each.rows) for other, each in running.items())
                if len(running) == _BATCHES or taken + self._sizes[program].of(rows) > self._memory:
                    return  # Later jobs wait too, so that a batch empties and makes room.
                running[program] = _Running(program, replica, rows)
            if len(running[program].jobs) < running[program].rows:
                self._waiting.remove(job)
                running[program].add(job)
