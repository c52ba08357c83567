"""Checks that a device computes the right numbers, on a tiny model with random weights.

Each function returns what it found, or raises `Mismatch`. A device is compared with the CPU, and
every device, the CPU too, with an independently computed result.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from catjax.config import Config, TrainConfig
from catjax.decoding.generation import keywords
from catjax.decoding.search.batch import Replica
from catjax.decoding.search.constraints.runs import NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.scheduler import Scheduler
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, pack, param_shapes
from catjax.models.interface import Model, Params
from catjax.models.kernels.attention import attend_sequences
from catjax.models.kernels.cache import make_cache
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec
from catjax.text.tokenizers.words import WordTokenizer
from catjax.training.speed import random_batch
from catjax.training.step import Trainer

_TOKENIZER = WordTokenizer.train([" ".join(f"w{n}" for n in range(57))], 64, 0)
_VOCAB = VocabSpec(64)
_MODEL = TransformerConfig(
    width=32, heads=2, encoder_layers=1, decoder_layers=1, mlp_width=32, dropout=0, dtype="float32"
)
_ARTICLE, _SUMMARY = 13, 7  # Odd lengths, which some fused kernels handle differently.
# The largest relative errors. TF32 or bfloat16 in place of float32 would be 0.001 or more.
_TOLERANCES = {"float32": 2e-4, "bfloat16": 5e-2}


class Mismatch(Exception):
    """A result that differs from the expected one."""


def train_step(config: Config, devices: list[jax.Device]) -> str:
    """Takes a step on the devices together, in float32 and as the config would train on them."""
    batch = _padded_batch(2 * len(devices))
    own = next(device for device in devices if device.process_index == jax.process_index())
    # Relative positions reach the attention kernel as a bias.
    tiny = dataclasses.replace(_MODEL, relative_buckets=8 * _may_have_bias(config))
    expected, worst = _on_cpu(tiny, len(batch["article_BxS"])), 0.0
    modules = build(tiny, _VOCAB, own), _as_configured(tiny, config, own)
    train = TrainConfig(len(batch["article_BxS"]), shard_parameters=config.train.shard_parameters)
    hosts = sorted({device.process_index for device in devices})
    rows = {k: np.split(x, len(hosts))[hosts.index(own.process_index)] for k, x in batch.items()}
    for module in dict.fromkeys(modules):
        trainer = Trainer(module, _params(tiny), train, devices)
        _, results = trainer.train(trainer.init(_params(tiny)), trainer.place(rows), 0.0)
        found = [
            float(results["nll"]) / int(results["summary_tokens"]),
            float(results["gradient_norm"]),
        ]
        for what, ours, theirs in zip(("loss", "gradient's norm"), found, expected, strict=True):
            worst = max(worst, _compare(f"the {what}", ours, theirs, module.config.dtype))
    kernel = f"{modules[1].config.attention} attention in {modules[1].config.dtype}"
    return f"with {kernel}, the loss and the gradient are the CPU's, to {worst:.0e}"


def search(device: jax.Device) -> str:
    """Runs the beam search. Its summary must be the CPU's, and its score that summary's log p."""
    (tokens, score), (on_cpu, _) = _search(device), _search(_cpu())
    if tokens != on_cpu:
        raise Mismatch(f"the search wrote {tokens}, and on the CPU {on_cpu}")
    batch = random_batch(1, _ARTICLE, _SUMMARY, _VOCAB.size) | {"summary_BxT": np.array([tokens])}
    with jax.default_device(_cpu()):
        log_p = -float(jax.jit(_mean_nll)(_params(), batch)) * _SUMMARY
    error = _compare("the score", score, log_p, "float32")
    return f"the summary is the CPU's, and its score right to {error:.0e}"


def attention(settings: Config, device: jax.Device) -> str:
    """Compares the kernels that the device uses, and their gradient, with attention in NumPy."""
    module = _as_configured(_MODEL, settings, device)
    config, lengths = module.config, np.array([257, 100], np.int32)
    drawn = np.random.default_rng(0).normal(0, 0.5, (3, 2, 2, 257, 16))
    visible = np.arange(257) < lengths[:, None, None, None]

    @jax.jit
    def kernels(q: jax.Array, k: jax.Array, v: jax.Array) -> tuple[jax.Array, ...]:
        with module.matmul_precision():
            y, back = jax.vjp(
                lambda v: attend_sequences(q, k.mT, v, jnp.asarray(lengths), config), v
            )
            causal = attend_sequences(q, k.mT, v, None, config)
            cached = make_cache(k, v, config.platform).attend(q, jnp.asarray(visible))
            return y, back(q)[0] * visible.mT, causal, cached

    rounded = drawn.astype(jnp.dtype(config.dtype))
    q, k, v = rounded.astype(np.float64)
    padded, causal = (np.exp(q @ k.mT) * mask for mask in (visible, np.tri(257)))
    padded, causal = (x / x.sum(-1, keepdims=True) for x in (padded, causal))
    names = "attention", "attention's gradient", "causal attention", "attention over the cache"
    expected = padded @ v, padded.mT @ q, causal @ v, padded @ v
    each = zip(names, kernels(*jax.device_put(tuple(rounded), device)), expected, strict=True)
    worst = max(_compare(*triple, config.dtype) for triple in each)
    return f"{config.attention} in {config.dtype} equals the plain formula, to {worst:.0e}"


def _as_configured(tiny: TransformerConfig, config: Config, device: jax.Device) -> Model:
    """Builds the tiny model with the type and the kernels that the config's model gets."""
    own = build(config.model, _VOCAB, device).config
    return build(
        dataclasses.replace(tiny, dtype=own.dtype, attention=own.attention), _VOCAB, device
    )


