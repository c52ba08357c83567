"""Lets the equal layers of a model share one trace, which shortens the start of a search."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from flax import linen as nn


def traced_once(layer: nn.Module, method: str) -> Callable[..., Any]:
    """Returns a bound layer's method, which may take only arrays and draw no random numbers.

    Layers that differ only in their parameters' values are traced and lowered once. XLA inlines the
    calls, so the compiled program is the same.
    """
    if layer.is_initializing():
        return getattr(layer, method)
    return functools.partial(_apply, layer.clone(name=None), method, layer.variables)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply(layer: nn.Module, method: str, variables: Any, *arrays: Any) -> Any:
    return layer.apply(variables, *arrays, method=method)
