"""The scheduler's decisions. A fake batch finishes each job after `min_length` turns."""

import dataclasses
import random
import threading
import types
from concurrent import futures

import jax
import numpy as np
import pytest

from catjax.decoding.search import batch, footprint, scheduler
from catjax.decoding.search.plan import Finished, Plan, Query
from catjax.decoding.search.scheduler import Scheduler
from catjax.models.load_cache import NO_CACHE


@dataclasses.dataclass(frozen=True)
class Module:
    platform: str = "cpu"
    config = property(lambda self: self)


class FakeBatch(batch.Batch):
    def __init__(self, replica, encode, program, rows):
        self.program, self.rows, self.jobs, self._new, self.turns = program, rows, {}, [], {}
        self._parameters_on_cpu = 0
        self.opened.append(self)

    def advance(self, more_waiting, max_steps):
        ended = {}
        for row, job in list(self.jobs.items()):
            self.turns[job] = self.turns.get(job, 0) + 1
            if job.query.min_length < 0:
                raise ValueError("broken")
            if self.turns[job] >= job.query.min_length:
                ended[row] = Finished(job.query.alpha, self.program.plan.beam, 0, 0, 0)
            elif job.cancelled.is_set():
                ended[row] = None
        return {self.jobs.pop(row): result for row, result in ended.items()}


@pytest.fixture
def opened(monkeypatch):
    """Returns the batches in the order in which they were opened."""
    monkeypatch.setattr(FakeBatch, "opened", [], raising=False)
    monkeypatch.setattr(scheduler, "Batch", FakeBatch)
    monkeypatch.setattr(footprint, "usable", lambda device: 20)

    def size(replica, program, query):
        plan = program.plan
        return types.SimpleNamespace(plan=plan, of=lambda rows: rows * plan.beam)

    monkeypatch.setattr(footprint, "Footprint", size)
    return FakeBatch.opened


def make(rows, workers=2, is_large=True, **options):
    replica = types.SimpleNamespace(encode=print, cache=NO_CACHE, is_large=is_large)
    return Scheduler(lambda device: replica, rows, devices=jax.devices()[:1] * workers, **options)


def submit(to, tag=0, turns=1, beam=1, length=1, platform="cpu", first=False):
    query = Query(np.zeros(1024), length, None, turns, tag)
    return to.submit(Module(platform), Plan(0, beam, 9), query, first)


def drain(of, pending):
    pending, done = set(pending), []
    while pending:
        done += of.wait(pending)
        pending -= set(done)
    return done


@pytest.mark.parametrize(("queries", "rows"), [(1, [1]), (3, [4]), (9, [8, 8]), (40, [8, 8])])
def test_offline_batches_are_sized_for_the_queries_and_reused_for_a_retry(opened, queries, rows):
    before = threading.active_count()
    with make(8) as offline:
        drain(offline, [submit(offline) for _ in range(queries)])
        drain(offline, [submit(offline, first=True)])
    assert [each.rows for each in opened] == rows
    assert threading.active_count() == before


def test_a_retry_goes_ahead_of_waiting_queries(opened):
    with make(1, workers=1) as offline:
        first, *rest = [submit(offline, tag) for tag in "abc"]
        drain(offline, [first])
        drain(offline, [*rest, submit(offline, "r", first=True)])
    assert "".join(job.query.alpha for job in opened[0].turns) == "arbc"


def test_articles_that_are_encoded_together_are_sorted_by_length(opened):
    with make(8, workers=1) as offline:
        drain(offline, [submit(offline, length=n, platform="gpu") for n in (900, 9, 500, 200) * 2])
    assert [job.query.article_length for job in opened[0].turns] == sorted((900, 9, 500, 200) * 2)


def test_every_worker_moves_on_to_the_next_program(opened):
    with make(2) as offline:
        pending = [submit(offline, turns=1 + n // 2, beam=1) for n in range(4)]
        drain(offline, pending + [submit(offline, turns=200, beam=2) for _ in range(8)])
    assert [each.program.plan.beam for each in opened] == [1, 1, 2, 2]


def test_an_error_reaches_its_callers_and_the_scheduler_goes_on(opened):
    with make(2, programs=4) as online:
        (failed,) = drain(online, [submit(online, turns=-1)])
        (later,) = drain(online, [submit(online, 7)])
    assert isinstance(failed.exception(), ValueError) and later.result().score == 7


@pytest.mark.parametrize(
    ("is_large", "cores", "batches"), [(False, 2, 1), (False, 8, 2), (True, 2, 2)]
)
def test_a_server_leaves_one_of_two_cores_to_a_small_models_python(
    opened, monkeypatch, is_large, cores, batches
):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    with make(4, is_large=is_large, programs=2) as online:
        # The jobs end in different turns, so that no batch is emptied and opened again.
        drain(online, [submit(online, turns=turns) for turns in range(1, 9)])
    assert [each.rows for each in opened] == [4] * batches


def test_many_threads_each_get_their_own_results_within_the_memory(opened):
    def client(seed):
        rng, gone = random.Random(seed), threading.Event()
        online.cancel_on(gone)
        asked = [(rng.random(), rng.randint(1, 9), rng.choice([1, 2, 3, 7, 20])) for _ in range(3)]
        pending = [submit(online, *each) for each in asked]
        if seed % 4 == 0:  # This one never finishes, so only the hang-up can end it.
            drain(online, pending)
            endless = submit(online, turns=np.inf)
            threading.Timer(0.005, gone.set).start()
            assert isinstance(drain(online, [endless])[0].exception(), futures.CancelledError)
        drain(online, pending)
        assert [f.result()[:2] for f in pending] == [(tag, beam) for tag, _, beam in asked]
        with online._changed:
            return sum(b.rows * p.plan.beam for own in online._batches for p, b in own.items())

    with make(4, programs=2) as online, futures.ThreadPoolExecutor(12) as clients:
        assert max(clients.map(client, range(100))) <= 20
    assert online.busy_rows == 0
