"""Training speed beside PyTorch, on one chip. docs/benchmarks.md has the method and figures.

Each system gets its own process. Only `pipeline`, which times the input alone, needs TensorFlow.
"""

import argparse
import functools
import itertools
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
from flax import traverse_util

from catjax.data import pipeline
from catjax.data.batches import Batch, Batches, BatchLayout
from catjax.data.folder import DataFolder
from catjax.data.shards import Split
from catjax.io import paths
from catjax.models.build import build, init_params
from catjax.models.families import load_config
from catjax.models.transformer.config import TransformerConfig
from catjax.training.meter import peak_flops
from catjax.training.step import Trainer, training_flops

#: A function that takes one training step, and returns a scalar that `float` waits for.
Step = Callable[[Batch], Any]

_SYSTEMS = ("catjax", "torch-eager", "torch-compile")
_OPTIMIZER = "train.optimizer=adamw"  # Both libraries take it, whatever the config has.
_PIPELINE_EXAMPLES = 100_000


class Bench:
    """One model and a fixed list of batches, on which each system's training step is timed."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.config = config = load_config(args.config, [*args.overrides, _OPTIMIZER])
        data = DataFolder(paths.path(args.data))
        source = Batches(data.train.open(), config.train, data.config)
        self.batches = [source.batch(n) for n in range(args.steps)]
        self.module = build(config.model, data.vocabulary.spec)
        self.params = jax.device_get(init_params(self.module, 0))

    def catjax(self) -> Step:
        """Returns catjax's training step."""
        devices = jax.devices() if jax.default_backend() == "cpu" else jax.devices()[:1]
        trainer = Trainer(self.module, self.params, self.config.train, devices)
        state = trainer.init(self.params)

        def step(batch: Batch) -> Any:
            nonlocal state
            state, results = trainer.train(state, trainer.place(batch), 1e-4)
            return results["gradient_norm"]

        return step

    def torch(self, compiled: bool) -> Step:
        """Returns PyTorch's training step, after checking that its loss agrees with catjax's."""
        import torch

        from benchmarks.speed.torch_cat import Cat

        train, is_gpu = self.config.train, jax.default_backend() == "gpu"
        device = "cuda" if is_gpu else "cpu"
        flat = traverse_util.flatten_dict(self.params, sep="/")
        assert isinstance(self.config.model, TransformerConfig)
        model = Cat(self.config.model, flat, self.module.vocab.bos_id).to(device)
        precision = functools.partial(torch.autocast, device, torch.bfloat16, enabled=is_gpu)

        def tensors(batch: Batch) -> dict[str, Any]:
            return {k: torch.from_numpy(x).to(device, torch.long, True) for k, x in batch.items()}

        few = {key: x[:2] for key, x in self.batches[0].items()}
        loss = jax.jit(functools.partial(self.module.apply, method="predict"))
        found = loss({"params": self.params}, few)
        ours = float(found.nll_BxT.mean(where=found.real_BxT))
        with torch.no_grad(), precision():
            theirs = model.eval()(tensors(few), 0.0).item()
        if abs(theirs / ours - 1) > (2e-2 if is_gpu else 1e-4):
            raise SystemExit(f"the two models differ: their losses are {ours} and {theirs}")

        forward = torch.compile(model.train(), dynamic=False) if compiled else model.train()
        optimizer = torch.optim.AdamW(
            model.parameters(),
            1e-4,
            (0.9, train.adam_b2),
            weight_decay=train.weight_decay,
            fused=True,
        )

        def step(batch: Batch) -> Any:
            with precision():
                loss = forward(tensors(batch), train.label_smoothing)
            loss.backward()
            if train.clip_norm:
                torch.nn.utils.clip_grad_norm_(model.parameters(), train.clip_norm)
            optimizer.step()
            optimizer.zero_grad()
            return loss.detach()

        return step

    def measure(self, system: str) -> None:
        """Warms a system up on each batch shape, times all batches, and prints its table row."""
        step = self.catjax() if system == "catjax" else self.torch(system == "torch-compile")
        shapes = {tuple(x.shape for x in batch.values()): batch for batch in self.batches}
        start = time.monotonic()
        for batch in shapes.values():
            float(step(batch))
        warm = time.monotonic()
        float([step(batch) for batch in self.batches][-1])
        seconds = time.monotonic() - warm

        def total(count: Callable[[Any], Any]) -> float:
            return sum(float(count(batch)) for batch in self.batches) / seconds

        tokens = total(lambda b: b["article_lengths_B"].sum() + b["summary_lengths_B"].sum())
        flops = total(functools.partial(training_flops, self.module))
        pairs, use = total(lambda b: len(b["summary_BxT"])), flops / peak_flops(jax.devices()[0])
        print(f"| {system} | {tokens:,.0f} | {pairs:,.1f} | {use:.0%} | {warm - start:.0f} |")


def time_pipeline(args: argparse.Namespace) -> None:
    """Prints how many pairs a second tf.data delivers on its own, and the process's peak memory."""
    train, data = load_config(args.config, args.overrides).train, DataFolder(paths.path(args.data))
    split = Split(data.path, list(data.train.names) * args.copies, len(data.vocabulary))
    stream = pipeline.stream(split, BatchLayout(split.pairs, train, data.config), 0)
    next(stream)
    start, steps = time.monotonic(), max(_PIPELINE_EXAMPLES, len(split)) // train.batch_size
    rate = sum(train.batch_size for _ in itertools.islice(stream, steps)) / (
        time.monotonic() - start
    )
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"| pipeline, {len(split):,} pairs, {memory:.2f} GiB | | {rate:,.0f} | | |")


def main() -> None:
    """Prints the table's header, and measures each system in a new process."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", required=True)
    parser.add_argument("--data", required=True, help="a folder that `prepare` wrote")
    parser.add_argument("--steps", type=int, default=64)
    parser.add_argument("--systems", nargs="+", choices=(*_SYSTEMS, "pipeline"), default=_SYSTEMS)
    parser.add_argument("--copies", type=int, default=1, help="of the shards, for `pipeline`")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    args = parser.parse_intermixed_args()
    if args.only == "pipeline":
        time_pipeline(args)
    elif args.only:
        Bench(args).measure(args.only)
    else:
        print("| System | Tokens/s | Pairs/s | FLOP utilization | Warm-up, s |")
        print("|---|---:|---:|---:|---:|", flush=True)
        for system in args.systems:  # JAX must leave the GPU's memory to PyTorch.
            env = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": str(system == "catjax").lower()}
            command = [sys.executable, *sys.orig_argv[1:], "--only", system]
            subprocess.run(command, env=env, check=True)


if __name__ == "__main__":
    main()
