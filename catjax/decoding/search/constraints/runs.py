"""Constraints on the runs of words that a summary shares with its article, or with itself.

Both compare the summary with a source: the article, or the summary so far. For each position in the
source they keep a count: how many words just before that position are also the summary's last
words. Where a count has reached the limit, the source's next word is forbidden, but a longer word
that starts with it is not. Differences of case, and line breaks, do not end a run.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import DecodeConfig
from catjax.decoding.search.constraints import PREFIX_PENALTY, SHARED_PREFIX_PENALTY, Context
from catjax.decoding.search.tokens import TokenProperties

_NO_TOKEN = -1


@dataclasses.dataclass(frozen=True)
class CopyLimit:
    """Bans copying more than `words` consecutive words from the article.

    This is the CaTA system in section 6.2 of the Copy and Transform paper. Its state is the count
    at each position of the article.
    """

    words: int

    @classmethod
    def of(cls, value: int, settings: DecodeConfig) -> "CopyLimit":
        return cls(value)

    def start(self, context: Context) -> jax.Array:
        return jnp.zeros(len(context.article_S) + 1, jnp.int32)

    def ban(self, context: Context, state: jax.Array, scores_V: jax.Array) -> jax.Array:
        return _ban(context, _article(context), state, self.words + 1, scores_V)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        return _extend_words(context.tokens, _article(context), state, token, is_first)

    def may_end(self, context: Context, state: jax.Array) -> jax.Array:
        return ~_ends_run(context.tokens, _article(context), state, self.words + 1)


@dataclasses.dataclass(frozen=True)
class NoRepeatTokens:
    """Bans writing the same `size` tokens twice, as Transformers' `no_repeat_ngram_size` does.

    Its state is the summary so far, and the count at each of its positions.
    """

    size: int

    @classmethod
    def of(cls, value: int, settings: DecodeConfig) -> "NoRepeatTokens":
        return NoRepeat(value) if settings.ngram_unit == "words" else NoRepeatTokens(value)

    def start(self, context: Context) -> tuple[jax.Array, jax.Array]:
        counts_T = jnp.zeros(context.max_length, jnp.int32)
        return jnp.full_like(counts_T, _NO_TOKEN), counts_T

    def ban(self, context: Context, state: Any, scores_V: jax.Array) -> jax.Array:
        summary_T, counts_T = state
        at_limit = (counts_T >= self.size - 1) & (summary_T != _NO_TOKEN)
        return scores_V.at[jnp.where(at_limit, summary_T, len(scores_V))].set(-jnp.inf, mode="drop")

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        summary_T, counts_T = state
        counts_T = jnp.append(0, jnp.where(summary_T == token, counts_T + 1, 0)[:-1])
        return _append(summary_T, token), counts_T


@dataclasses.dataclass(frozen=True)
class NoRepeat(NoRepeatTokens):
    """Bans writing the same `size` consecutive words twice. Its state counts words, not tokens."""

    def ban(self, context: Context, state: Any, scores_V: jax.Array) -> jax.Array:
        summary_T, counts_T = state
        return _ban(context, summary_T, counts_T, self.size, scores_V)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        summary_T, counts_T = state
        counts_T = _extend_words(context.tokens, summary_T, counts_T, token, is_first)
        is_ignored = _is_ignored(context.tokens, token)
        return jnp.where(is_ignored, summary_T, _append(summary_T, token)), counts_T

    def may_end(self, context: Context, state: Any) -> jax.Array:
        summary_T, counts_T = state
        return ~_ends_run(context.tokens, summary_T, counts_T, self.size)


def _append(summary_T: jax.Array, token: jax.Array) -> jax.Array:
    return jnp.where(
        jnp.arange(len(summary_T)) == jnp.sum(summary_T != _NO_TOKEN), token, summary_T
    )


def _article(context: Context) -> jax.Array:
    """Returns the article without its case markers and line breaks, and then some `_NO_TOKEN`."""
    article_S, length, tokens, _ = context
    dropped = _is_ignored(tokens, article_S) | (jnp.arange(len(article_S)) >= length)
    return jnp.append(jnp.where(dropped, _NO_TOKEN, article_S)[jnp.argsort(dropped)], _NO_TOKEN)


def _ban(
    context: Context, source: jax.Array, counts: jax.Array, size: int, scores_V: jax.Array
) -> jax.Array:
    """Keeps the summary from completing a run of `size` words that the source has.

    The pieces of the run's last word rank lower, and after all of them the word must continue.
    """
    tokens = context.tokens
    inside, follower = _continues_word(tokens, source), _followers(tokens, source)
    is_next = jnp.where(inside, counts >= size, (counts >= size - 1) & (source != _NO_TOKEN))
    is_next &= inside | tokens.starts_word[source] | (jnp.arange(len(source)) == 0)

    # A piece may start another word too, if something else follows it somewhere in the article.
    article = _article(context)
    pieces, followers = tokens.folded[article[:-1]], _followers(tokens, article)[:-1]
    pieces = jnp.where(article[:-1] == _NO_TOKEN, len(scores_V), pieces)
    lowest = jnp.full(len(scores_V), len(scores_V)).at[pieces].min(followers, mode="drop")
    highest = jnp.full(len(scores_V), _NO_TOKEN).at[pieces].max(followers, mode="drop")
    own = tokens.folded[source]
    cost = jnp.where(
        (lowest[own] < follower) | (highest[own] > follower), SHARED_PREFIX_PENALTY, PREFIX_PENALTY
    )
    # A vocabulary of whole words cannot continue a word.
    cost = jnp.where(jnp.any(tokens.opens_with_letter & ~tokens.control), cost, jnp.inf)

    forms = jnp.where(inside[:, None], source[:, None], tokens.cases_VxM[source])
    forms = jnp.where(is_next[:, None], forms, len(scores_V))
    scores_V = scores_V.at[forms].min(scores_V[forms] - cost[:, None], mode="drop")
    must_continue = _ends_run(tokens, source, counts, size)
    return jnp.where(must_continue & ~tokens.opens_with_letter, -jnp.inf, scores_V)


def _ends_run(tokens: TokenProperties, source: jax.Array, counts: jax.Array, size: int) -> Any:
    """Returns whether the summary's last `size` words, if the last one ends here, are a run."""
    return jnp.any((counts >= size) & ~_continues_word(tokens, source))


