"""Keyword coverage: the reward that a beam would hold after each possible token.

A keyword in use earns its worth, once. A phrase under way holds the share of its tokens written so
far, which keeps it in the beam, and holds nothing again if the next token leaves it.

Functions here see one beam of one article; the search maps them over both. N is the table's width.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from catjax.decoding.search.tokens import TokenProperties


class KeywordTable(NamedTuple):
    """Every spelling of every keyword, end to end, one token to a slot."""

    token: ArrayLike
    keyword: ArrayLike  # The keyword's number; -1 in an empty slot.
    first: ArrayLike
    last: ArrayLike
    whole: ArrayLike
    share: ArrayLike  # Of its spelling, up to and including this slot.
    worth: ArrayLike  # The keyword's reward.


class KeywordState(NamedTuple):
    matched_N: jax.Array  # The text ends with this slot's spelling, up to this slot.
    used_N: jax.Array  # This slot's keyword is in the text for good.
    in_word: jax.Array
    credit: jax.Array


class Reward:
    def __init__(self, table: KeywordTable, traits: TokenProperties) -> None:
        self._token, keyword, self._first, self._last, self._whole, self._share, self._worth = (
            jnp.asarray(column) for column in table
        )
        self._traits = traits
        slots = jnp.arange(len(keyword))
        self._same_NxN = (keyword[:, None] == keyword) & (keyword >= 0)
        self._leads = (keyword >= 0) & (keyword != jnp.append(-1, keyword[:-1]))
        self._number_NxN = keyword[:, None] == slots
        # Where one token advances two spellings of a keyword, only the one furthest on counts.
        share, token = self._share[:, None], self._token[:, None]
        further = (share > self._share) | ((share == self._share) & (slots[:, None] < slots))
        self._outdoes_NxN = self._same_NxN & (token == self._token) & further
        #: The most that a summary can be credited with.
        self.ceiling = self._total(self._leads)

    def start(self) -> KeywordState:
        nothing = jnp.zeros_like(self._first)
        return KeywordState(nothing, nothing, jnp.array(False), jnp.zeros((), jnp.float32))

    def add(self, state: KeywordState, scores_V: jax.Array, allowed_V: jax.Array) -> jax.Array:
        """Adds the beam's whole credit after each allowed token. The rest score minus infinity."""
        continues_V, at_end = self._traits.opens_with_letter, self._used_if_word_ends(state)
        ready = self._ready(state)
        used = jnp.where(continues_V[self._token], state.used_N, at_end)
        earns = ready & ~used & ~_reach(ready, self._outdoes_NxN)
        # The order and the stack are for XLA on a CPU, which else repeats work for every token.
        scores_V = scores_V.at[self._token].add(jnp.where(earns, self._share * self._worth, 0))
        scores_V = jnp.where(allowed_V, scores_V, -jnp.inf)
        inside, after = jax.vmap(self._total)(jnp.stack([state.used_N, at_end]))
        credit_V = jnp.where(continues_V, inside, after)
        return scores_V + jnp.where(self._traits.marker, state.credit, credit_V)

    def advance(self, state: KeywordState, token: jax.Array, credit: jax.Array) -> KeywordState:
        traits = self._traits
        matched = self._ready(state) & (self._token == token)
        used = jnp.where(
            traits.opens_with_letter[token], state.used_N, self._used_if_word_ends(state)
        )
        used |= _reach(matched & self._last & ~self._whole, self._same_NxN)
        new = KeywordState(matched, used, traits.closes_with_letter[token], credit)
        return jax.tree.map(lambda a, b: jnp.where(traits.marker[token], a, b), state, new)

    def end(self, state: KeywordState) -> tuple[jax.Array, jax.Array]:
        """The credit, and used_N by keyword number, if the summary ends here."""
        used = self._used_if_word_ends(state)
        return self._total(used), _reach(used, self._number_NxN)

    def _ready(self, state: KeywordState) -> jax.Array:
        """The slots that their token would match next."""
        inside_word = self._whole & state.in_word & self._traits.opens_with_letter[self._token]
        follows = jnp.roll(state.matched_N & ~self._last, 1)
        return jnp.where(self._first, ~inside_word, follows)

    def _used_if_word_ends(self, state: KeywordState) -> jax.Array:
        return state.used_N | _reach(state.matched_N & self._last, self._same_NxN)

    def _total(self, used_N: jax.Array) -> jax.Array:
        return jnp.sum(self._worth, where=used_N & self._leads)


def _reach(slots_N: jax.Array, links_NxN: jax.Array) -> jax.Array:
    """The slots that any of `slots_N` links to."""
    return slots_N.astype(jnp.float32) @ links_NxN.astype(jnp.float32) > 0
