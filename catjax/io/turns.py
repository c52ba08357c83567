"""Lets the threads of a server run Python one at a time, which is faster than all at once.

NumPy releases the interpreter's lock in each small operation. Busy threads then pass that lock from
core to core thousands of times a second, which made 16 clients take 70% longer than one.
"""

import contextlib
import threading
from collections.abc import Iterator

# A thread that has waited this long runs without its turn, so a long article blocks no other.
_PATIENCE_SECONDS = 0.5
_lock, _thread = threading.Lock(), threading.local()


@contextlib.contextmanager
def taking_turns() -> Iterator[None]:
    """Runs the block once no other thread is running such a block."""
    _acquire()
    try:
        yield
    finally:
        _release()
        del _thread.has_turn


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Gives any turn of this thread to the others, while the block waits for a device."""
    if not hasattr(_thread, "has_turn"):
        yield
        return
    _release()
    try:
        yield
    finally:
        _acquire()


def _acquire() -> None:
    _thread.has_turn = _lock.acquire(timeout=_PATIENCE_SECONDS)


def _release() -> None:
    if _thread.has_turn:
        _lock.release()
    _thread.has_turn = False
