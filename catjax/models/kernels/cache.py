"""Keys and values as a decoding step reads them: all of them, for a few queries.

XLA's CPU kernels copy a wide operand before they multiply, which here costs more than the product.
So on a CPU the cache is cut into tiles that they read in place. Elsewhere it is one tile.
Shapes: N tiles of W positions, H heads of width E, which is cut into parts of width P, Q queries.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.models.kernels.attention import mask

_TILE = 32  # The widest operand that is read in place with AVX2.


class Cache(NamedTuple):
    keys_BxHxNxExW: jax.Array
    values_BxHxNxWxP: list[jax.Array]

    @classmethod
    def of(cls, keys_BxHxLxE: jax.Array, values_BxHxLxE: jax.Array) -> "Cache":
        rows, heads, length, width = keys_BxHxLxE.shape
        tile, part = (_TILE, _TILE) if jax.default_backend() == "cpu" else (length, width)

        def tiles(x: jax.Array) -> jax.Array:
            x = jnp.pad(x, ((0, 0), (0, 0), (0, -length % tile), (0, 0)))
            return x.reshape(rows, heads, -1, tile, width)

        return cls(tiles(keys_BxHxLxE).mT, _parts(tiles(values_BxHxLxE), part))

    @property
    def length(self) -> int:
        return self.keys_BxHxNxExW.shape[2] * self.keys_BxHxNxExW.shape[4]

    def write(self, slots_BxQ: jax.Array, k_BxHxQxE: jax.Array, v_BxHxQxE: jax.Array) -> "Cache":
        keys, values = self
        row, head = jnp.arange(len(keys))[:, None, None], jnp.arange(keys.shape[1])[:, None]
        tile, place = jnp.divmod(slots_BxQ[:, None], keys.shape[-1])
        promises: dict[str, Any] = {"unique_indices": True, "mode": "promise_in_bounds"}
        parts = zip(values, _parts(v_BxHxQxE, values[0].shape[-1]), strict=True)
        return Cache(
            keys.at[row, head, tile, :, place].set(k_BxHxQxE, **promises),
            [old.at[row, head, tile, place].set(new, **promises) for old, new in parts],
        )

    def attend(
        self, q_BxHxQxE: jax.Array, visible: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        """`attention.attend`. `visible` and `bias` may end before the last tile does."""
        keys, values = self
        q = jnp.broadcast_to(q_BxHxQxE[:, :, None], (*keys.shape[:3], *q_BxHxQxE.shape[2:]))
        scores = jnp.matmul(q, keys, preferred_element_type=jnp.float32)
        scores += self._in_tiles(mask(visible, bias))
        weights = jnp.exp(scores - scores.max((2, 4), keepdims=True))
        mixed = [
            jnp.matmul(weights.astype(keys.dtype), part, preferred_element_type=jnp.float32).sum(2)
            for part in values
        ]
        return (jnp.concatenate(mixed, -1) / weights.sum((2, 4))[..., None]).astype(keys.dtype)

    def first_head(self) -> jax.Array:
        """Its keys, BxExL."""
        return jax.lax.collapse(self.keys_BxHxNxExW[:, 0].swapaxes(1, 2), 2)

    def _in_tiles(self, x_BxHxQxL: jax.Array) -> jax.Array:
        rest = (0, 0), (0, 0), (0, 0), (0, self.length - x_BxHxQxL.shape[-1])
        x = jnp.pad(x_BxHxQxL, rest, constant_values=-jnp.inf)
        return x.reshape(*x.shape[:3], -1, self.keys_BxHxNxExW.shape[-1]).swapaxes(2, 3)


def _parts(x: jax.Array, width: int) -> list[jax.Array]:
    return [x[..., start : start + width] for start in range(0, x.shape[-1], width)]
