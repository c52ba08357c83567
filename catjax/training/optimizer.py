"""The optimizer, the training budget, and the learning rate's schedule."""

import dataclasses
import functools
import math
from typing import Any

import jax
import optax

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models.interface import Params


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    """Returns the config's optimizer, with any gradient clipping, and weight decay on matrices.

    Its updates are for a learning rate of 1, and the training step scales them. The rate is not
    an Optax schedule because, under a budget in minutes, it depends on the clock.
    """

    def is_matrix(params: Params) -> Params:
        return jax.tree.map(lambda leaf: leaf.ndim == 2, params)

    adam = optax.scale_by_adam(b2=config.adam_b2)
    return optax.chain(
        optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity(),
        {"adamw": adam, "adagrad": optax.scale_by_rss(), "muon": _muon(adam)}[config.optimizer],
        optax.add_decayed_weights(config.weight_decay, mask=is_matrix),
        optax.scale(-1.0),
    )


def _muon(adam: optax.GradientTransformation) -> optax.GradientTransformation:
    """Returns Muon (Jordan et al. 2024) for the kernels of dense layers, and `adam` for the rest.

    Muon's updates are scaled to the usual size of Adam's, as in Liu et al. (2025), so that one
    learning rate serves both.
    """

    def label(path: Any, leaf: jax.Array) -> str:
        return "muon" if path[-1].key == "kernel" and leaf.ndim == 2 else "adam"

    # A rate of -1 undoes the sign that Optax gives its updates.
    muon = optax.contrib.muon(-1.0, consistent_rms=0.2)
    return optax.partition(
        {"muon": muon, "adam": adam}, functools.partial(jax.tree.map_with_path, label)
    )


@dataclasses.dataclass(frozen=True)
class Budget:
    """The limits on a run's steps and seconds. Training ends at the first that is reached."""

    steps: float
    seconds: float

    @classmethod
    def of(cls, config: TrainConfig, steps_per_epoch: float) -> "Budget":
        """Makes the budget from `train.steps`, `.epochs` and `.minutes`. It needs at least one."""
        if not (config.steps or config.epochs or config.minutes):
            raise CatjaxError("the run has no budget: set train.steps, .epochs or .minutes")
        epoch_steps = math.ceil(config.epochs * steps_per_epoch) if config.epochs else math.inf
        return cls(min(config.steps or math.inf, epoch_steps), 60 * (config.minutes or math.inf))

    def spent(self, step: int, seconds: float) -> float:
        """Returns the share of the budget that is used, from 0 to 1, by the nearer limit."""
        return min(1.0, max(step / self.steps, seconds / self.seconds))


def learning_rate(config: TrainConfig, step: int, spent: float) -> float:
    """Returns the learning rate of update `step`, counted from 0: a linear warm-up times a decay.

    The linear and cosine decays follow `spent`, the share of the budget that is used. So does a
    warm-up by `warmup_share`, which starts at a tenth of the rate.
    """
    warmup = max(config.warmup_steps, 1)
    decay = {
        "constant": 1.0,
        "linear": 1 - spent,
        "cosine": (1 + math.cos(math.pi * spent)) / 2,
        "rsqrt": min(1.0, math.sqrt(warmup / (step + 1))),
    }[config.decay]
    ramp = 0.1 + 0.9 * spent / config.warmup_share if config.warmup_share else 1.0
    return config.learning_rate * min(1.0, (step + 1) / warmup, ramp) * decay
