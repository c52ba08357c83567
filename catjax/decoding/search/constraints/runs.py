"""Limits on the runs of words that a summary shares with its article (CaTA) or with itself.

Both count, for each position in a source, how many of the words before it the summary ends with,
and ban the token that would start one word too many. Case and line breaks do not end a run.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import DecodeConfig
from catjax.decoding.search.constraints import Context
from catjax.decoding.search.tokens import TokenProperties

_NO_TOKEN = -1


@dataclasses.dataclass(frozen=True)
class CopyLimit:
    """Bans copying more than `words` words in a row. Its state is the count at each position."""

    words: int

    @classmethod
    def of(cls, value: int, settings: DecodeConfig) -> "CopyLimit":
        return cls(value)

    def start(self, context: Context) -> jax.Array:
        return jnp.zeros(len(context.article_S), jnp.int32)

    def ban(self, context: Context, state: jax.Array, scores_V: jax.Array) -> jax.Array:
        return _ban(context.tokens, _article(context), state >= self.words, scores_V, True)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        return _extend_words(context.tokens, _article(context), state, token, is_first)


@dataclasses.dataclass(frozen=True)
class NoRepeat:
    """Bans a second run of the same `size` words, or exact tokens as Transformers counts them.

    Its state is the summary so far, and the count at each of its positions.
    """

    size: int
    in_words: bool = True

    @classmethod
    def of(cls, value: int, settings: DecodeConfig) -> "NoRepeat":
        return cls(value, settings.ngram_unit == "words")

    def start(self, context: Context) -> tuple[jax.Array, jax.Array]:
        counts_T = jnp.zeros(context.max_length, jnp.int32)
        return jnp.full_like(counts_T, _NO_TOKEN), counts_T

    def ban(self, context: Context, state: Any, scores_V: jax.Array) -> jax.Array:
        summary_T, counts_T = state
        return _ban(context.tokens, summary_T, counts_T >= self.size - 1, scores_V, self.in_words)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        summary_T, counts_T = state
        if self.in_words:
            counts_T = _extend_words(context.tokens, summary_T, counts_T, token, is_first)
        else:
            counts_T = jnp.append(0, jnp.where(summary_T == token, counts_T + 1, 0)[:-1])
        at_end_T = jnp.arange(len(summary_T)) == jnp.sum(summary_T != _NO_TOKEN)
        is_kept = ~(_is_ignored(context.tokens, token) & self.in_words)
        return jnp.where(at_end_T & is_kept, token, summary_T), counts_T


def _article(context: Context) -> jax.Array:
    """Returns the article without its padding, case markers and line breaks."""
    article_S, length, tokens, _ = context
    dropped = _is_ignored(tokens, article_S) | (jnp.arange(len(article_S)) >= length)
    return jnp.where(dropped, _NO_TOKEN, article_S)[jnp.argsort(dropped)]


def _ban(
    tokens: TokenProperties, source: jax.Array, full: jax.Array, scores_V: jax.Array, in_words: bool
) -> jax.Array:
    """Bans the source's tokens where a run is `full`: if they start a word, and in any case."""
    full &= source != _NO_TOKEN
    if in_words:
        full = (full & tokens.starts_word[source])[:, None]
        source = tokens.cases_VxM[source]
    return scores_V.at[jnp.where(full, source, len(scores_V))].set(-jnp.inf, mode="drop")


def _extend_words(
    tokens: TokenProperties, source: jax.Array, counts: jax.Array, token: jax.Array, is_first: Any
) -> jax.Array:
    """Moves each count one position on where the source has `token`, and resets the others."""
    same = (tokens.folded[source] == tokens.folded[token]) & (source != _NO_TOKEN)
    longer = jnp.where(same, counts + (tokens.starts_word[token] | is_first), 0)
    return jnp.where(_is_ignored(tokens, token), counts, jnp.append(0, longer[:-1]))


def _is_ignored(tokens: TokenProperties, ids: jax.Array) -> jax.Array:
    return tokens.marker[ids] | tokens.line_break[ids]
