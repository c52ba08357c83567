"""Dot-product attention over whole sequences.

Shapes: B rows of a batch, H heads, L positions, Q queries, E width of a head, D = H x E. Queries
and values are ...xHxLxE. Keys are transposed, ...xHxExL. The caller scales the queries.
"""

from typing import Literal

import jax
import jax.numpy as jnp

from catjax.config import ModelConfig
from catjax.models.kernels import sharding

_MASKED = -1e9
_LONG = 256  # From this many queries on, only one head's scores fit in a CPU's cache.


def mask(visible: jax.Array, bias: jax.Array | None) -> jax.Array:
    """Returns what to add to scores: the bias or 0 where `visible`, and -1e9 elsewhere.

    XLA fuses an addition with the matrix products around it, which it does not do for a `where`.
    """
    return jnp.where(visible, 0.0 if bias is None else bias, _MASKED)


def attend(
    q: jax.Array, k: jax.Array, v: jax.Array, visible: jax.Array, bias: jax.Array | None = None
) -> jax.Array:
    """Returns softmax(q k + bias) v over the visible keys, with the softmax in float32."""
    scores = jnp.einsum("...qe,...ek->...qk", q, k, preferred_element_type=jnp.float32)
    scores += mask(visible, bias)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    # Dividing after the product touches L x E numbers instead of L x L.
    mixed = jnp.einsum("...qk,...ke->...qe", weights.astype(v.dtype), v)
    return (mixed / weights.sum(-1, keepdims=True)).astype(v.dtype)


def log_weights(q_BxQxE: jax.Array, k_BxExL: jax.Array, lengths_B: jax.Array) -> jax.Array:
    """Returns one head's log attention weights, BxQxL, over the first `lengths_B` keys."""
    scores = jnp.matmul(q_BxQxE, k_BxExL, preferred_element_type=jnp.float32)
    visible = jnp.arange(k_BxExL.shape[-1]) < lengths_B[:, None, None]
    return jax.nn.log_softmax(scores + mask(visible, None))


def attend_sequences(
    q: jax.Array,
    k: jax.Array,
    v: jax.Array,
    lengths_B: jax.Array | None,
    config: ModelConfig,
    bias: jax.Array | None = None,
) -> jax.Array:
    """Attends to the first `lengths_B` keys of each row or, without lengths, causally.

    The config says which kernel to use. A `bias` is HxQxL, the same for every row.
    """
    if config.attention == "cudnn":
        return attend_fused(q, k, v, lengths_B, "cudnn", bias)
    keys = jnp.arange(k.shape[-1])
    visible = keys <= keys[:, None] if lengths_B is None else keys < lengths_B[:, None, None, None]
    if config.platform != "cpu" or q.shape[2] < _LONG:
        return attend(q, k, v, visible, bias)
    # On a CPU, long sequences are attended to one head at a time.
    heads = jax.tree.map(lambda x: jnp.moveaxis(x, -3, 0)[..., None, :, :], (q, k, v, bias))
    y_HxBx1xLxE = jax.lax.map(lambda h: attend(h[0], h[1], h[2], visible, h[3]), heads)
    return y_HxBx1xLxE[:, :, 0].swapaxes(0, 1)


def attend_fused(
    q: jax.Array,
    k: jax.Array,
    v: jax.Array,
    lengths_B: jax.Array | None,
    implementation: Literal["xla", "cudnn"],
    bias: jax.Array | None = None,
) -> jax.Array:
    """Computes `attend_sequences` through `jax.nn.dot_product_attention`.

    Each device calls the kernel on its own rows. JAX's own rule for partitioning the kernel is a
    Python callback, with which a program cannot be kept in the persistent compilation cache.
    """
    queries, keys = q.shape[2], k.shape[3]
    # Some versions of cuDNN's kernel refuse odd lengths. No real query sees the position added.
    q, k, v = (
        jnp.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, 0), (0, 0)))
        for x in (q.swapaxes(1, 2), jnp.moveaxis(k, 3, 1), v.swapaxes(1, 2))
    )
    if bias is not None:  # Each device gets one copy, which the kernel applies to all its rows.
        bias = jnp.pad(bias.astype(q.dtype), ((0, 0), (0, queries % 2), (0, keys % 2)))
        bias = jnp.broadcast_to(bias, (sharding.device_count(), *bias.shape))

    @sharding.on_each_device
    def kernel(
        q: jax.Array, k: jax.Array, v: jax.Array, bias: jax.Array | None, lengths: jax.Array | None
    ) -> jax.Array:
        return jax.nn.dot_product_attention(
            *(q, k, v, bias),
            scale=1.0,
            is_causal=lengths is None,
            query_seq_lengths=None if lengths is None else jnp.full_like(lengths, q.shape[1]),
            key_value_seq_lengths=lengths,
            implementation=implementation,
        )

    return kernel(q, k, v, bias, lengths_B)[:, :queries].swapaxes(1, 2)


def split_heads(x_BxLxD: jax.Array, heads: int) -> jax.Array:
    """Reshapes BxLxD to BxHxLxE."""
    return x_BxLxD.reshape(*x_BxLxD.shape[:-1], heads, -1).swapaxes(-2, -3)


def merge_heads(x_BxHxLxE: jax.Array) -> jax.Array:
    """Reshapes BxHxLxE to BxLxD."""
    x = x_BxHxLxE.swapaxes(-2, -3)
    return x.reshape(*x.shape[:-2], -1)
