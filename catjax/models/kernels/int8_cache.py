"""A key/value cache in 8 bits, which a CPU reads from memory four times as fast as float32.

Each key and each value has its own scale, so a slot never depends on another, or on padding.
Shapes: B articles, H heads, Q queries, L slots, E width of a head.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.models.kernels import int8
from catjax.models.kernels.attention import mask

_FINE = 254  # A rounding error of at most a half, times this, fits in 8 bits again.


class Int8Cache(NamedTuple):
    """One attention layer's keys and values, with the methods of `Cache`."""

    keys_BxHxExL: jax.Array
    values_BxHxLxE: jax.Array
    key_scale_BxHxL: jax.Array
    value_scale_BxHxL: jax.Array

    @classmethod
    def of(cls, keys_BxHxLxE: jax.Array, values_BxHxLxE: jax.Array) -> "Int8Cache":
        """Rounds the keys and the values."""
        (keys, key_scale), (values, value_scale) = map(
            int8.quantize, (keys_BxHxLxE, values_BxHxLxE)
        )
        return cls(keys.astype(jnp.int8).mT, values.astype(jnp.int8), key_scale, value_scale)

    @property
    def length(self) -> int:
        return self.keys_BxHxExL.shape[-1]

    def write(
        self, slots_BxQ: jax.Array, k_BxHxQxE: jax.Array, v_BxHxQxE: jax.Array
    ) -> "Int8Cache":
        rows, heads = k_BxHxQxE.shape[:2]
        row, head, slot = (
            jnp.arange(rows)[:, None, None],
            jnp.arange(heads)[:, None],
            slots_BxQ[:, None],
        )
        promises: dict[str, Any] = {"unique_indices": True, "mode": "promise_in_bounds"}
        keys, *others = self.of(k_BxHxQxE, v_BxHxQxE)
        pairs = zip(self[1:], others, strict=True)
        return Int8Cache(
            self.keys_BxHxExL.at[row, head, :, slot].set(keys.mT, **promises),
            *(old.at[row, head, slot].set(new, **promises) for old, new in pairs),
        )

    def attend(
        self, q_BxHxQxE: jax.Array, visible: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        scores = _product(q_BxHxQxE, self.keys_BxHxExL) * self.key_scale_BxHxL[:, :, None]
        scores += mask(visible, bias)
        weights = jnp.exp(scores - scores.max(-1, keepdims=True))
        mixed = _product(weights * self.value_scale_BxHxL[:, :, None], self.values_BxHxLxE)
        return mixed / weights.sum(-1, keepdims=True)

    def first_head(self) -> jax.Array:
        return self.keys_BxHxExL[:, 0] * self.key_scale_BxHxL[:, :1]


def _product(x: jax.Array, rounded: jax.Array) -> jax.Array:
    """Returns x @ rounded, where the second operand is int8.

    Most attention weights would round to zero in 8 bits. So the error of rounding x is multiplied
    too, as further rows, which cost little beside reading the cache.
    """
    coarse, scale = int8.quantize(x)
    fine = jnp.rint((x * (1 / scale)[..., None] - coarse) * _FINE)
    both = jax.lax.optimization_barrier(jnp.concatenate([coarse, fine], -2).astype(jnp.int8))
    coarse, fine = jnp.split(jnp.matmul(both, rounded, preferred_element_type=jnp.int32), 2, -2)
    return (coarse + fine / _FINE) * scale[..., None]
