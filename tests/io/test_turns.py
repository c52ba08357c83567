"""Threads that take turns."""

import threading
from concurrent import futures

from catjax.io import turns


def in_turn(function):
    with turns.taking_turns():
        return function()


def test_another_thread_runs_only_while_the_first_waits(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE_SECONDS", 60)
    ran = threading.Event()
    with futures.ThreadPoolExecutor(1) as other, turns.taking_turns():
        other.submit(in_turn, ran.set)
        assert not ran.wait(0.05)
        with turns.waiting():
            assert ran.wait(30)
        ran.clear()
        other.submit(in_turn, ran.set)
        assert not ran.wait(0.05)
    assert ran.is_set()


def test_a_long_turn_delays_another_thread_but_does_not_block_it(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE_SECONDS", 0.01)
    with futures.ThreadPoolExecutor(1) as other, turns.taking_turns():
        assert other.submit(in_turn, lambda: "done").result(30) == "done"
        assert turns._lock.locked()
    assert not turns._lock.locked()
