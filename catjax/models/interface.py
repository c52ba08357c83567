"""What the trainer and the search know about a model.

Shapes: B articles, K beams, S article tokens, T summary tokens, V vocabulary, D width, H heads,
C slots of the cache.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.config import DecodeConfig, ModelConfig
from catjax.errors import CatjaxError
from catjax.text.tokenizers.spec import VocabSpec

#: article_BxS, article_lengths_B, summary_BxT and summary_lengths_B.
Batch = Mapping[str, Any]
#: Nested dicts of arrays.
Params = Any
#: What a model keeps of each article. Leaves start with B; the search never copies them.
Memory = Any


class State(NamedTuple):
    """What a model keeps of the tokens that it has read."""

    #: Leaves start with B, K. The search reorders them with the beams.
    beams: Any
    #: Leaves start with B and hold C slots, which an article's beams share. They never move.
    cache: Any


class History(NamedTuple):
    """Where each beam's tokens lie in the cache. Beams with a common past see the same slots."""

    position_B: jax.Array  # Of the token being read. Each article has its own.
    slots_BxK: jax.Array  # Where that token goes.
    visible_BxKxC: jax.Array  # The beam's tokens, that one included.
    positions_BxC: jax.Array  # Of the token in each slot.


class Prediction(NamedTuple):
    """What a model makes of whole summaries. A training objective is computed from this."""

    #: Minus the log-probability of each token, given the article and the tokens before it.
    nll_BxT: jax.Array
    #: Which of those tokens are not padding.
    real_BxT: jax.Array
    #: The logits over the vocabulary. None if the model only points.
    logits_BxTxV: jax.Array | None = None
    #: The logarithm of the attention with which the model points, if it has one.
    log_attention_BxTxS: jax.Array | None = None
    #: The loss of any part that learns from labels of its own, added to that of each token.
    auxiliary_Bx1: jax.Array | None = None


class Step(NamedTuple):
    """What a model makes of each beam's latest token."""

    logits_BxKxV: jax.Array  # Of the next token, in float32.
    state: State
    #: What the search takes off each beam's score, such as a coverage penalty.
    penalty_BxK: jax.Array | None = None


class Model(nn.Module):
    """A summarization model. It implements the first four methods, and may override the others."""

    config: ModelConfig
    vocab: VocabSpec

    def predict(self, batch: Batch, train: bool = False, early: bool = False) -> Prediction:
        """Reads whole summaries. `train` turns dropout on, and `early` is the stage of training."""
        raise NotImplementedError

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Memory:
        """Reads the articles, once for the whole search."""
        raise NotImplementedError

    def init_state(self, memory: Memory, beams: int, slots: int) -> State:
        """Returns empty beams, and a cache with `slots` places for each article."""
        raise NotImplementedError

    def step(self, memory: Memory, state: State, tokens_BxK: jax.Array, history: History) -> Step:
        """Reads each beam's latest token, and scores the next."""
        raise NotImplementedError

    @nn.nowrap
    def for_search(self, settings: DecodeConfig) -> "Model":
        """Returns the model as those settings change it, or refuses one that it cannot follow."""
        if settings.mask_threshold:
            raise CatjaxError("mask_threshold needs a model with a selector")
        if settings.coverage_penalty:
            raise CatjaxError("coverage_penalty needs an LSTM or a model that points")
        return self

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        """Counts the terms of a forward pass's matrix products, for pairs of these lengths."""
        return jnp.zeros(())

    @nn.nowrap
    def attention_sizes(self, length: int, slots: int) -> tuple[int, int]:
        """Counts the attention scores held at once for one article, and for one beam's step."""
        return 0, 0

    @nn.nowrap
    def decoder_params(self, params: Params) -> Params:
        """Returns the part of the parameters that holds the output layer."""
        return params

    @property
    def output_embedding(self) -> str | None:
        """The name of the embedding in `decoder_params` that projects the output, if one does."""
        return None


class Decoded(NamedTuple):
    """What a decoder makes of each token. Leaves start with B, T or, in a search, with B, K."""

    #: Over the tokens that have an embedding. None if the model only points.
    logits: jax.Array | None
    log_attention: jax.Array
    #: What p_gen is computed from.
    features: jax.Array


class Backbone(Protocol):
    """A network under a pointer-generator. It has a model's `encode` and `init_state` too."""

    def read(self, batch: Mapping[str, jax.Array], train: bool, early: bool) -> Decoded:
        """Reads whole summaries."""

    def read_next(
        self, memory: Memory, state: State, tokens_BxK: jax.Array, history: History
    ) -> tuple[Decoded, State]:
        """Reads each beam's latest token."""


def decoder_inputs(summary_BxT: jax.Array, bos_id: int) -> jax.Array:
    return jnp.pad(summary_BxT[:, :-1], ((0, 0), (1, 0)), constant_values=bos_id)


def within(lengths_B: jax.Array, width: int) -> jax.Array:
    """Marks the first `lengths_B` of `width` positions in each row, which are not padding."""
    return jnp.arange(width) < lengths_B[..., None]
