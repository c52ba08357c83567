"""Bottom-Up's content selector (Gehrmann, Deng and Rush 2018), which predicts what is copied.

Shapes: B articles, S article tokens, T summary tokens.
"""

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.interface import within
from catjax.models.pointer.config import PointerConfig
from catjax.models.pointer.recurrence import BiLstm, dense


class Selector(nn.Module):
    """A two-layer bidirectional LSTM tagger, which shares nothing with the summarizer."""

    config: PointerConfig
    vocab_size: int

    @nn.compact
    def __call__(self, article_BxS: jax.Array, lengths_B: jax.Array, train: bool) -> jax.Array:
        """Returns, for each token of the articles, the logit that the summary copies it."""
        width, dtype = self.config.selector_width, self.config.dtype
        x = nn.Embed(self.vocab_size, width, name="embed")(article_BxS) * width**0.5
        for i in range(2):
            x = nn.Dropout(self.config.dropout)(x, deterministic=not train)
            _, x = BiLstm(width, dtype, name=f"layer_{i}")(x, within(lengths_B, x.shape[1]))
        return dense(1, dtype, name="output")(x)[..., 0].astype(jnp.float32)


def copied(matches_SxT: jax.Array) -> jax.Array:
    """Returns the selector's labels for one article, of shape S: which tokens count as copied.

    `matches_SxT` says which of the article's tokens equal which of the summary's. From left to
    right, the article is split into the longest runs of tokens that the summary has too. A run's
    tokens count as copied, unless an earlier run was the same.
    """

    def extend(runs_T: jax.Array, matches_T: jax.Array) -> tuple[jax.Array, jax.Array]:
        runs_T = jnp.where(matches_T, jnp.append(runs_T[1:], 0) + 1, 0)
        return runs_T, runs_T

    def split(left: jax.Array, longest: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.where(left > 1, left - 1, longest), left <= 1

    length, width = matches_SxT.shape
    # [i, j] is the length of the common run that starts at article token i and summary token j.
    _, runs_SxT = jax.lax.scan(extend, jnp.zeros(width, jnp.int32), matches_SxT, reverse=True)
    longest_S, positions_S = runs_SxT.max(1), jnp.arange(length)
    _, starts_S = jax.lax.scan(split, jnp.int32(0), longest_S)
    # Two runs are the same if they are as long and first occur at one position in the summary.
    run_id_S = longest_S * width + runs_SxT.argmax(1)
    repeated_S = (
        starts_S & (run_id_S[:, None] == run_id_S) & (positions_S < positions_S[:, None])
    ).any(1)
    return ((longest_S > 0) & ~repeated_S)[jax.lax.cummax(jnp.where(starts_S, positions_S, 0))]
