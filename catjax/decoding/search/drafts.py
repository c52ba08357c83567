"""Speculative decoding, with drafts that are copied from the article.

A summary mostly copies. So each beam guesses its next tokens from the place in the article that
matches its last ones, and the model reads all guesses in one pass. The search then takes one
ordinary step after another, for as long as every beam that it keeps has chosen its guess. The
result is that of a search without drafts, for any number of beams.

Shapes: K beams, R tokens that the model reads for each (the latest one and its draft), N = K x R,
S article tokens, V vocabulary.
"""

import jax
import jax.numpy as jnp

from catjax.decoding.search.beams import Beams, BeamStep
from catjax.decoding.search.plan import Query

_LONGEST_MATCH = 6  # Longer matches count alike, and the first of them is used.


def propose(query: Query, beams: Beams, length: int) -> jax.Array:
    """Returns each beam's latest token, followed by a draft of `length` tokens, as KxR."""
    if not length:
        return beams.live.last[:, None]
    article_S, back = jnp.asarray(query.article_S), jnp.arange(_LONGEST_MATCH)
    ends_S = jnp.arange(len(article_S))
    # Tokens before the start of either text get different negative ids, so that they never match.
    theirs = article_S.at[ends_S - back[:, None]].get(
        mode="fill", fill_value=-1, wrap_negative_indices=False
    )
    ours = jnp.where(back < beams.position, beams.live.tokens_T[:, beams.position - 1 - back], -2)
    matches_KxS = jnp.where(ours[:, :, None] == theirs, _LONGEST_MATCH, back[:, None]).min(1)
    matches_KxS *= ends_S + 1 < query.article_length
    starts_K = jnp.where(matches_KxS.any(-1), matches_KxS.argmax(-1) + 1, 0)
    drafts = article_S.at[starts_K[:, None] + jnp.arange(length)].get(mode="clip")
    return jnp.hstack([beams.live.last[:, None], drafts])


def advance(
    step: BeamStep,
    beams: Beams,
    tokens_KxR: jax.Array,
    logits_NxV: jax.Array,
    penalty_K: jax.Array | None,
) -> tuple[jax.Array, Beams]:
    """Advances the beams as far as the logits for their drafts allow, by at least one token.

    Returns, for each new beam, the index in N of the token before its latest, and the new state.
    """
    count, length = tokens_KxR.shape
    if length == 1:
        return step.advance(beams, logits_NxV, penalty_K)
    # The token that was guessed to follow each of the N. Nothing follows the end of a draft.
    guesses_N = jnp.pad(tokens_KxR[:, 1:], ((0, 0), (0, 1)), constant_values=-1).ravel()

    def is_guessed(state: tuple[jax.Array, Beams]) -> jax.Array:
        previous_K, (_, live, _, done) = state
        is_known_K = (guesses_N[previous_K] == live.last) | (live.log_p == -jnp.inf)
        return (previous_K[0] < 0) | (is_known_K.all() & ~done)

    def follow(state: tuple[jax.Array, Beams]) -> tuple[jax.Array, Beams]:
        latest_K = jnp.minimum(state[0] + 1, len(guesses_N) - 1)
        parents, new = step.advance(state[1], logits_NxV[latest_K], penalty_K)
        return latest_K[parents], new

    return jax.lax.while_loop(is_guessed, follow, (jnp.arange(count) * length - 1, beams))
