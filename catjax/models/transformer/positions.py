"""Position encodings: sinusoidal, rotary, and T5's relative bias."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from catjax.models.transformer.config import TransformerConfig


def sinusoids(positions: jax.Array, width: int) -> jax.Array:
    """Returns `width` features for each position, on a new last axis: sines, and then cosines."""
    angles = positions[..., None] * 10_000.0 ** (-jnp.arange(0, width, 2) / width)
    # Without the barrier XLA recomputes them for every row and head that they are applied to.
    return jax.lax.optimization_barrier(jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1))


def rotate(x: jax.Array, positions: jax.Array) -> jax.Array:
    """Applies rotary position embeddings (Su et al. 2021) to queries or keys."""
    sin, cos = jnp.split(sinusoids(positions, x.shape[-1]), 2, axis=-1)
    a, b = jnp.split(x, 2, axis=-1)
    return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1).astype(x.dtype)


class RelativeBias(nn.Module):
    """T5's learned bias on attention scores, with one number for each head and range of distances.

    With `bidirectional`, half of the buckets are for keys after the query, as an encoder needs.
    """

    config: TransformerConfig
    bidirectional: bool

    @nn.compact
    def __call__(self, offsets: jax.Array) -> jax.Array:
        """Returns the bias, ...xHxQxL, for H heads, Q queries and L keys.

        `offsets` is ...xQxL, and holds each key's position minus its query's.
        """
        count, farthest = self.config.relative_buckets, self.config.relative_distance
        table = self.param("table", nn.initializers.normal(0.02), (count, self.config.heads))
        if self.bidirectional:
            back = _buckets(count // 2, farthest)
            ahead = back[1:] + count // 2
        else:
            back = _buckets(count, farthest)
            ahead = np.zeros(farthest, int)
        by_offset = table[np.concatenate([back[::-1], ahead])].T
        return jnp.moveaxis(by_offset[:, jnp.clip(offsets, -farthest, farthest) + farthest], 0, -3)


def _buckets(count: int, farthest: int) -> np.ndarray:
    """Returns the bucket of each distance from 0 to `farthest`.

    Half of the `count` buckets hold one distance each, and the rest widen logarithmically.
    """
    exact, distances = count // 2, np.arange(farthest + 1)
    spread = np.log(np.maximum(distances, 1) / exact) / np.log(farthest / exact)
    wide = exact + (spread * (count - exact) + 1e-6).astype(int)
    return np.where(distances < exact, distances, np.minimum(wide, count - 1))
