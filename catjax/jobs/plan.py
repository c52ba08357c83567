"""Plans a training run for a machine that need not be here: memory, communication and time."""

import dataclasses
import math
import os
from typing import Annotated

import jax
import numpy as np
import pydantic

from catjax.config import Config
from catjax.config.files import Overrides
from catjax.data.batches import BatchLayout
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.finetune import recipe
from catjax.jobs.shared import job
from catjax.jobs.train import resolve
from catjax.models import adapters
from catjax.models.build import build, count_params, param_shapes
from catjax.models.families import load_config
from catjax.pretrained.loading import for_training, open_model
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.optimizer import Budget
from catjax.training.planning import fitting
from catjax.training.planning.compiled import MEMORY_SHARE, CompiledStep, TooLarge, compile_step
from catjax.training.planning.targets import Target
from catjax.training.step import check_batch_size, training_flops

Share = Annotated[float, pydantic.Field(gt=0, le=1)]


@dataclasses.dataclass(frozen=True)
class TrainingPlan:
    """What a run needs on a target. It prints as a table, and its last fields need `compile`."""

    #: The number and kind of the devices.
    machine: str
    #: The number of parameters, adapters included.
    parameters: int
    #: The settings that were planned for, with those that `finetune` chooses.
    config: Config
    #: The assumed share of the devices' peak FLOP/s.
    utilization: float
    #: The estimate for a step on full-length rows, or None if the model counts no FLOPs.
    step_seconds: float | None
    #: The steps of the budget. A budget in epochs needs `data`.
    steps: int | None
    #: The estimate for the whole budget, without validation and checkpoints.
    seconds: float | None
    #: The bytes that a step may take on each device.
    available_bytes: int
    #: The bytes of parameters, optimizer state and input on each device.
    state_bytes: int | None = None
    #: The bytes of activations, gradients and workspaces on each device.
    scratch_bytes: int | None = None
    #: Whether the sum of those two is available.
    fits: bool | None = None
    #: The estimate of the largest `train.batch_size` that fits, at the same accumulation.
    largest_batch: int | None = None
    #: For each kind of collective, the bytes of the whole arrays that it works on in a step.
    collective_bytes: dict[str, int] | None = None
    #: The kernels that were replaced to compile without the devices.
    replaced: list[str] | None = None

    def __repr__(self) -> str:
        data, model, train = self.config.data, self.config.model, self.config.train
        settings = {
            "train.accumulation": train.accumulation,
            "train.adapter_rank": train.adapter_rank,
            "train.shard_parameters": train.shard_parameters,
            "model.remat": model.remat,
        }
        rows = {
            "target": self.machine,
            "model": f"{self.parameters:,} parameters",
            "batch": f"{train.batch_size:,} pairs of {data.max_article_tokens} + "
            f"{data.max_summary_tokens} tokens",
            "settings": " ".join(f"{key}={value}".lower() for key, value in settings.items()),
        }
        if self.state_bytes is not None and self.scratch_bytes is not None:
            collectives = (f"{k} {_size(n)}" for k, n in (self.collective_bytes or {}).items())
            rows |= {
                "memory": f"{_size(self.state_bytes + self.scratch_bytes)} on each device: "
                f"{_size(self.state_bytes)} of state, {_size(self.scratch_bytes)} of scratch",
                "fits": f"{'yes' if self.fits else 'NO'}, {_size(self.available_bytes)} are "
                f"available; the largest batch is about {self.largest_batch:,}",
                "collectives": ", ".join(collectives) or "none",
                "replaced": "; ".join(self.replaced or []) or "nothing",
            }
        rows["time"] = self._time()
        return "\n".join(f"{name:12} {text}" for name, text in rows.items())

    def _time(self) -> str:
        if not self.step_seconds:
            return "unknown, since this model counts no FLOPs"
        whole = f", {_duration(self.seconds)}" if self.seconds else ""
        whole += f" for {self.steps:,} steps" if self.steps else ""
        assumption = f"assuming {self.utilization:.0%} of peak FLOP/s"
        return f"{_duration(self.step_seconds)} a step{whole}, {assumption}"


