"""What the kernels do when a training step runs on several devices.

The mesh has one axis, along which the rows of a batch are split, and any sharded parameters too.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

AXIS = "data"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Sharded:
    """A parameter of which each device holds a part."""

    array: jax.Array
    sharding: NamedSharding = dataclasses.field(metadata={"static": True})

    def gather(self, dtype: Any) -> jax.Array:
        """Returns the whole array in `dtype`, in which it is also sent."""
        # Without the first constraint, XLA may gather before it converts to a narrower type.
        parts = jax.lax.with_sharding_constraint(self.array.astype(dtype), self.sharding)
        return jax.lax.with_sharding_constraint(parts, self.sharding.update(spec=PartitionSpec()))

    def scatter(self, gradient: jax.Array) -> "Sharded":
        """Reduce-scatters the gradient of the whole array, so that no device keeps all of it."""
        parts = jax.lax.with_sharding_constraint(gradient, self.sharding)
        return Sharded(parts.astype(self.array.dtype), self.sharding)


def device_count() -> int:
    """Returns the number of devices among which the step that is being traced splits its rows."""
    return jax.sharding.get_abstract_mesh().shape.get(AXIS, 1)


def on_each_device(function: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """Makes each device call `function` on its own part of the first axis of every argument."""
    if device_count() == 1:
        return function
    by_row = PartitionSpec(AXIS)
    return jax.shard_map(function, in_specs=by_row, out_specs=by_row, check_vma=False)
