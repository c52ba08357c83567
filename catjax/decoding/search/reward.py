"""Keyword coverage: the reward that a beam would have after each possible next token.

Section 3.3 of the Copy and Transform paper scores a summary y of an article x as

    s(x, y) = log p(y | x) + β · |kw(x) ∩ y|,

so each keyword adds β once, however often it is used. The second term is the "reward". The paper's
keywords are single tokens. Here a keyword may be a phrase with several spellings and its own β. A
beam that is partway through a spelling has that fraction of β, which keeps it among the best beams,
and loses the fraction if its next token leaves the spelling.

The code handles one beam of one article, and the search vectorizes it over both.
Shapes: N positions in the keyword table, V vocabulary.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from catjax.decoding.search.tokens import TokenProperties


class KeywordTable(NamedTuple):
    """An article's keywords as arrays of shape N: all their spellings, end to end.

    Each position holds one token. The keywords "Jo Reed" and "pier" could be laid out like this:

        token     jo    re    ed    pier  (padding)
        keyword   0     0     0     1     -1
        first     yes   no    no    yes   no
        last      no    no    yes   yes   no
        fraction  1/3   2/3   1     1     0
    """

    token: ArrayLike
    keyword: ArrayLike  # The keyword's index in the article's list.
    first: ArrayLike  # Whether a spelling starts here.
    last: ArrayLike  # Whether a spelling ends here.
    whole: ArrayLike  # Whether the keyword counts only between word boundaries.
    fraction: ArrayLike  # How much of the spelling is written once this token is.
    beta: ArrayLike  # The reward for the complete keyword.


class KeywordState(NamedTuple):
    """One beam's progress on each keyword."""

    matched_N: jax.Array  # The beam ends with this position's spelling, up to this position.
    used_N: jax.Array  # This position's keyword is complete, and no later token can undo that.
    in_word: jax.Array  # The beam ends with a letter, so the next token may continue the word.
    reward: jax.Array  # The beam's reward, the fractions of unfinished keywords included.


class KeywordReward:
    """Computes the reward for one article's keywords, and tracks a beam's use of them."""

    def __init__(self, table: KeywordTable, properties: TokenProperties) -> None:
        self._token, keyword, self._first, self._last, self._whole, self._fraction, self._beta = (
            jnp.asarray(column) for column in table
        )
        self._properties = properties
        positions = jnp.arange(len(keyword))
        # [i, j] says that positions i and j belong to one keyword.
        self._same_keyword_NxN = (keyword[:, None] == keyword) & (keyword >= 0)
        # Marks one position for each keyword, so that a sum counts its β once.
        self._starts_keyword = (keyword >= 0) & (keyword != jnp.append(-1, keyword[:-1]))
        # [i, k] says that position i belongs to keyword number k.
        self._number_NxN = keyword[:, None] == positions
        # One token may advance two spellings of a keyword, and only the one furthest on counts.
        # [i, j] says that i and j are such a pair, and that i is further on or wins the tie.
        fraction, token = self._fraction[:, None], self._token[:, None]
        wins_tie = (fraction == self._fraction) & (positions[:, None] < positions)
        further = (fraction > self._fraction) | wins_tie
        self._ahead_of_NxN = self._same_keyword_NxN & (token == self._token) & further
        #: The reward of a summary that uses every keyword.
        self.maximum = self._total(self._starts_keyword)

    def start(self) -> KeywordState:
        """Returns the state of a beam with no tokens."""
        nothing = jnp.zeros_like(self._first)
        return KeywordState(nothing, nothing, jnp.array(False), jnp.zeros((), jnp.float32))

    def add(self, state: KeywordState, scores_V: jax.Array, allowed_V: jax.Array) -> jax.Array:
        """Adds to each token's score the whole reward that the beam would have after that token.

        That reward has two parts: the β of every keyword that is already used, and a fraction of β
        for every unused keyword that the token starts, continues or completes. Tokens outside
        `allowed_V` score minus infinity.
        """
        # 1. Find the positions [N] whose token would earn something: it can be matched next, its
        # keyword is still unused, and it does not advance a spelling that is further on. A
        # whole-word keyword that the beam has just spelled is used only if the token does not
        # continue the word.
        continues_V, at_end = self._properties.opens_with_letter, self._used_if_word_ends(state)
        matchable = self._matchable(state)
        used = jnp.where(continues_V[self._token], state.used_N, at_end)
        earns = matchable & ~used & ~_linked(matchable, self._ahead_of_NxN)

        # 2. Add the β of the used keywords. That sum has only two values, [2] -> [V]: one for the
        # tokens that continue the current word, and one for those that end it. The barrier keeps
        # XLA on a CPU from computing them again for every token.
        totals = jax.vmap(self._total)(jnp.stack([state.used_N, at_end]))
        inside, after, same = jax.lax.optimization_barrier((*totals, state.reward))
        # A case marker writes nothing, so it leaves the reward as it is.
        reward_V = jnp.where(self._properties.marker, same, jnp.where(continues_V, inside, after))
        scores_V = jnp.where(allowed_V, scores_V + reward_V, -jnp.inf)

        # 3. Scatter, [N] -> [V]: add each earning position's fraction of β to its token's score.
        return scores_V.at[self._token].add(jnp.where(earns, self._fraction * self._beta, 0))

    def advance(self, state: KeywordState, token: jax.Array, reward: jax.Array) -> KeywordState:
        """Returns the state after `token`. `reward` is what `add` added to that token's score."""
        properties = self._properties
        matched = self._matchable(state) & (self._token == token)
        used = jnp.where(
            properties.opens_with_letter[token], state.used_N, self._used_if_word_ends(state)
        )
        # A keyword that need not be a whole word is used as soon as its last token is written.
        used |= _linked(matched & self._last & ~self._whole, self._same_keyword_NxN)
        new = KeywordState(matched, used, properties.closes_with_letter[token], reward)
        return jax.tree.map(lambda a, b: jnp.where(properties.marker[token], a, b), state, new)

    def end(self, state: KeywordState) -> tuple[jax.Array, jax.Array]:
        """Returns the reward if the summary ends here, and which keywords it then uses.

        Unfinished keywords earn nothing. The second array is indexed by keyword, not by position.
        """
        used = self._used_if_word_ends(state)
        return self._total(used), _linked(used, self._number_NxN)

    def _matchable(self, state: KeywordState) -> jax.Array:
        """Marks the positions that the next token can match.

        Those are the start of a spelling, unless a whole-word keyword would begin inside a word,
        and the position after one that was just matched.
        """
        inside_word = self._whole & state.in_word & self._properties.opens_with_letter[self._token]
        follows = jnp.roll(state.matched_N & ~self._last, 1)
        return jnp.where(self._first, ~inside_word, follows)

    def _used_if_word_ends(self, state: KeywordState) -> jax.Array:
        """Returns `used_N` with the keywords whose last token the beam has just written."""
        return state.used_N | _linked(state.matched_N & self._last, self._same_keyword_NxN)

    def _total(self, used_N: jax.Array) -> jax.Array:
        """Returns the sum of β over the marked keywords."""
        return jnp.sum(self._beta, where=used_N & self._starts_keyword)


def _linked(positions_N: jax.Array, links_NxN: jax.Array) -> jax.Array:
    """Marks each position j for which `links_NxN[i, j]` holds at some marked position i."""
    return positions_N.astype(jnp.float32) @ links_NxN.astype(jnp.float32) > 0
