"""Salience: a learned bonus on the logits of the tokens that the article has.

It is not in the paper. Attention can fetch a few of the article's tokens at a time, but cannot
signal that a token is absent from the article. So the encoder predicts a weight for each position.
A token's salience is log(1 + the sum of its weights), and the decoder scales it with a gate at each
step. Shapes: B articles, S article tokens, L summary tokens or beams, D width, V vocabulary.
"""

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.interface import within

_INITIAL_LOG_WEIGHT = 2.0


class Salience(nn.Module):
    """Two linear functions, one of the encoder's output and one of the decoder's."""

    width: int
    vocab_size: int

    def setup(self) -> None:
        self.weight, self.gate = (
            self.param(name, nn.initializers.zeros, self.width) for name in ("weight", "gate")
        )

    def of(self, article_BxS: jax.Array, lengths_B: jax.Array, encoded: jax.Array) -> jax.Array:
        """Returns each token's salience, BxV, which is 0 for one that the article lacks."""
        weights_BxS = jnp.exp(_INITIAL_LOG_WEIGHT + self._dot(encoded, self.weight))
        weights_BxS *= within(lengths_B, article_BxS.shape[1])
        sums = jax.vmap(lambda ids, weights: jnp.zeros(self.vocab_size).at[ids].add(weights))
        return jnp.log1p(sums(article_BxS, weights_BxS))

    def bonus(self, salience_BxV: jax.Array, x_BxLxD: jax.Array) -> jax.Array:
        """Returns what to add to the logits, BxLxV, for the decoder's output."""
        return (1 + self._dot(x_BxLxD, self.gate))[..., None] * salience_BxV[:, None]

    def _dot(self, x: jax.Array, vector_D: jax.Array) -> jax.Array:
        return (x.astype(jnp.float32) * vector_D).sum(-1)
