"""Low-rank adapters (LoRA; Hu et al. 2022), which tune a large model in little memory.

Each dense layer of the Transformer gains two thin matrices beside its kernel W, and computes
x W + (x A) B. Only those are trained, so W needs no gradient and no optimizer state. B starts at
zero, and an export adds A B to W. Shapes: I input features, O output features, R the rank.
"""

import jax
import numpy as np
from flax import traverse_util

from catjax.models.interface import Params
from catjax.models.kernels.linear import ADAPTER_IN, ADAPTER_OUT


def add(params: Params, rank: int, seed: int = 0) -> Params:
    """Returns the parameters with an adapter beside each kernel. A rank of 0 adds none."""
    flat = traverse_util.flatten_dict(add_shapes(params, rank))
    rng = np.random.RandomState(seed)
    for path, x in sorted(flat.items()):
        if path[-1] == ADAPTER_IN:
            flat[path] = rng.normal(0, x.shape[0] ** -0.5, x.shape).astype(x.dtype)
        elif path[-1] == ADAPTER_OUT:
            flat[path] = np.zeros(x.shape, x.dtype)
    return traverse_util.unflatten_dict(flat)


def add_shapes(shapes: Params, rank: int) -> Params:
    """Returns the result of `param_shapes` with the shapes of the adapters added."""
    flat = traverse_util.flatten_dict(shapes)
    for *layer, name in list(flat):
        if rank and name == "kernel":
            inputs, outputs = flat[*layer, name].shape
            flat[*layer, ADAPTER_IN] = jax.ShapeDtypeStruct((inputs, rank), np.float32)
            flat[*layer, ADAPTER_OUT] = jax.ShapeDtypeStruct((rank, outputs), np.float32)
    return traverse_util.unflatten_dict(flat)


def trained(params: Params) -> Params:
    """Returns the parameters that training changes: the adapters if there are any, or else all."""
    flat = traverse_util.flatten_dict(params)
    own = {path: x for path, x in flat.items() if path[-1] in (ADAPTER_IN, ADAPTER_OUT)}
    return traverse_util.unflatten_dict(own) if own else params


def rank_of(params: Params) -> int:
    """Returns the rank of the adapters among the parameters, or 0 if there are none."""
    flat = traverse_util.flatten_dict(params)
    return next((len(x) for path, x in flat.items() if path[-1] == ADAPTER_OUT), 0)


def replace(params: Params, new: Params) -> Params:
    """Returns the parameters with `new`, a part of them, in place of their own values."""
    flat = traverse_util.flatten_dict(params) | traverse_util.flatten_dict(new)
    return traverse_util.unflatten_dict(flat)


def merge(params: Params) -> Params:
    """Returns parameters that compute the same without adapters."""
    flat = traverse_util.flatten_dict(params)
    for *layer, name in list(flat):
        if name == ADAPTER_IN:
            change_IxO = flat.pop((*layer, ADAPTER_IN)) @ flat.pop((*layer, ADAPTER_OUT))
            flat[*layer, "kernel"] = flat[*layer, "kernel"] + change_IxO
    return traverse_util.unflatten_dict(flat)
