"""Assigns queries to running batches, for a file and for a server alike.

Each worker runs one batch at a time on its device, in a background thread. Queries share a batch
if they need the same compiled program. Callers `submit` queries and then `wait` for results.
"""

import collections
import contextlib
import functools
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent import futures

import jax

from catjax.decoding.search import footprint
from catjax.decoding.search.batch import Batch, Job, Replica, encoded_length, refill_size
from catjax.decoding.search.plan import NO_LIMIT, Finished, Plan, Query
from catjax.decoding.search.program import Program, lru_cache
from catjax.io import turns
from catjax.models.interface import Model

# Online, a worker checks the queue when a row finishes, or after this many steps. Each check is a
# round trip to the host, which is worth making often only where a step is slow.
_STEPS_OF_LARGE_MODELS, _STEPS_OF_SMALL_MODELS, _STEPS_ON_ACCELERATORS = 4, 64, 16
_CPU_WORKERS = 2
_ONLINE_BATCHES = 3  # How many batches an online worker alternates between.
_keep_offline_program = lru_cache(128)


def worker_devices() -> list[jax.Device]:
    """Returns each worker's device. A single CPU gets two, since one leaves cores idle."""
    devices = jax.local_devices()
    return devices * _CPU_WORKERS if len(devices) == 1 and devices[0].platform == "cpu" else devices


