"""The key/value cache, laid out for a decoding step, where a few queries read all of it.

XLA's CPU kernels copy a wide operand before they multiply, and here the copy costs more than the
product. So on a CPU the cache is split into tiles that are narrow enough to be read without a copy.

An accelerator writes fastest along any axis but the last, so there the width of a head comes last,
as in MaxText.

Shapes: B articles, H heads, Q queries, L slots in N tiles of W each, and E the width of a head,
which for the values is split into parts of width P.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.models.kernels.attention import attend, mask

_TILE = 32  # The widest operand that is read in place with AVX2.


def make_cache(
    keys_BxHxLxE: jax.Array, values_BxHxLxE: jax.Array, platform: str
) -> "Cache | TiledCache":
    """Returns the keys and values in the platform's layout."""
    return (TiledCache.of if platform == "cpu" else Cache)(keys_BxHxLxE, values_BxHxLxE)


class Cache(NamedTuple):
    """One attention layer's keys and values, for the article or for the summary so far."""

    keys_BxHxLxE: jax.Array
    values_BxHxLxE: jax.Array

    @property
    def length(self) -> int:
        """The number of slots, padding included."""
        return self.keys_BxHxLxE.shape[2]

    def write(self, slots_BxQ: jax.Array, k_BxHxQxE: jax.Array, v_BxHxQxE: jax.Array) -> "Cache":
        """Returns the cache with Q new keys and values in each row, at slots that must differ."""
        index, (keys, values) = (slots_BxQ[:, None],), self
        return Cache(scatter(keys, index, k_BxHxQxE), scatter(values, index, v_BxHxQxE))

    def attend(
        self, q_BxHxQxE: jax.Array, visible: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        """Returns the attention's output, BxHxQxE. `visible` and `bias` broadcast to BxHxQxL."""
        return attend(q_BxHxQxE, self.keys_BxHxLxE.mT, self.values_BxHxLxE, visible, bias)

    def first_head(self) -> jax.Array:
        """Returns the first head's keys, as BxExL."""
        return self.keys_BxHxLxE[:, 0].mT


class TiledCache(NamedTuple):
    """A `Cache` for a CPU."""

    keys_BxHxNxExW: jax.Array
    values_BxHxNxWxP: list[jax.Array]

    @classmethod
    def of(cls, keys_BxHxLxE: jax.Array, values_BxHxLxE: jax.Array) -> "TiledCache":
        """Splits keys and values into tiles, and pads the last tile with zeros."""
        rows, heads, length, width = keys_BxHxLxE.shape

        def tiles(x: jax.Array) -> jax.Array:
            x = jnp.pad(x, ((0, 0), (0, 0), (0, -length % _TILE), (0, 0)))
            return x.reshape(rows, heads, -1, _TILE, width)

        return cls(tiles(keys_BxHxLxE).mT, _parts(tiles(values_BxHxLxE), _TILE))

    @property
    def length(self) -> int:
        return self.keys_BxHxNxExW.shape[2] * self.keys_BxHxNxExW.shape[4]

    def write(
        self, slots_BxQ: jax.Array, k_BxHxQxE: jax.Array, v_BxHxQxE: jax.Array
    ) -> "TiledCache":
        keys, values = self
        tile, offset = jnp.divmod(slots_BxQ[:, None], keys.shape[-1])
        parts = zip(values, _parts(v_BxHxQxE, values[0].shape[-1]), strict=True)
        return TiledCache(
            scatter(keys, (tile, slice(None), offset), k_BxHxQxE),
            [scatter(old, (tile, offset), new) for old, new in parts],
        )

    def attend(
        self, q_BxHxQxE: jax.Array, visible: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        """`visible` and `bias` need not cover the last tile's padding."""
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
        return jax.lax.collapse(self.keys_BxHxNxExW[:, 0].swapaxes(1, 2), 2)

    def _in_tiles(self, x_BxHxQxL: jax.Array) -> jax.Array:
        rest = (0, 0), (0, 0), (0, 0), (0, self.length - x_BxHxQxL.shape[-1])
        x = jnp.pad(x_BxHxQxL, rest, constant_values=-jnp.inf)
        return x.reshape(*x.shape[:3], -1, self.keys_BxHxNxExW.shape[-1]).swapaxes(2, 3)


def scatter(array: jax.Array, index: tuple[Any, ...], new: jax.Array) -> jax.Array:
    """Writes `new`, BxHxQx..., into every row and head of a cache array.

    `index` addresses the axes after B and H, with arrays of shape Bx1xQ whose entries are distinct.
    """
    row, head = jnp.arange(array.shape[0])[:, None, None], jnp.arange(array.shape[1])[:, None]
    return array.at[row, head, *index].set(new, unique_indices=True, mode="promise_in_bounds")


def _parts(x: jax.Array, width: int) -> list[jax.Array]:
    return [x[..., start : start + width] for start in range(0, x.shape[-1], width)]
