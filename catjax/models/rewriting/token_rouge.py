"""ROUGE on token ids, for labels and rewards that are computed inside a training step."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from catjax.models.interface import within


class Text(NamedTuple):
    """Padded sequences of token ids, ...xL, and their lengths. Leading axes may be broadcast."""

    ids: jax.Array
    lengths: jax.Array

    @property
    def real(self) -> jax.Array:
        """Marks the ids that are not padding."""
        return within(self.lengths, self.ids.shape[-1])


def longest_common(a: Text, b: Text) -> jax.Array:
    """Returns the length of the longest common subsequence of each pair of sequences."""

    def row(above: jax.Array, token: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        same = (token[0][..., None] == b.ids) & token[1][..., None] & b.real
        diagonal = jnp.concatenate([jnp.zeros_like(above[..., :1]), above[..., :-1]], -1)
        best = jnp.maximum(above, diagonal + same)
        return jax.lax.associative_scan(jnp.maximum, best, axis=-1), None

    first = jnp.zeros(jnp.broadcast_shapes(a.ids[..., :1].shape, b.ids.shape), jnp.int32)
    last, _ = jax.lax.scan(row, first, (jnp.moveaxis(a.ids, -1, 0), jnp.moveaxis(a.real, -1, 0)))
    return last[..., -1]


def rouge_l(a: Text, b: Text) -> jax.Array:
    """Returns the ROUGE-L F1 of each pair of sequences."""
    return 2 * longest_common(a, b) / jnp.maximum(a.lengths + b.lengths, 1)


def rouge_1(a: Text, b: Text) -> jax.Array:
    """Returns the ROUGE-1 F1 of each pair of texts, which are BxNxL: B texts of N lines each."""
    (a_ids, a_real), (b_ids, b_real) = (
        (text.ids.reshape(len(a.ids), -1), text.real.reshape(len(a.ids), -1)) for text in (a, b)
    )
    so_far = jnp.tril((a_ids[:, :, None] == a_ids[:, None]) & a_real[:, None]).sum(-1)
    available = ((a_ids[:, :, None] == b_ids[:, None]) & b_real[:, None]).sum(-1)
    shared = jnp.sum(a_real & (so_far <= available), -1)
    return 2 * shared / jnp.maximum(a_real.sum(-1) + b_real.sum(-1), 1)