class Scheduler(contextlib.AbstractContextManager["Scheduler"]):
    """Runs searches in batches of at most `rows` rows, or fewer if memory is short.

    An offline scheduler maximizes throughput for one set of queries, such as a part of a file. It
    sizes each program's batches for the queries submitted before the next `wait`. An online one
    serves many threads with low latency, and alternates between programs every few steps.

    Args:
        replica: Returns the model on a device. It should cache its results.
        programs: Makes the scheduler online, and is how many compiled programs it keeps.
        notify: Is called with a program's plan and a message when its batch size is lowered.
    """

    def __init__(
        self,
        replica: Callable[[jax.Device], Replica],
        rows: int,
        programs: int | None = None,
        notify: Callable[[Plan, str], object] = lambda plan, message: None,
        devices: Sequence[jax.Device] = (),
    ) -> None:
        self.online = programs is not None
        self._keep = _keep_offline_program if programs is None else lru_cache(programs)
        self._replica, self._rows, self._notify = replica, rows, notify
        self._devices = list(devices) or worker_devices()
        # An article that is searched twice in a row, say with other keywords, is encoded once.
        self._encoder = functools.cache(lambda d: functools.lru_cache(1)(replica(d).encode))
        self._usable = functools.cache(footprint.usable)  # Measured before any batch is allocated.
        self._footprints = weakref.WeakKeyDictionary[Program, footprint.Footprint]()
        self._sizes = weakref.WeakKeyDictionary[Program, tuple[int, int]]()
        self._waiting = collections.defaultdict[Program, collections.deque[Job]](collections.deque)
        self._batches: list[dict[Program, Batch]] = [{} for _ in self._devices]  # By worker.
        self._idle = set(range(len(self._devices)))
        #: When each worker last began or ended its steps, or got work after having none.
        self._progressed = [time.monotonic()] * len(self._devices)
        self._ended = weakref.WeakSet[futures.Future[Finished]]()
        self._numbers, self._caller = itertools.count(), threading.local()
        self._changed = threading.Condition()
        self._threads = futures.ThreadPoolExecutor(len(self._devices), "catjax-search")

    def __exit__(self, *error: object) -> None:
        """Waits for the steps in progress, and stops the threads."""
        self._threads.shutdown()

    # These three take no lock, so that a server can report on a scheduler that is stuck.
    @property
    def busy_rows(self) -> int:
        """The number of articles that are being searched."""
        return sum(len(batch.jobs) for own in self._batches for batch in list(own.values()))

    @property
    def waiting(self) -> int:
        """The number of queries that wait for a row."""
        return sum(map(len, list(self._waiting.values())))

    @property
    def stalled_seconds(self) -> float:
        """How long the slowest worker has been in its steps, or queries have had no worker."""
        if running := [
            at for worker, at in enumerate(self._progressed) if worker not in self._idle
        ]:
            return time.monotonic() - min(running)
        return time.monotonic() - max(self._progressed) if self.waiting or self.busy_rows else 0.0

    def cancel_on(self, event: threading.Event) -> None:
        """Makes the calling thread's queries fail with `CancelledError` once the event is set."""
        self._caller.cancelled = event

    def submit(
        self, module: Model, plan: Plan, query: Query, first: bool = False
    ) -> futures.Future[Finished]:
        """Queues a query, at the front if `first`. It starts only once some thread calls `wait`.

        Raises `CatjaxError` if the query does not fit in memory even on its own.
        """
        replica = self._replica(self._devices[0])
        program = Program.of(module, plan, query, replica.cache)
        if program not in self._footprints:
            size = footprint.Footprint(replica, program, query)
            footprint.fit(size, 1, self._devices[:1], self._usable)
            self._footprints[program] = size
        self._keep(program)
        job = Job(query, next(self._numbers), getattr(self._caller, "cancelled", threading.Event()))
        job.future.set_running_or_notify_cancel()  # Only the event can cancel it.
        with self._changed:
            if self.online and not self.stalled_seconds:
                self._progressed = [time.monotonic()] * len(self._devices)
            queue = self._waiting[program]
            queue.insert(0 if first else len(queue), job)
        return job.future

    def wait(self, pending: Container[futures.Future[Finished]]) -> list[futures.Future[Finished]]:
        """Runs the search until at least one of the futures is done, and returns those that are."""

        def done() -> list[futures.Future[Finished]]:
            return [future for future in self._ended if future in pending]

        with turns.waiting(), self._changed:
            while True:
                self._dispatch()
                if not done():
                    self._changed.wait()
                if found := done():  # Return before refilling, so that a retry can take the row.
                    return found

    def _dispatch(self) -> None:
        """Refills the batches of each idle worker, and starts the one whose turn is next."""
        if self.online:
            self._close_empty_batches()
            for queue in self._waiting.values():
                for job in [job for job in queue if job.cancelled.is_set()]:
                    queue.remove(job)
                    self._end({job: None})
        for worker in sorted(self._idle):
            own = self._batches[worker]
            for program in self._next_programs(own):
                if program not in own and not self._open(worker, program):
                    break  # Later jobs wait too, so that a batch empties and makes room.
                own[program].refill(self._waiting[program])
            if batch := next((batch for batch in own.values() if batch.jobs), None):
                own[batch.program] = own.pop(batch.program)  # Its next turn is last.
                more_waiting = bool(self._waiting.get(batch.program))
                self._threads.submit(self._advance, worker, batch, more_waiting)
                self._progressed[worker] = time.monotonic()
                self._idle.remove(worker)

    def _next_programs(self, own: Container[Program]) -> list[Program]:
        """Returns the programs with waiting jobs, oldest first. Offline, a worker's own leads."""
        for program in [program for program, queue in self._waiting.items() if not queue]:
            del self._waiting[program]
        programs = sorted(self._waiting, key=lambda program: self._waiting[program][0].number)
        return programs if self.online else sorted(programs, key=lambda p: p not in own)

    def _open(self, worker: int, program: Program) -> bool:
        """Gives the worker a batch for the program, and returns False if there is no room yet."""
        self._close_empty_batches(keep=program)
        if self.online or not any(program in own for own in self._batches):
            self._sizes[program] = self._choose_size(program)
        (rows, workers), owners = self._sizes[program], footprint.memory_owners(self._devices)
        needed = self._footprints[program].of(rows) + sum(
            self._footprints[other].of(batch.rows)
            for own, owner in zip(self._batches, owners, strict=True)
            for other, batch in own.items()
            if owner == owners[worker]
        )
        is_full = len(self._batches[worker]) == (_ONLINE_BATCHES if self.online else 1)
        if worker >= workers or is_full or needed > self._usable(owners[worker]):
            return False
        device = self._devices[worker]
        batch = Batch(self._replica(device), self._encoder(device), program, rows)
        self._batches[worker][program] = batch
        return True

    def _choose_size(self, program: Program) -> tuple[int, int]:
        """Returns the rows of the program's batches, and how many workers run one."""
        queue, size = self._waiting[program], self._footprints[program]
        if self.online:  # On a CPU an idle row costs as much as a busy one.
            wanted, devices = 1 if len(queue) == 1 and program.on_cpu else self._rows, self._devices
            # A small model's requests spend as long in Python as in the search, and need a core.
            if not self._replica(devices[0]).is_large and (os.cpu_count() or 1) <= _CPU_WORKERS:
                devices = list(dict.fromkeys(devices))
        else:
            wanted = min(self._rows, 1 << (len(queue) - 1).bit_length())
            devices = self._devices[: -(-len(queue) // wanted)]
        for device in devices:  # Copy the weights first, so that they do not count as free memory.
            self._replica(device)
        rows, workers = footprint.fit(size, wanted, devices, self._usable)
        if (rows, workers) != (wanted, len(devices)):
            self._notify(
                program.plan,
                f"a batch of {wanted} with a beam of {program.plan.beam} may need "
                f"{footprint.format_bytes(len(devices) * size.of(wanted))} of memory, which is not "
                f"free; searching {rows * workers} at a time",
            )
        # Articles that are encoded together are padded alike, so sort them by length.
        if not self.online and refill_size(rows, program.module) > 1:
            jobs = sorted(queue, key=lambda job: encoded_length(job.query))
            self._waiting[program] = collections.deque(jobs)
        return rows, workers

    def _close_empty_batches(self, keep: Program | None = None) -> None:
        for own in self._batches:
            for program in [p for p, batch in own.items() if not batch.jobs and p is not keep]:
                del own[program]

    def _advance(self, worker: int, batch: Batch, more_waiting: bool) -> None:
        """Runs in a worker's thread, and passes any error on to the batch's futures."""
        steps = _STEPS_ON_ACCELERATORS
        if batch.program.on_cpu:
            is_large = self._replica(self._devices[worker]).is_large
            steps = _STEPS_OF_LARGE_MODELS if is_large else _STEPS_OF_SMALL_MODELS
        results: Mapping[Job, Finished | Exception | None]
        try:
            if not (self.online or more_waiting):
                batch.shrink()
            results = batch.advance(more_waiting, steps if self.online else NO_LIMIT)
        except Exception as error:
            results = dict.fromkeys(batch.jobs.values(), error)
            with self._changed:
                del self._batches[worker][batch.program]
        with self._changed:
            self._progressed[worker] = time.monotonic()
            self._idle.add(worker)
            self._end(results)
            self._changed.notify()
            if self.online:  # Offline, the caller may resubmit a query before the next refill.
                self._dispatch()

    def _end(self, results: Mapping[Job, Finished | Exception | None]) -> None:
        for job, result in results.items():
            if isinstance(result, Finished):
                job.future.set_result(result)
            else:
                job.future.set_exception(result or futures.CancelledError())
            self._ended.add(job.future)
            self._changed.notify_all()