def _may_have_bias(config: Config) -> bool:
    """Whether the model has relative positions, or is a pretrained one, which may be a T5."""
    return bool(getattr(config.model, "relative_buckets", 0) or config.train.init_from)


def _padded_batch(rows: int) -> dict[str, np.ndarray]:
    """Returns a batch in which every second row is partly padding."""
    batch = random_batch(rows, _ARTICLE, _SUMMARY, _VOCAB.size)
    batch["article_lengths_B"][1::2], batch["summary_lengths_B"][1::2] = 2, 4
    return batch


def _compare(what: str, found: Any, expected: Any, dtype: str) -> float:
    """Returns the relative error, which must be within the type's tolerance."""
    error = np.linalg.norm(np.asarray(found, np.float64) - expected) / np.linalg.norm(expected)
    if not error <= _TOLERANCES[dtype]:
        raise Mismatch(f"{what} in {dtype} is off by {error:.1e} of its size")
    return float(error)


def _cpu() -> jax.Device:
    return jax.local_devices(backend="cpu")[0]


@functools.cache
def _params(tiny: TransformerConfig = _MODEL) -> Params:
    rng = np.random.default_rng(0)
    shapes = param_shapes(tiny, _VOCAB)
    return jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype(np.float32), shapes)


def _mean_nll(params: Params, batch: Any, tiny: TransformerConfig = _MODEL) -> jax.Array:
    model: Model = build(tiny, _VOCAB, _cpu()).bind({"params": params})
    prediction = model.predict(batch)
    return prediction.nll_BxT.mean(where=prediction.real_BxT)


@functools.cache
def _on_cpu(tiny: TransformerConfig, rows: int) -> tuple[float, float]:
    """Returns the loss and the norm of its gradient, from plain JAX and not from the trainer."""
    function = jax.jit(jax.value_and_grad(_mean_nll), static_argnums=2)
    with jax.default_device(_cpu()):
        loss, gradient = jax.device_get(function(_params(tiny), _padded_batch(rows), tiny))
        return float(loss), float(jax.jit(optax.tree.norm)(gradient))


@functools.cache
def _search(device: jax.Device) -> tuple[list[int], float]:
    """Returns the tokens and the score of a summary that runs to the length limit."""
    module, article = build(_MODEL, _VOCAB, device), random_batch(1, _ARTICLE, 1, _VOCAB.size)
    model = Replica(module, pack(module, _params()), TokenProperties.of(_TOKENIZER))
    no_keywords, length = keywords.tabulate([], {}, 8), np.int32(_ARTICLE)
    query = Query(article["article_BxS"][0], length, no_keywords, np.int32(_SUMMARY), np.float32(0))
    plan = Plan(_VOCAB.bos_id, beam=2, max_length=_SUMMARY, constraints=(NoRepeat(2),))
    with Scheduler(functools.cache(model.on), 1, devices=[device]) as scheduler:
        found = scheduler.wait([scheduler.submit(module, plan, query)])[0].result()
    return found.tokens_T[0].tolist(), float(found.score[0])
