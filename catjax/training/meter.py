"""Averages the loss and the speed of training over the steps between two lines of the log."""

import collections
import contextlib
import functools
import math
import time
import timeit
from collections.abc import Iterator, Mapping
from typing import Literal

import jax
import jax.numpy as jnp

from catjax.errors import CatjaxError

#: The manufacturers' peak TFLOP/s for dense bfloat16, by JAX's name for the device.
PEAK_TFLOPS = {
    "NVIDIA A100-SXM4-40GB": 312,
    "NVIDIA A100-SXM4-80GB": 312,
    "NVIDIA H100 80GB HBM3": 989,
    "NVIDIA H200": 989,
    "NVIDIA L4": 121,
    "TPU v4": 275,
    "TPU v5 lite": 197,
    "TPU v5": 459,
    "TPU v6 lite": 918,
}


@functools.cache
def peak_flops(device: jax.Device) -> float:
    """Returns the device's published peak FLOP/s, or else times a large matrix product on it."""
    if device.device_kind in PEAK_TFLOPS:
        return PEAK_TFLOPS[device.device_kind] * 1e12
    size, dtype = (1024, jnp.float32) if device.platform == "cpu" else (8192, jnp.bfloat16)
    x = jnp.ones((size, size), dtype, device=device)
    seconds = timeit.repeat(lambda: (x @ x).block_until_ready(), number=1, repeat=15)
    return 2 * size**3 / min(seconds)


def check_finite(value: float, name: str, step: int) -> float:
    """Returns `value`, or raises `CatjaxError` with advice if it is NaN or infinite."""
    if not math.isfinite(value):
        raise CatjaxError(
            f"the {name} is not finite ({value}) at step {step}. Earlier checkpoints are intact: "
            "lower train.learning_rate or set train.clip_norm, and run the command again"
        )
    return value


class Meter:
    """Sums the results of training steps. It reads each a step late, so the devices never idle."""

    def __init__(self, peak: float) -> None:
        """Starts timing. `peak` is the peak FLOP/s of all the chips together."""
        self._peak = peak
        self._unread: collections.deque[tuple[int, Mapping[str, jax.Array]]] = collections.deque()
        self._sums: dict[str, float] = collections.defaultdict(float)
        self._since = time.monotonic()

    def add(self, step: int, results: Mapping[str, jax.Array]) -> None:
        """Queues this step's results, and reads the previous step's, which must all be finite."""
        self._unread.append((step, results))
        self._read(leave=1)

    def report(self) -> dict[str, float]:
        """Returns the mean loss, gradient norm and speed since the last report, and resets."""
        self._read(leave=0)
        sums, self._sums = self._sums, collections.defaultdict(float)
        seconds, self._since = time.monotonic() - self._since - sums["pause"], time.monotonic()
        return {
            "train/loss": sums["nll"] / sums["summary_tokens"],
            "train/gradient_norm": sums["gradient_norm"] / sums["steps"],
            "train/tokens_per_second": (sums["article_tokens"] + sums["summary_tokens"]) / seconds,
            "train/flop_utilization": sums["flops"] / seconds / self._peak,
            "train/input_wait": sums["input"] / seconds,
        }

    @contextlib.contextmanager
    def timing(self, activity: Literal["input", "pause"]) -> Iterator[None]:
        """Times the block as a wait for a batch, or as a pause that is left out of the speed."""
        start = time.monotonic()
        yield
        self._sums[activity] += time.monotonic() - start

    def _read(self, leave: int) -> None:
        """Fetches and sums the queued results of all but the last `leave` steps."""
        while len(self._unread) > leave:
            step, results = self._unread.popleft()
            self._sums["steps"] += 1
            for name, value in jax.device_get(results).items():
                label = "loss" if name == "nll" else name.replace("_", " ")
                self._sums[name] += check_finite(float(value), label, step)