@job
def plan(
    config: paths.PathLike | Config | None = None,
    *,
    target: str,
    finetune: paths.PathLike | None = None,
    data: paths.PathLike | None = None,
    overrides: Overrides = (),
    utilization: Share = 0.3,
    compile: bool = True,
) -> TrainingPlan:
    """Compiles the training step for a machine without using it, as `--dry-run --target` does.

    Args:
        config: What `train` would take.
        target: A chip and any count, such as "l4", "a100x4" or "h100x8".
        finetune: In place of `config`, a base model, to plan what `finetune` would do with it.
        data: What `prepare` returned, or its folder, for its vocabulary and its number of pairs.
        overrides: Changes to the config, as in {"train.batch_size": 256}.
        utilization: The share of peak FLOP/s that the estimates of time assume.
        compile: With False it only estimates the time, and needs no compiler for the target.
    """
    machine, steps_per_epoch, step = Target.named(target), math.inf, None
    available = int(MEMORY_SHARE * machine.memory_bytes)
    if config is not None and finetune is None:
        if data is not None and not paths.path(data).exists():
            raise CatjaxError(f"--data {os.fspath(data)} does not exist")
        settings, vocab, folder = resolve(load_config(config, overrides), data)
        if folder:
            layout = BatchLayout(folder.train.pairs, settings.train, folder.config)
            steps_per_epoch = layout.steps_per_epoch
        check_batch_size(settings.train, machine.count)
        step = compile_step(settings, vocab, machine) if compile else None
    elif finetune is not None and config is None and data is None:
        base, limits = open_model(name := os.fspath(finetune)), recipe.Limits(None, None, None)
        settings = recipe.for_model(base, name, limits, None, overrides, machine)
        vocab, fixed = for_training(base).vocabulary.spec, recipe.fixed_keys(overrides)
        if compile:
            step = fitting.fit(settings, vocab, available, machine.count, fixed, machine)
            settings = step.config
    else:
        raise CatjaxError("give a config with any data, or a model to fine-tune, but not both")

    train = settings.train
    shapes = adapters.add_shapes(param_shapes(settings.model, vocab), train.adapter_rank)
    step_seconds = _step_flops(settings, vocab) / (utilization * machine.peak_flops)
    steps, seconds = math.inf, 60 * (train.minutes or math.inf)
    if not train.epochs:
        steps = train.steps or math.inf
    elif math.isfinite(steps_per_epoch):
        steps = Budget.of(train, steps_per_epoch).steps
    if step_seconds and math.isfinite(steps):
        steps = min(steps, seconds / step_seconds)
        seconds = steps * step_seconds
    found = TrainingPlan(
        machine=f"{machine.count} x {machine.chip.kind}",
        parameters=count_params(shapes),
        config=settings,
        utilization=utilization,
        step_seconds=step_seconds or None,
        steps=int(steps) if math.isfinite(steps) else None,
        seconds=seconds if math.isfinite(seconds) else None,
        available_bytes=available,
    )
    if not step:
        return found
    return dataclasses.replace(
        found,
        state_bytes=step.state_bytes,
        scratch_bytes=step.scratch_bytes,
        fits=step.memory_bytes <= available,
        largest_batch=_largest_batch(step, vocab, machine, available),
        collective_bytes=step.collective_bytes(),
        replaced=step.replaced,
    )


def _largest_batch(step: CompiledStep, vocab: VocabSpec, machine: Target, available: int) -> int:
    """Compiles the step again at the batch size that should just fit, and corrects the estimate."""
    if (guess := step.largest_batch(available)) in (0, step.config.train.batch_size):
        return guess
    try:
        other = compile_step(load_config(step.config, {"train.batch_size": guess}), vocab, machine)
    except TooLarge:
        return step.config.train.batch_size
    return other.largest_batch(available, step)


def _step_flops(config: Config, vocab: VocabSpec) -> float:
    cpu = jax.local_devices(backend="cpu")[0]
    module = build(dataclasses.replace(config.model, attention="xla"), vocab, cpu)
    lengths = {
        "article_lengths_B": np.array([config.data.max_article_tokens]),
        "summary_lengths_B": np.array([config.data.max_summary_tokens]),
    }
    return config.train.batch_size * float(training_flops(module, lengths, config.train))


def _size(count: int) -> str:
    return f"{count / 2**30:.2f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def _duration(seconds: float) -> str:
    units = ("days", 86_400), ("hours", 3600), ("minutes", 60), ("s", 1), ("ms", 1e-3)
    name, length = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    return f"{seconds / length:.1f} {name}"
