"""Builds the model that a config describes, and initializes or packs its parameters."""

import copy
import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.config import ModelConfig
from catjax.errors import CatjaxError
from catjax.models.families import FAMILIES, family_name
from catjax.models.interface import Model, Params
from catjax.models.kernels.packed import Packed, on_device
from catjax.models.load_cache import NO_CACHE, LoadCache
from catjax.models.pointer.config import PointerTransformerConfig
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec


def build(config: ModelConfig, vocab: VocabSpec, device: Any = None) -> Model:
    """Returns the Flax module for `config`, with its "auto" settings chosen for `device`.

    The default is the first local device. The dtype becomes bfloat16 on TPUs and on NVIDIA GPUs
    from Ampere on, and float32 elsewhere. Attention uses cuDNN on those GPUs if the dtype
    and the width of a head allow it.
    """
    device = device or jax.local_devices()[0]
    # NVIDIA's compute capabilities are numbers such as "9.0", and AMD's are names.
    major = device.compute_capability.split(".")[0] if device.platform == "gpu" else ""
    ampere = major.isdecimal() and int(major) >= 8
    dtype, attention = config.dtype, config.attention
    if dtype == "auto":
        dtype = "bfloat16" if ampere or device.platform == "tpu" else "float32"
    head_width = config.width_per_head
    can_fuse = ampere and dtype == "bfloat16" and head_width in range(8, 129, 8)
    if attention == "auto":
        attention = "cudnn" if can_fuse else "xla"
    elif attention == "cudnn" and not can_fuse:
        raise CatjaxError(
            "model.attention=cudnn needs an NVIDIA GPU from Ampere on, bfloat16, and heads whose "
            f"width is a multiple of 8 up to 128; found {device.device_kind}, {dtype}, {head_width}"
        )
    resolved = dataclasses.replace(
        config, dtype=dtype, attention=attention, platform=device.platform
    )
    return _module(resolved, vocab)


def init_params(model: Model, seed: int, token_counts_V: np.ndarray | None = None) -> Params:
    """Returns random float32 parameters.

    Given how often each token occurs, an output bias starts at the tokens' log-frequencies.
    """
    params = jax.jit(functools.partial(_init, model))(jax.random.key(seed))
    if token_counts_V is not None:
        log_counts = np.log(token_counts_V + 1.0)
        backbone = model.decoder_params(params)
        for layer, name in (backbone, "output_bias"), (backbone.get("output", {}), "bias"):
            if name in layer:
                layer[name] = jnp.asarray(log_counts - log_counts.mean(), jnp.float32)
    return params


def pack(
    model: Model, params: Params, precision: str = "auto", cache: LoadCache = NO_CACHE
) -> Params:
    """Returns the parameters on a device, in the layout and precision that decoding uses.

    Kernels become `Packed`, in `precision`, where "auto" is the model's dtype. If an embedding
    table projects the output, a packed copy of it is added as "packed_output". Norms and biases
    stay in float32. Matrices that are in the `cache` are not read from `params`.
    """
    config = model.config
    precision = config.dtype if precision == "auto" else precision
    cache = NO_CACHE if precision == "float32" else cache  # That would only be a second copy.

    def packed(name: str, rows: np.ndarray) -> Packed:
        found = cache.arrays(
            name, lambda: jax.tree.leaves(Packed.of(rows, precision, config.platform))
        )
        return Packed(config.platform, *(on_device(x, x.dtype) for x in found))

    def pack_leaf(path: tuple[Any, ...], leaf: np.ndarray) -> Any:
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        if path[-1].key == "kernel":
            return packed(name, leaf.T)
        if path[-1].key == "embedding":
            leaf = cache.arrays(name, lambda: [on_device(leaf, config.dtype)])[0]
        return on_device(leaf, leaf.dtype)

    tree = jax.tree.map_with_path(pack_leaf, params)
    if name := model.output_embedding:
        decoder = model.decoder_params(tree)
        decoder["packed_output"] = packed("output", decoder[name]["embedding"])
    return tree


def param_shapes(config: ModelConfig, vocab: VocabSpec) -> Params:
    """Returns the shape and dtype of each parameter, without allocating any."""
    if type(config) is TransformerConfig and not (config.copy_taps or vocab.extended):
        # All its layers have the same shapes, and tracing each of them would take seconds.
        shapes = _shapes(dataclasses.replace(config, encoder_layers=1, decoder_layers=1), vocab)
        for stack, count in ("encoder", config.encoder_layers), ("decoder", config.decoder_layers):
            shapes |= {f"{stack}_{i}": copy.deepcopy(shapes[f"{stack}_0"]) for i in range(1, count)}
        return dict(sorted(shapes.items()))
    return _shapes(config, vocab)


def _shapes(config: ModelConfig, vocab: VocabSpec) -> Params:
    model = _module(dataclasses.replace(config, dtype="float32"), vocab)
    return jax.eval_shape(functools.partial(_init, model), jax.random.key(0))


def count_params(params: Params) -> int:
    """Returns the number of parameters, given the arrays or the result of `param_shapes`."""
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def _module(config: ModelConfig, vocab: VocabSpec) -> Model:
    # Only the pointer-generator's output layer supports a word tokenizer's extended vocabulary.
    if vocab.extended and type(config) is TransformerConfig:
        return FAMILIES["transformer+pointer"](PointerTransformerConfig(**vars(config)), vocab)
    is_wrapped = type(config) is PointerTransformerConfig
    name = "transformer+pointer" if is_wrapped else family_name(vars(config))
    return FAMILIES[name](config, vocab)


def _init(model: Model, key: jax.Array) -> Params:
    ids, lengths = jnp.zeros((1, 2), jnp.int32), jnp.ones(1, jnp.int32)
    batch = {"article_BxS": ids, "article_lengths_B": lengths}
    batch |= {"summary_BxT": ids, "summary_lengths_B": lengths}
    plain = model.clone(config=dataclasses.replace(model.config, attention="xla"))
    return plain.init(key, batch, method="predict")["params"]