def _continues_word(tokens: TokenProperties, source: jax.Array) -> jax.Array:
    """Marks the source's tokens that continue a word with a letter."""
    is_token = (source != _NO_TOKEN) & (jnp.arange(len(source)) > 0)
    return is_token & tokens.opens_with_letter[source]


def _followers(tokens: TokenProperties, source: jax.Array) -> jax.Array:
    """Returns the folded id of the next piece of the same word, or `_NO_TOKEN` at a word's end."""
    pieces = jnp.where(_continues_word(tokens, source), tokens.folded[source], _NO_TOKEN)
    return jnp.append(pieces[1:], _NO_TOKEN)


def _extend_words(
    tokens: TokenProperties, source: jax.Array, counts: jax.Array, token: jax.Array, is_first: Any
) -> jax.Array:
    """Returns the counts after `token`.

    Where the source has that token, the count moves to the next position, and grows by one if the
    token starts a word. All other counts return to 0.
    """
    starts = tokens.starts_word[token] | is_first
    in_word = _continues_word(tokens, source) & jnp.roll(tokens.closes_with_letter[source], 1)
    same = (tokens.folded[source] == tokens.folded[token]) & (source != _NO_TOKEN)
    same &= jnp.where(starts, ~in_word, ~tokens.starts_word[source])
    longer = jnp.where(same, counts + starts, 0)
    return jnp.where(_is_ignored(tokens, token), counts, jnp.append(0, longer[:-1]))


def _is_ignored(tokens: TokenProperties, ids: jax.Array) -> jax.Array:
    return tokens.marker[ids] | tokens.line_break[ids]
