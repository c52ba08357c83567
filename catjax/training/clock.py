"""Tracks the training time, and whether a stop signal has been received."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jax.typing import ArrayLike


class Clock(contextlib.AbstractContextManager["Clock"]):
    """Measures training time, and defers SIGTERM and Ctrl-C so that the loop can save first.

    A second signal acts at once. All hosts read the same time and signal, so that they use the same
    learning rate and stop at the same step.
    """

    def __init__(
        self, seconds: float, max_over_hosts: Callable[[Sequence[float]], jax.Array]
    ) -> None:
        """Starts the clock at `seconds`. `max_over_hosts` is `Trainer.max_over_hosts`."""
        self._start, self._signal = time.monotonic() - seconds, 0
        self._max_over_hosts = max_over_hosts
        self._agreed: ArrayLike = np.array([seconds, 0])
        is_main = threading.current_thread() is threading.main_thread()
        self._old_handlers = {
            n: signal.getsignal(n) for n in (signal.SIGTERM, signal.SIGINT) if is_main
        }
        for number in self._old_handlers:
            signal.signal(number, self._receive)

    def __exit__(self, *error: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def read(self) -> tuple[float, int]:
        """Returns the seconds trained so far, and the number of the signal received, or 0.

        With several hosts it returns the maxima of what they measured at the previous call, so that
        no host waits for the exchange.
        """
        own = time.monotonic() - self._start, self._signal
        if jax.process_count() == 1:
            return own
        earlier, self._agreed = self._agreed, self._max_over_hosts(own)
        seconds, number = np.asarray(earlier)
        return float(seconds), int(number)

    def _receive(self, number: int, frame: object) -> None:
        self._signal = number
        self.__exit__()
