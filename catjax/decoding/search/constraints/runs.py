"""Constraints on the runs of words that a summary shares with its article, or with itself.

Both compare the summary with a source: the article, or the summary so far. For each position in the
source they keep a count: how many words just before that position are also the summary's last
words. Where a count has reached the limit, the source's token at that position is banned if it
starts a word. Differences of case, and line breaks, do not end a run.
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
    """Bans copying more than `words` consecutive words from the article.

    This is the CaTA system in section 6.2 of the Copy and Transform paper. Its state is the count
    at each position of the article.
    """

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
    """Bans writing the same `size` consecutive words twice.

    Without `in_words` it compares exact tokens, as `no_repeat_ngram_size` does in Hugging Face
    Transformers. Its state is the summary so far, and the count at each of its positions.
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
    """Returns the article without its case markers and line breaks, padded with `_NO_TOKEN`."""
    article_S, length, tokens, _ = context
    dropped = _is_ignored(tokens, article_S) | (jnp.arange(len(article_S)) >= length)
    return jnp.where(dropped, _NO_TOKEN, article_S)[jnp.argsort(dropped)]


def _ban(
    tokens: TokenProperties,
    source: jax.Array,
    at_limit: jax.Array,
    scores_V: jax.Array,
    in_words: bool,
) -> jax.Array:
    """Bans the source's token at each position that `at_limit` marks.

    With `in_words`, only a token that starts a word is banned, in its upper and lower case forms.
    """
    at_limit &= source != _NO_TOKEN
    if in_words:
        at_limit = (at_limit & tokens.starts_word[source])[:, None]
        source = tokens.cases_VxM[source]
    return scores_V.at[jnp.where(at_limit, source, len(scores_V))].set(-jnp.inf, mode="drop")


def _extend_words(
    tokens: TokenProperties, source: jax.Array, counts: jax.Array, token: jax.Array, is_first: Any
) -> jax.Array:
    """Returns the counts after `token`.

    Where the source has that token, the count moves to the next position, and grows by one if the
    token starts a word. All other counts return to 0.
    """
    same = (tokens.folded[source] == tokens.folded[token]) & (source != _NO_TOKEN)
    longer = jnp.where(same, counts + (tokens.starts_word[token] | is_first), 0)
    return jnp.where(_is_ignored(tokens, token), counts, jnp.append(0, longer[:-1]))


def _is_ignored(tokens: TokenProperties, ids: jax.Array) -> jax.Array:
    return tokens.marker[ids] | tokens.line_break[ids]
