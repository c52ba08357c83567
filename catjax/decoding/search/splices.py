"""The splice cost, which penalizes switching between source sentences within a summary sentence.

A small model that copies often jumps between two sentences at a word that they share, and the
result can contradict both. So a summary is aligned with its article, token by token, and each step
of the cheapest alignment costs a share of `decode.splice_cost`:

| Step | Share |
|---|---|
| Copying the next token | 0 |
| Starting or ending a sentence | The `SpliceTable` entry for that position |
| Skipping ahead within a sentence | The sum of the entries for both positions |
| Any other jump, or a token that is not copied | 1 |

If the article consists of the sentence ranker's selection, its sentences can be required in order.
Omitting one or going back then counts as a jump too. Between two sentences, the alignment's state
is then the index of the next one.

The alignment is found by the Viterbi algorithm. The code handles one beam of one article, and the
search vectorizes it over both.
Shapes: S article tokens, N = S + 1 sentence indices, V vocabulary.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from catjax.decoding.search.tokens import TokenProperties

#: Shares are integers, and this value is the full cost.
FULL = 32
NO_TOKEN = -1
# Text needs at most this many blank tokens in a row. Further ones are not free, or a model that
# dislikes the article's next word could repeat a case marker up to the length limit.
_FREE_BLANKS = 3


class Alignment(NamedTuple):
    """The cost of each alignment of a beam, relative to the cheapest."""

    inside_S: jax.Array  # The beam's last token is a copy of the token at this position.
    between_N: jax.Array  # The beam is between sentences, and the one with this index is next.
    blanks: jax.Array  # How many of the beam's last tokens are blank.


class SpliceTable(NamedTuple):
    """The article's visible tokens, and the share of the cost for splitting its text at each."""

    token_S: jax.Array  # It is padded with `NO_TOKEN`.
    sentence_S: jax.Array  # The number of the token's sentence, from 0.
    start_S: jax.Array  # For starting a sentence with the token.
    end_S: jax.Array  # For ending a sentence with it.
    leave_S: jax.Array  # For skipping from just after it.
    resume_S: jax.Array  # For skipping to it.
    #: Whether the sentences are required in order. Otherwise all have the index 0.
    in_order: jax.Array
    cost: jax.Array  # The log-probability that a share of `FULL` subtracts.

    def start(self) -> Alignment:
        """Returns the state of a beam with no tokens."""
        between_N = jnp.full(len(self.token_S) + 1, FULL).at[0].set(0)
        return Alignment(jnp.full_like(self.start_S, FULL), between_N, jnp.int32(0))

    def costs(self, tokens: TokenProperties, state: Alignment) -> jax.Array:
        """Returns what each next token would add to the cost of the cheapest alignment."""
        size, ended_N = len(tokens.folded), self._end_costs(state)
        folded_S = jnp.where(self.token_S == NO_TOKEN, size, tokens.folded[self.token_S])
        copy_V = jnp.full(size, FULL).at[folded_S].min(self._copy_costs(state), mode="drop")
        blank = FULL * (state.blanks >= _FREE_BLANKS)
        shares_V = jnp.where(_is_blank(tokens), blank, copy_V[tokens.folded])
        shares_V = jnp.where(tokens.stop, jnp.minimum(shares_V, ended_N.min()), shares_V)
        between_N = jnp.minimum(ended_N, state.between_N)
        last = (self.sentence_S.max() + 1) * self.in_order
        shares_V = jnp.where(tokens.line_break, between_N.min(), shares_V)
        return jnp.where(tokens.eos, between_N[last], shares_V) * self.cost / FULL

    def advance(self, tokens: TokenProperties, state: Alignment, token: jax.Array) -> Alignment:
        """Returns the state after `token`."""
        is_break, is_token_S = tokens.line_break[token], self.token_S != NO_TOKEN
        copies_S = is_token_S & (tokens.folded[self.token_S] == tokens.folded[token])
        # A token that is not copied leaves the alignment where it was.
        inside_S = jnp.where(copies_S, self._copy_costs(state), state.inside_S + FULL)
        inside_S = jnp.where(is_break, 2 * FULL, inside_S)
        between_N = state.between_N + jnp.where(is_break, 0, FULL)
        closes = is_break | tokens.stop[token]
        between_N = jnp.where(closes, jnp.minimum(self._end_costs(state), between_N), between_N)
        cheapest = jnp.minimum(inside_S.min(), between_N.min())
        inside_S, between_N = (jnp.minimum(x - cheapest, FULL) for x in (inside_S, between_N))
        states = (
            state._replace(blanks=state.blanks + 1),
            Alignment(inside_S, between_N, jnp.int32(0)),
        )
        return jax.tree.map(lambda a, b: jnp.where(_is_blank(tokens)[token], a, b), *states)

    def _end_costs(self, state: Alignment) -> jax.Array:
        """Returns, for each sentence index, the cost of reaching it by ending a sentence here."""
        next_S = (self.sentence_S + 1) * self.in_order
        return jnp.full_like(state.between_N, FULL).at[next_S].min(state.inside_S + self.end_S)

    def _copy_costs(self, state: Alignment) -> jax.Array:
        """Returns, for each position, the cost of copying its token next."""
        # With this offset, a running minimum does not reach from one sentence into the next.
        offset_S = 4 * FULL * self.sentence_S
        left_S = jax.lax.associative_scan(jnp.minimum, state.inside_S + self.leave_S - offset_S)
        skips_S = jnp.append(FULL, left_S[:-1] + offset_S[1:]) + self.resume_S
        starts_S = state.between_N[self.sentence_S * self.in_order] + self.start_S
        continues_S = jnp.append(FULL, state.inside_S[:-1])
        return jnp.minimum(jnp.minimum(continues_S, starts_S), jnp.minimum(skips_S, FULL))


def _is_blank(tokens: TokenProperties) -> jax.Array:
    """Marks the case markers and the bare space, which an alignment skips."""
    return tokens.marker | (tokens.starts_word & ~tokens.visible)
