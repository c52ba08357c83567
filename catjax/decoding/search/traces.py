"""Saves traced functions with `jax.export`, so that the next start need not trace them again.

JAX's compilation cache finds an executable by its trace, and so it cannot save the tracing.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax

from catjax.io import paths
from catjax.models.load_cache import LoadCache


def saved_jit(
    cache: LoadCache, function: Callable[..., Any], *constants: Any, **options: Any
) -> Any:
    """Returns `jax.jit` of the function with its first arguments set to `constants`.

    Any static argument must be passed by name.
    """
    bound = functools.partial(function, *constants)

    def from_cache(*arguments: Any, **static: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        types = list(map(jax.typeof, leaves))

        def flat(*leaves: jax.Array) -> Any:
            return bound(*jax.tree.unflatten(structure, leaves), **static)

        _register_named_tuples()
        key = paths.sha256(repr((function.__name__, constants, static, structure, types)).encode())
        data = cache.data(key, lambda: jax.export.export(jax.jit(flat))(*leaves).serialize())
        return jax.export.deserialize(data).call(*leaves)

    return jax.jit(from_cache if cache.folder else bound, **options)


def _register_named_tuples() -> None:
    """Lets `jax.export` store results that hold catjax's named tuples."""
    for kind in tuple.__subclasses__():
        if kind.__module__.startswith("catjax.") and hasattr(kind, "_fields"):
            _register(kind)


@functools.cache
def _register(kind: type) -> None:
    name = f"{kind.__module__}.{kind.__qualname__}"
    jax.export.register_namedtuple_serialization(kind, serialized_name=name)
