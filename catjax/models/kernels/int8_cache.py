"""A key/value cache in 8 bits, a quarter of what a CPU would read from memory in float32.

Each key and each value has its own scale, so a slot never depends on another, or on padding. The
cache is the left operand of both its products, which XLA reads without a copy.

Shapes: B articles, H heads, Q queries, L slots, E width of a head, and I and O for the inputs and
outputs of a product.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier

from catjax.models.kernels import int8
from catjax.models.kernels.attention import mask
from catjax.models.kernels.cache import scatter

_RESIDUAL_SCALE = 254  # A rounding error of at most a half, times this, fits in 8 bits again.


class Int8Cache(NamedTuple):
    """One attention layer's keys and values. Its methods do what those of `Cache` do."""

    values_BxHxExL: jax.Array
    keys_BxHxLxE: jax.Array
    value_scale_BxHxL: jax.Array
    key_scale_BxHxL: jax.Array

    @classmethod
    def of(cls, keys_BxHxLxE: jax.Array, values_BxHxLxE: jax.Array) -> "Int8Cache":
        keys, key_scale = int8.quantize(keys_BxHxLxE)
        values, value_scale = int8.quantize(values_BxHxLxE)
        return cls(values.astype(jnp.int8).mT, keys.astype(jnp.int8), value_scale, key_scale)

    @property
    def length(self) -> int:
        return self.keys_BxHxLxE.shape[2]

    def write(
        self, slots_BxQ: jax.Array, k_BxHxQxE: jax.Array, v_BxHxQxE: jax.Array
    ) -> "Int8Cache":
        slot = slots_BxQ[:, None]
        values_BxHxExQ, *others = self.of(k_BxHxQxE, v_BxHxQxE)
        return Int8Cache(
            scatter(self.values_BxHxExL, (slice(None), slot), values_BxHxExQ.mT),
            *(scatter(old, (slot,), new) for old, new in zip(self[1:], others, strict=True)),
        )

    def attend(
        self, q_BxHxQxE: jax.Array, visible: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        q, q_scale = int8.quantize(q_BxHxQxE)
        scores = _product(self.keys_BxHxLxE, q) * q_scale[..., None]
        scores = scores * self.key_scale_BxHxL[:, :, None] + mask(visible, bias)
        weights = jnp.exp(scores - scores.max(-1, keepdims=True))
        # Most weights would round to zero in 8 bits. So the rounding residuals are multiplied too,
        # as extra queries, which cost little compared with reading the cache.
        scaled = weights * self.value_scale_BxHxL[:, :, None]
        coarse, scale = int8.quantize(scaled)
        fine = jnp.rint((scaled * (1 / scale)[..., None] - coarse) * _RESIDUAL_SCALE)
        both = _product(self.values_BxHxExL, jnp.concatenate([coarse, fine], -2))
        coarse, fine = jnp.split(both, 2, -2)
        return (coarse + fine / _RESIDUAL_SCALE) * (scale / weights.sum(-1))[..., None]

    def first_head(self) -> jax.Array:
        return self.keys_BxHxLxE[:, 0].mT * self.key_scale_BxHxL[:, :1]


def _product(cache_BxHxOxI: jax.Array, rounded_BxHxQxI: jax.Array) -> jax.Array:
    """Returns BxHxQxO in int32. The barriers keep XLA from swapping or widening the operands."""
    x = optimization_barrier(rounded_BxHxQxI.astype(jnp.int8))
    y = jnp.einsum("bhoi,bhqi->bhoq", cache_BxHxOxI, x, preferred_element_type=jnp.int32)
    return optimization_barrier(y).mT
