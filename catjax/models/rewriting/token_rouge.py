"""ROUGE on token ids, for labels and rewards that are computed inside a training step."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from catjax.models.interface import within


class Text(NamedTuple):
    """Rows of ids with any leading axes, which broadcast against another text's."""

    ids: jax.Array
    lengths: jax.Array

    @property
    def real(self) -> jax.Array:
        return within(self.lengths, self.ids.shape[-1])


def longest_common(a: Text, b: Text) -> jax.Array:
    """The length of each pair's longest common subsequence."""

    def row(above: jax.Array, token: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        same = (token[0][..., None] == b.ids) & token[1][..., None] & b.real
        diagonal = jnp.concatenate([jnp.zeros_like(above[..., :1]), above[..., :-1]], -1)
        return jax.lax.associative_scan(
            jnp.maximum, jnp.maximum(above, diagonal + same), axis=-1
        ), None

    first = jnp.zeros(jnp.broadcast_shapes(a.ids[..., :1].shape, b.ids.shape), jnp.int32)
    return jax.lax.scan(row, first, (jnp.moveaxis(a.ids, -1, 0), jnp.moveaxis(a.real, -1, 0)))[0][
        ..., -1
    ]


def rouge_l(a: Text, b: Text) -> jax.Array:
    """The F1 of each pair."""
    return 2 * longest_common(a, b) / jnp.maximum(a.lengths + b.lengths, 1)


def rouge_1(a: Text, b: Text) -> jax.Array:
    """The F1 of each article, whose lines lie on the second axis."""
    (a_ids, a_real), (b_ids, b_real) = (
        (text.ids.reshape(len(a.ids), -1), text.real.reshape(len(a.ids), -1)) for text in (a, b)
    )
    so_far = jnp.tril((a_ids[:, :, None] == a_ids[:, None]) & a_real[:, None]).sum(-1)
    available = ((a_ids[:, :, None] == b_ids[:, None]) & b_real[:, None]).sum(-1)
    shared = jnp.sum(a_real & (so_far <= available), -1)
    return 2 * shared / jnp.maximum(a_real.sum(-1) + b_real.sum(-1), 1)
