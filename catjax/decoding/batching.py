"""Runs many articles' pipelines in one thread, and batches their calls to a model.

The pipeline is written for one article, as a coroutine. It awaits a `Call` wherever it needs the
beam search or the checker. `run` advances a window of such coroutines until all are waiting, and
then executes the calls to each function together. No event loop is involved, so this also works in
a notebook.
"""

import collections
import dataclasses
import functools
import types
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
Task = Coroutine[Any, Any, T]
#: Removes calls from a queue, and yields each with its result, in any order. More calls may join
#: the queue meanwhile. Functions that compare equal share a queue.
BatchFunction = Callable[[collections.deque["Call"]], Iterator[tuple["Call", Any]]]


@dataclasses.dataclass(frozen=True, eq=False)
class Call:
    """An awaitable call of a batch function on one item."""

    function: BatchFunction
    item: Any

    def __await__(self) -> Generator[Any, Any, Any]:
        return (yield self)


@types.coroutine
def gather(tasks: Iterable[Task[T]]) -> Generator[Any, Any, list[T]]:
    """Runs the tasks concurrently, and returns their results in order."""
    return (yield started) if (started := list(tasks)) else []


def take_all(queue: collections.deque[Call]) -> list[Call]:
    """Empties a queue, and returns its calls."""
    return [queue.popleft() for _ in range(len(queue))]


def run(tasks: Iterable[Task[T]], window: int) -> Iterator[T]:
    """Yields the tasks' results in order, each as early as possible, with `window` in progress."""
    runner, results = _Runner(), collections.deque[list[T]]()

    def finished() -> Iterator[T]:
        while results and results[0]:
            yield results.popleft()[0]

    for task in tasks:
        results.append([])
        runner.advance(task, results[-1].append, None)
        yield from finished()
        if len(results) == window:
            for _ in runner.execute():
                yield from finished()
    for _ in runner.execute():
        yield from finished()


class _Runner:
    """The calls that tasks are waiting for, by function."""

    def __init__(self) -> None:
        self._queues = collections.defaultdict[BatchFunction, collections.deque[Call]](
            collections.deque
        )
        self._callbacks: dict[Call, Callable[[Any], None]] = {}

    def advance(self, task: Task[T], on_result: Callable[[T], None], value: Any) -> None:
        """Resumes a task with `value`, and runs it until it waits again or returns."""
        try:
            awaited = task.send(value)
        except StopIteration as stop:
            return on_result(stop.value)
        resume = functools.partial(self.advance, task, on_result)
        if isinstance(awaited, Call):
            self._callbacks[awaited] = resume
            return self._queues[awaited.function].append(awaited)
        results: dict[int, Any] = {}

        def collect(index: int, result: Any) -> None:
            results[index] = result
            if len(results) == len(awaited):
                resume([results[i] for i in range(len(awaited))])

        for index, subtask in enumerate(awaited):
            self.advance(subtask, functools.partial(collect, index), None)
        return None

    def execute(self) -> Iterator[None]:
        """Executes calls until no task is waiting, and yields after each."""
        while self._queues:
            function, queue = next(iter(self._queues.items()))
            for call, result in function(queue):
                self._callbacks.pop(call)(result)
                yield
            if not queue:
                del self._queues[function]
