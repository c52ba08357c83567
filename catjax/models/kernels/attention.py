"""Attention's arithmetic, on arrays of shape ...xHxLxE: heads, positions, width of a head.

Keys are ...xHxExL.
"""

from typing import Literal

import jax
import jax.numpy as jnp

_MASKED = -1e9
_LONG = 256  # From this many queries on, only one head's scores fit in a CPU's cache.


def mask(visible: jax.Array, bias: jax.Array | None) -> jax.Array:
    """What is added to the scores. A sum fuses with the products around it; a choice does not."""
    return jnp.where(visible, 0.0 if bias is None else bias, _MASKED)


def attend(
    q: jax.Array, k: jax.Array, v: jax.Array, visible: jax.Array, bias: jax.Array | None = None
) -> jax.Array:
    """Dot-product attention, with the softmax in float32. The caller scales the queries."""
    scores = jnp.einsum("...qe,...ek->...qk", q, k, preferred_element_type=jnp.float32)
    scores += mask(visible, bias)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    # Dividing after the product touches L x E numbers instead of L x L.
    mixed = jnp.einsum("...qk,...ke->...qe", weights.astype(v.dtype), v)
    return (mixed / weights.sum(-1, keepdims=True)).astype(v.dtype)


def log_weights(q_BxQxE: jax.Array, k_BxExL: jax.Array, lengths_B: jax.Array) -> jax.Array:
    """The logarithms of one head's weights."""
    scores = jnp.matmul(q_BxQxE, k_BxExL, preferred_element_type=jnp.float32)
    visible = jnp.arange(k_BxExL.shape[-1]) < lengths_B[:, None, None]
    return jax.nn.log_softmax(scores + mask(visible, None))


def attend_sequences(
    q: jax.Array,
    k: jax.Array,
    v: jax.Array,
    lengths_B: jax.Array | None,
    fused: bool,
    bias: jax.Array | None = None,
) -> jax.Array:
    """Attends to the first `lengths_B` keys of each row or, without lengths, causally."""
    if fused and bias is None:
        return attend_fused(q, k, v, lengths_B, "cudnn")
    keys = jnp.arange(k.shape[-1])
    visible = keys <= keys[:, None] if lengths_B is None else keys < lengths_B[:, None, None, None]
    if jax.default_backend() != "cpu" or q.shape[2] < _LONG:
        return attend(q, k, v, visible, bias)
    heads = jax.tree.map(lambda x: jnp.moveaxis(x, -3, 0)[..., None, :, :], (q, k, v, bias))
    y_HxBx1xLxE = jax.lax.map(lambda h: attend(h[0], h[1], h[2], visible, h[3]), heads)
    return y_HxBx1xLxE[:, :, 0].swapaxes(0, 1)


def attend_fused(
    q: jax.Array,
    k: jax.Array,
    v: jax.Array,
    lengths_B: jax.Array | None,
    implementation: Literal["xla", "cudnn"],
) -> jax.Array:
    """The same through JAX's fused kernel, which takes lengths in place of a padding mask."""
    return jax.nn.dot_product_attention(
        q.swapaxes(1, 2),
        jnp.moveaxis(k, 3, 1),
        v.swapaxes(1, 2),
        scale=1.0,
        is_causal=lengths_B is None,
        query_seq_lengths=None if lengths_B is None else jnp.full_like(lengths_B, q.shape[2]),
        key_value_seq_lengths=lengths_B,
        implementation=implementation,
    ).swapaxes(1, 2)


def split_heads(x_BxLxD: jax.Array, heads: int) -> jax.Array:
    return x_BxLxD.reshape(*x_BxLxD.shape[:-1], heads, -1).swapaxes(-2, -3)


def merge_heads(x_BxHxLxE: jax.Array) -> jax.Array:
    x = x_BxHxLxE.swapaxes(-2, -3)
    return x.reshape(*x.shape[:-2], -1)
