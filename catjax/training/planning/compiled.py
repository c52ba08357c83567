"""Reads the memory and the communication of a training step from its compiled program."""

import collections
import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from catjax.config import Config
from catjax.errors import CatjaxError
from catjax.models import adapters
from catjax.models.build import build, count_params, param_shapes
from catjax.models.interface import Batch
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.planning.targets import Target
from catjax.training.step import Trainer, dropout_generator

#: A step may take this share of a device's memory. The rest is for the input and validation.
MEMORY_SHARE = 0.9

_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
# An asynchronous collective has its result in the instruction that ends it.
_COLLECTIVE = re.compile(
    r" = (.*?) (all-gather|all-reduce|reduce-scatter|all-to-all|collective-permute)(?:-done)?\("
)
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]")
_CALLED = re.compile(r"\b(?:body|calls|to_apply)=%?([\w.-]+)")
_TRIPS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')


class TooLarge(CatjaxError):
    """The compiler has refused a step that does not fit, as a TPU's does."""


@dataclasses.dataclass(frozen=True)
class CompiledStep:
    """A config's training step on unpadded rows of the largest shape, and what a device needs."""

    config: Config
    trainer: Trainer
    program: jax.stages.Compiled
    devices: int
    #: The parameters, the optimizer's state and the batch.
    state_bytes: int
    #: The activations, the gradients and the kernels' workspaces.
    scratch_bytes: int
    #: The size of the gradients in float32.
    gradient_bytes: int
    #: Each kernel that was replaced to compile without the device.
    replaced: list[str]

    @property
    def memory_bytes(self) -> int:
        return self.state_bytes + self.scratch_bytes

    def largest_batch(self, free_bytes: float, other: "CompiledStep | None" = None) -> int:
        """Estimates the largest `train.batch_size` that fits, at the config's accumulation.

        Memory is taken to be linear in the batch size. The line goes through `other`, the step at
        another batch size, or else starts from the state and the gradients.
        """
        train = self.config.train
        size, memory = 0, self.state_bytes + min(self.gradient_bytes, self.scratch_bytes / 2)
        if other and other.memory_bytes != self.memory_bytes:
            size, memory = other.config.train.batch_size, other.memory_bytes
        per_row = abs((self.memory_bytes - memory) / (train.batch_size - size))
        rows = train.batch_size + (free_bytes - self.memory_bytes) / per_row
        unit = train.accumulation * self.devices
        return max(0, int(rows)) // unit * unit

    def collective_bytes(self) -> dict[str, int]:
        """Sums the whole arrays that each kind of collective works on in one step."""
        return collective_bytes(self.program.as_text() or "", self.devices)


def compile_step(config: Config, vocab: VocabSpec, target: Target | None = None) -> CompiledStep:
    """Compiles the step for `target`, or for all of JAX's devices. It allocates no array."""
    devices: Sequence[jax.Device] = target.devices() if target else jax.devices()
    module, replaced = build(config.model, vocab, devices[0] if target else None), []
    if target and module.config.attention == "cudnn":
        module = module.clone(config=dataclasses.replace(module.config, attention="xla"))
        replaced.append("cuDNN's attention by XLA's, which needs more memory")
    if target and target.compiler_options:
        replaced.append("autotuned and Triton matrix products by cuBLAS's defaults")
    shapes = adapters.add_shapes(param_shapes(config.model, vocab), config.train.adapter_rank)
    options = target.compiler_options if target else {}
    generator = dropout_generator(config.train, devices[0].platform)
    train = dataclasses.replace(config.train, dropout_generator=generator)
    trainer = Trainer(module, shapes, train, devices, options)
    try:
        program = trainer.compile(largest_shapes(config), config.train.early_stage > 0)
    except jax.errors.JaxRuntimeError as error:
        where = target.name if target else devices[0].device_kind
        kind = TooLarge if "RESOURCE_EXHAUSTED" in str(error) else CatjaxError
        raise kind(f"cannot compile the step for {where}: {str(error)[:500]}") from None
    memory: Any = program.memory_analysis()
    # Outputs take the place of the arguments that are donated.
    outputs = memory.output_size_in_bytes - memory.alias_size_in_bytes
    parts = len(devices) if config.train.shard_parameters else 1
    return CompiledStep(
        *(config, trainer, program, len(devices)),
        state_bytes=memory.argument_size_in_bytes,
        scratch_bytes=memory.temp_size_in_bytes + outputs,
        gradient_bytes=4 * count_params(adapters.trained(shapes)) // parts,
        replaced=replaced,
    )


def largest_shapes(config: Config) -> Batch:
    """Returns the shapes of a global batch of the longest articles and summaries."""
    rows, data = config.train.batch_size, config.data
    shapes = {
        "article_BxS": (rows, data.max_article_tokens),
        "article_lengths_B": (rows,),
        "summary_BxT": (rows, data.max_summary_tokens),
        "summary_lengths_B": (rows,),
    }
    if data.candidates:
        shapes["candidates_BxKxT"] = rows, data.candidates, data.max_summary_tokens
        shapes["candidate_lengths_BxK"] = rows, data.candidates
    return {name: jax.ShapeDtypeStruct(shape, np.int32) for name, shape in shapes.items()}


def collective_bytes(hlo: str, devices: int) -> dict[str, int]:
    """Sums the bytes of each kind of collective in an HLO module, over all turns of its loops."""
    found = _COMPUTATION.findall(hlo)
    bodies: Mapping[str, str] = {name: body for _, name, body in found}
    totals = collections.Counter[str]()

    def walk(name: str, times: int) -> None:
        for line in bodies.get(name, "").splitlines():
            if match := _COLLECTIVE.search(line):
                whole = devices if match[2] == "reduce-scatter" else 1  # Its result is one part.
                totals[match[2]] += times * whole * _bytes(match[1])
            elif " async-done(" not in line:
                trips = _TRIPS.search(line)
                for called in _CALLED.findall(line):
                    walk(called, times * (int(trips[1]) if trips else 1))

    walk(next(name for entry, name, _ in found if entry), 1)
    return dict(sorted(totals.items()))


def _bytes(shape: str) -> int:
    """Returns the size of an HLO array or tuple, such as "(bf16[64,128]{1,0}, f32[])"."""
    return sum(
        int(bits or 8) * math.prod(int(n) for n in sizes.split(",") if n) // 8
        for bits, sizes in _ARRAY.findall(shape)
    )
