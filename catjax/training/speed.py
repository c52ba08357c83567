"""Measures how fast a config trains on this machine, and how large a batch fits, with no data."""

import dataclasses
import math
import time

import jax
import numpy as np

from catjax.config import Config
from catjax.models import adapters
from catjax.models.build import build, init_params
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.meter import peak_flops
from catjax.training.planning.compiled import compile_step

_SECONDS = 5  # The target duration of the measurement, which has at least one step.


@dataclasses.dataclass(frozen=True)
class Speed:
    """The memory limit and throughput of a training step on unpadded rows of the largest shape."""

    #: The largest `train.batch_size` that should fit, at the config's `train.accumulation`.
    largest_batch: int | None
    #: Both are None if the config's own batch does not fit.
    tokens_per_second: float | None = None
    flop_utilization: float | None = None


def random_batch(rows: int, article: int, summary: int, vocab_size: int) -> dict[str, np.ndarray]:
    """Returns a seeded batch of random tokens without padding."""
    rng = np.random.default_rng(0)
    return {
        "article_BxS": rng.integers(3, vocab_size, (rows, article), np.int32),
        "article_lengths_B": np.full(rows, article, np.int32),
        "summary_BxT": rng.integers(3, vocab_size, (rows, summary), np.int32),
        "summary_lengths_B": np.full(rows, summary, np.int32),
    }


def measure(config: Config, free_bytes: float) -> Speed:
    """Compiles the step once for all devices, and times it if it fits. All hosts must call it.

    `free_bytes` is the memory of one device.
    """
    data, train, vocab = config.data, config.train, VocabSpec(config.data.vocab_size)
    step = compile_step(config, vocab)
    largest = step.largest_batch(free_bytes) if math.isfinite(free_bytes) else None
    if step.memory_bytes > free_bytes:
        return Speed(largest)

    trainer, early = step.trainer, train.early_stage > 0
    rows = train.batch_size // jax.process_count()
    batch = trainer.place(
        random_batch(rows, data.max_article_tokens, data.max_summary_tokens, vocab.size)
    )
    params = init_params(build(config.model, vocab), 0)
    state = trainer.init(adapters.add(params, train.adapter_rank))
    del params

    def seconds_for(steps: int) -> tuple[float, dict[str, jax.Array]]:
        nonlocal state
        start = time.monotonic()
        for _ in range(steps):
            state, results = trainer.train(state, batch, 0.0, early)
        jax.block_until_ready(results)
        return time.monotonic() - start, results

    seconds_for(1)  # The first step also loads the program.
    # Every host must take the same number of steps.
    slowest = float(np.asarray(trainer.max_over_hosts([seconds_for(1)[0]]))[0])
    seconds, results = seconds_for(steps := max(1, min(200, int(_SECONDS / slowest))))
    tokens = int(results["article_tokens"]) + int(results["summary_tokens"])
    peak = peak_flops(jax.local_devices()[0]) * trainer.chips
    return Speed(
        largest, tokens * steps / seconds, float(results["flops"]) * steps / seconds / peak
    )
