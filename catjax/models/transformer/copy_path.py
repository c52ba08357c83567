"""The copy path: a cross-attention layer that can copy before any training.

It is not in the paper. The query at step t is a per-channel filter over decoder states t, t-1, ...;
the key at article position i is such a filter over encoder states i-1, i-2, ...; the value is state
i. The two filters start equal and the projections start as multiples of the identity. So from the
first update a head finds where the last few tokens occur in the article, and fetches the token that
follows them.

Shapes: B articles, L positions, D width, N taps, which are the positions that a filter reads.
"""

import jax
import jax.numpy as jnp
from flax import linen as nn

QUERY_KEY_GAIN = 1.3
OUTPUT_GAIN = 1.5


def identity(gain: float) -> nn.initializers.Initializer:
    """Returns an initializer that makes a kernel `gain` times the identity matrix."""
    return lambda key, shape, dtype=jnp.float32: gain * jnp.eye(*shape, dtype=dtype)  # type: ignore


def init_filters(key: jax.Array, taps: int, width: int) -> jax.Array:
    """Returns equal filters for the query and the key, stacked as 2xNxD.

    Random signs keep one tap of the query from matching a different tap of the key.
    """
    magnitudes = 0.8 / (1 + 0.65 * jnp.arange(taps))
    filter_NxD = magnitudes[:, None] * jax.random.rademacher(key, (taps, width), jnp.float32)
    return jnp.stack([filter_NxD, filter_NxD])


def apply_filter(filter_NxD: jax.Array, x_BxLxD: jax.Array, delay: int) -> jax.Array:
    """Returns y[t] = sum over n of filter[n] * x[t - delay - n], with zeros before the start."""
    taps, length = len(filter_NxD), x_BxLxD.shape[1]
    padded = jnp.pad(x_BxLxD, ((0, 0), (taps - 1 + delay, 0), (0, 0)))
    weights = filter_NxD.astype(x_BxLxD.dtype)
    terms = [weights[n] * padded[:, taps - 1 - n :][:, :length] for n in range(taps)]
    return sum(terms[1:], terms[0])
