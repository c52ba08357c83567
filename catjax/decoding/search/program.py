"""The compiled functions of a search, which are freed when the search is no longer used.

JAX keeps a compiled executable as long as its Python function is alive. Each `Program` therefore
wraps the functions anew, and its executables are released with it.
"""

import functools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search import loop
from catjax.decoding.search.beams import take
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.traces import saved_jit
from catjax.models.interface import Model
from catjax.models.load_cache import NO_CACHE, LoadCache

_lock = threading.Lock()
_programs = weakref.WeakValueDictionary[Hashable, "Program"]()
_encoders = weakref.WeakValueDictionary[Model, Any]()


class Program:
    """The jitted functions for one model, plan and shape of query.

    Each function is compiled on its first call with a given batch size and cache size.
    """

    def __init__(self, module: Model, plan: Plan, cache: LoadCache) -> None:
        self.module, self.plan, self.on_cpu = module, plan, module.config.platform == "cpu"
        # The cache would not notice a change in the code of a user's constraint.
        if not all(type(each).__module__.startswith("catjax.") for each in plan.constraints):
            cache = NO_CACHE
        # The encoder does not depend on the plan, so the programs of a model share it.
        self.encode = _encoders.setdefault(module, saved_jit(cache, loop.encode, module))
        self.start = saved_jit(cache, loop.start, module, plan, static_argnames="slots")
        self.search = saved_jit(
            cache, loop.beam_search, module, plan, static_argnames="draft", donate_argnums=3
        )
        self.stop = saved_jit(NO_CACHE, loop.stop, donate_argnames="state")
        self.take = saved_jit(NO_CACHE, take)
        self.insert = saved_jit(NO_CACHE, _insert, donate_argnames="tree")
        self.resize = saved_jit(NO_CACHE, _resize, static_argnames="shapes")

    @classmethod
    def of(cls, module: Model, plan: Plan, query: Query, cache: LoadCache = NO_CACHE) -> "Program":
        """Returns the program for a query, reusing one that is still alive in this process."""
        leaves, structure = jax.tree.flatten(query)
        key = module, plan, structure, *map(np.shape, leaves)
        with _lock:
            return _programs.get(key) or _programs.setdefault(key, cls(module, plan, cache))


def lru_cache(size: int) -> Callable[[Program], object]:
    """Returns a function that keeps the last `size` distinct programs passed to it alive."""
    return functools.lru_cache(size)(lambda program: program)


def _insert(tree: Any, new: Any, rows: Any) -> Any:
    """Writes row i of each array in `new` into row `rows[i]` of the same array in `tree`.

    An array of `new` may be shorter on its other axes, and then overwrites only their start.
    """
    starts = list(rows)

    def insert(leaf: jax.Array, part: jax.Array) -> jax.Array:
        for start, values in zip(starts, jnp.split(part, len(starts)), strict=True):
            corner = start, *[0] * (leaf.ndim - 1)
            leaf = jax.lax.dynamic_update_slice(leaf, values, corner, allow_negative_indices=False)
        return leaf

    return jax.tree.map(insert, tree, new)


def _resize(tree: Any, shapes: tuple[tuple[int, ...], ...]) -> Any:
    """Gives each array its new shape, by truncating or zero-padding the end of each axis."""

    def resize(x: jax.Array, shape: tuple[int, ...]) -> jax.Array:
        added = [(0, new - old, 0) for new, old in zip(shape, x.shape, strict=True)]
        return jax.lax.pad(x, np.zeros((), x.dtype), added)

    leaves, structure = jax.tree.flatten(tree)
    return jax.tree.unflatten(structure, map(resize, leaves, shapes))
