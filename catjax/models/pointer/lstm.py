"""The LSTM encoder-decoder with attention of See, Liu and Manning (2017).

Shapes: B articles, K beams, S article tokens, E width of an embedding, D width of an encoder state
and A of an attention key, which are both twice the config's `width`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.interface import Decoded, History, Model, State, decoder_inputs, within
from catjax.models.pointer.config import LstmConfig
from catjax.models.pointer.recurrence import AdditiveAttention, BiLstm, Lstm, LstmState, dense, scan


class Article(NamedTuple):
    """Encoded articles: the encoder's states and attention keys, and the decoder's first state."""

    states_BxSxD: jax.Array
    keys_BxSxA: jax.Array
    lengths_B: jax.Array
    first: LstmState


class Beam(NamedTuple):
    """Each beam's LSTM state, its last context vector, and the sum of its attention so far."""

    lstm: LstmState
    context_BxKxD: jax.Array
    coverage_BxKxS: jax.Array


class Seq2Seq(Model):
    """The LSTM backbone. Training runs the search's step on one beam, with teacher forcing."""

    config: LstmConfig
    #: Whether it has an output layer. The backbone of a model that only points does not.
    generates: bool = True

    def setup(self) -> None:
        config, width, dtype = self.config, self.config.width, self.config.dtype
        init = nn.initializers.normal(config.embedding_width**-0.5)
        self.embed = nn.Embed(self.vocab.known, config.embedding_width, embedding_init=init)
        self.encoder, self.decoder = BiLstm(width, dtype), Lstm(width, dtype)
        self.reduce = [dense(width, dtype) for _ in LstmState._fields]
        self.feed = dense(config.embedding_width, dtype)
        self.attention = AdditiveAttention(2 * width, dtype, config.coverage)
        self.dropout = nn.Dropout(config.dropout)
        if self.generates:
            self.narrow, self.output = dense(width, dtype), dense(self.vocab.known, "float32")

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array, train: bool = False) -> Article:
        real_BxS = within(lengths_B, article_BxS.shape[1])
        last, states = self.encoder(self._embed(article_BxS, train), real_BxS)
        first = (nn.relu(f(x)).astype(jnp.float32) for f, x in zip(self.reduce, last, strict=True))
        return Article(states, self.attention.key(states), lengths_B, LstmState(*first))

    def init_state(self, memory: Article, beams: int, slots: int) -> State:
        rows, length, width = memory.states_BxSxD.shape
        lstm = jax.tree.map(lambda x: jnp.repeat(x[:, None], beams, axis=1), memory.first)
        return State(Beam(lstm, *(jnp.zeros((rows, beams, n)) for n in (width, length))), ())

    def read(self, batch: Mapping[str, jax.Array], train: bool, early: bool) -> Decoded:
        memory = self.encode(batch["article_BxS"], batch["article_lengths_B"], train)
        embedded = self._embed(decoder_inputs(batch["summary_BxT"], self.vocab.bos_id), train)

        def step(model: Seq2Seq, beam: Beam, x_BxE: jax.Array) -> tuple[Beam, Any]:
            beam, *found = model._advance(memory, beam, x_BxE[:, None], early)
            return beam, [x[:, 0] for x in found]

        _, found = scan(self, step, self.init_state(memory, 1, 0).beams, embedded)
        return self._decoded(train, *found)

    def read_next(
        self, memory: Article, state: State, tokens_BxK: jax.Array, history: History
    ) -> tuple[Decoded, State]:
        beam, *found = self._advance(memory, state.beams, self._embed(tokens_BxK, False), False)
        return self._decoded(False, *found), State(beam, ())

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        width, embedding = self.config.width, self.config.embedding_width
        cell, feed = 4 * width * (embedding + width), embedding * (embedding + 2 * width)
        output = width * self.vocab.known * self.generates
        decoder = feed + cell + 7 * width**2 + 4 * width * article_B + output
        return article_B * (2 * cell + 4 * width**2) + summary_B * decoder

    @nn.nowrap
    def attention_sizes(self, length: int, slots: int) -> tuple[int, int]:
        """Additive attention holds a vector, and not just a score, for each article token."""
        return (2 * self.config.width * length,) * 2

    def _embed(self, ids: jax.Array, train: bool) -> jax.Array:
        x = self.embed(ids) * self.config.embedding_width**0.5
        return self.dropout(x, deterministic=not train)

    def _advance(
        self, memory: Article, beam: Beam, embedded_BxKxE: jax.Array, early: bool
    ) -> tuple[Beam, jax.Array, jax.Array]:
        """Runs one decoder step, and returns the new state, the log attention and the features.

        The features are the LSTM's output, the context vector, the LSTM's cell and its input,
        joined in that order. The logits are computed from the first two, and p_gen from all four.
        """
        x = self.feed(jnp.concatenate([embedded_BxKxE, beam.context_BxKxD], -1))
        lstm = self.decoder(beam.lstm, x)
        visible = within(memory.lengths_B[:, None], memory.keys_BxSxA.shape[1])
        covered = beam.coverage_BxKxS if self.config.coverage and not early else None
        log_a = self.attention(jnp.concatenate(lstm, -1), memory.keys_BxSxA, visible, covered)
        context = jnp.exp(log_a) @ memory.states_BxSxD
        features = jnp.concatenate([lstm.hidden, context, lstm.cell, x], -1)
        return Beam(lstm, context, beam.coverage_BxKxS + jnp.exp(log_a)), log_a, features

    def _decoded(self, train: bool, log_attention: jax.Array, features: jax.Array) -> Decoded:
        if not self.generates:
            return Decoded(None, log_attention, features)
        hidden_and_context = features[..., : 3 * self.config.width]
        x = self.dropout(self.narrow(hidden_and_context), deterministic=not train)
        return Decoded(self.output(x), log_attention, features)
