"""The interface through which training and the search use a model.

Shapes: B articles, K beams, S article tokens, T summary tokens, V vocabulary, D width, H heads, C
slots. A slot holds one token in the decoder's key/value cache.
"""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.config import DecodeConfig, ModelConfig
from catjax.errors import CatjaxError
from catjax.text.tokenizers.spec import VocabSpec

#: Padded token ids and lengths: article_BxS, article_lengths_B, summary_BxT and summary_lengths_B.
Batch = Mapping[str, Any]
#: Nested dicts of arrays.
Params = Any
#: The encoded articles, as a tree of arrays whose first axis is B. All beams share them.
Memory = Any


class State(NamedTuple):
    """The decoder's state during a search, as two trees of arrays."""

    #: Each beam's own state. The first axes are B and K, and the search reorders the second.
    beams: Any
    #: The C slots that an article's beams share. The first axis is B, and nothing is reordered.
    cache: Any


class History(NamedTuple):
    """The location of each beam's tokens in the cache. A common prefix is stored only once."""

    slots_BxK: jax.Array  # The slot for the keys and values of the token that is being read.
    visible_BxKxC: jax.Array  # Marks the slots of the beam's tokens, that one included.
    positions_BxC: jax.Array  # The position in the summary of the token in each slot.

    @property
    def positions_BxK(self) -> jax.Array:
        """The position in the summary of the token that is being read."""
        return jnp.take_along_axis(self.positions_BxC, self.slots_BxK, axis=1, mode="clip")


class Prediction(NamedTuple):
    """A model's output for given summaries, from which a training objective is computed."""

    #: The negative log-probability of each token, given the article and the tokens before it.
    nll_BxT: jax.Array
    #: Which of those tokens are not padding.
    real_BxT: jax.Array
    #: The logits over the vocabulary. None if the model only points.
    logits_BxTxV: jax.Array | None = None
    #: The logarithm of the attention with which the model points, if it has one.
    log_attention_BxTxS: jax.Array | None = None
    #: The loss of a part with labels of its own, such as a selector. It is added to each token's.
    auxiliary_Bx1: jax.Array | None = None


class Step(NamedTuple):
    """A model's output for one step of the search."""

    logits_BxKxV: jax.Array  # The logits of each beam's next token, in float32.
    state: State
    #: A penalty on each beam's score, such as the coverage penalty.
    penalty_BxK: jax.Array | None = None


class Model(nn.Module):
    """The base class of summarization models.

    A subclass implements `predict` for training, and `encode`, `init_state` and `step` for the
    search. It may override the other methods.
    """

    config: ModelConfig
    vocab: VocabSpec

    def predict(self, batch: Batch, train: bool = False, early: bool = False) -> Prediction:
        """Scores each token of the batch's summaries, given the article and the tokens before it.

        `train` turns dropout on. `early` is true during `train.early_stage`.
        """
        raise NotImplementedError

    def predict_several(self, batch: Batch, train: bool = False) -> Prediction:
        """Works like `predict`, for a batch with the same number of summaries of each article.

        An article's summaries are adjacent rows. A subclass may encode each article only once.
        """
        count = len(batch["summary_BxT"]) // len(batch["article_BxS"])
        repeated = {k: jnp.repeat(batch[k], count, 0) for k in ("article_BxS", "article_lengths_B")}
        return self.predict({**batch, **repeated}, train)

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Memory:
        """Encodes padded articles, once for the whole search."""
        raise NotImplementedError

    def init_state(self, memory: Memory, beams: int, slots: int) -> State:
        """Returns the state of `beams` empty beams, and `slots` cache slots, for each article."""
        raise NotImplementedError

    def step(self, memory: Memory, state: State, tokens_BxK: jax.Array, history: History) -> Step:
        """Reads each beam's latest token, and returns the next token's logits and the new state."""
        raise NotImplementedError

    @nn.nowrap
    def for_search(self, settings: DecodeConfig) -> "Model":
        """Returns the model to search with under these settings.

        Raises `CatjaxError` for a setting that needs a part which the model lacks.
        """
        if settings.mask_threshold:
            raise CatjaxError("mask_threshold needs a model with a selector")
        if settings.coverage_penalty:
            raise CatjaxError("coverage_penalty needs an LSTM or a model that points")
        return self

    @nn.nowrap
    def matmul_precision(self) -> contextlib.AbstractContextManager[Any]:
        """Forces full float32 precision for the matrix products that are traced in the block.

        By default a GPU multiplies float32 matrices in TF32, and a TPU in bfloat16.
        """
        if self.config.dtype == "float32" and self.config.platform != "cpu":
            return jax.default_matmul_precision("highest")
        return contextlib.nullcontext()

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        """Counts a forward pass's multiplications, for articles and summaries of these lengths.

        Only matrix products count. Training estimates its FLOPs from this, and 0 means unknown.
        """
        return jnp.zeros(())

    @nn.nowrap
    def attention_sizes(self, length: int, slots: int) -> tuple[int, int]:
        """Counts the attention scores that are held at once, for the estimate of a search's memory.

        The first count is for encoding an article of `length` tokens. The second is for one step of
        one beam, with a cache of `slots` slots.
        """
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
    """The output of a backbone, the encoder-decoder under a pointer-generator, for each token.

    Its `read` returns this for whole summaries, with the first axes B and T. Its `read_next` does
    so for each beam's latest token, with the first axes B and K.
    """

    #: The logits of the tokens that have an embedding, or None if the model only points.
    logits: jax.Array | None
    #: The logarithm of the attention to each token of the article.
    log_attention: jax.Array
    #: The vector from which a pointer-generator computes p_gen, its probability of generating.
    features: jax.Array


def decoder_inputs(summary_BxT: jax.Array, bos_id: int) -> jax.Array:
    """Shifts the summaries right by one token, and puts the start token first."""
    return jnp.pad(summary_BxT[:, :-1], ((0, 0), (1, 0)), constant_values=bos_id)


def within(lengths_B: jax.Array, width: int) -> jax.Array:
    """Marks the first `lengths_B` of `width` positions in each row, which are not padding."""
    return jnp.arange(width) < lengths_B[..., None]
