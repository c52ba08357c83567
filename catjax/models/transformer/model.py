"""Copy and Transform: a Transformer whose encoder, decoder and output share one embedding table.

The model copies without a pointer (section 3.2 of the paper). With the table E, of shape VxD:

1. The encoder reads the rows of E for the article's tokens, BxS -> BxSxD.
2. The decoder reads the rows of E for the summary so far, BxT -> BxTxD, and its cross-attention
   adds encoder states to them. Every layer is residual, so it may pass a vector on unchanged (copy)
   or alter it (transform).
3. The logits are the dot products of the decoder's output with the rows of E, BxTxD -> BxTxV. If
   the embedding of an article's token arrives intact, that token gets the highest logit.

`Transformer._project` is the third step. BART and T5 are configurations of the same class.
Shapes: B articles, K beams, S article tokens, T summary tokens, D width, V vocabulary.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from catjax.models.interface import (
    Batch,
    Decoded,
    History,
    Model,
    Prediction,
    State,
    Step,
    decoder_inputs,
    within,
)
from catjax.models.kernels.packed import Packed
from catjax.models.kernels.tracing import traced_once
from catjax.models.transformer.config import TransformerConfig
from catjax.models.transformer.layers import AnyCache, DecoderLayer, EncoderLayer, make_norm
from catjax.models.transformer.positions import RelativeBias, sinusoids
from catjax.models.transformer.salience import Salience


class Article(NamedTuple):
    """Encoded articles: each decoder layer's cross-attention keys and values, and the lengths."""

    layers: tuple[AnyCache, ...]
    lengths_B: jax.Array
    salience_BxV: jax.Array | None


class InputEmbedding(nn.Module):
    """Makes the first layer's input from token embeddings: scale, positions, norm and dropout."""

    config: TransformerConfig

    @nn.compact
    def __call__(self, x: jax.Array, positions: jax.Array, train: bool) -> jax.Array:
        config = self.config
        if config.scale_embeddings:
            x *= config.width**0.5
        if config.sinusoid_scale:
            x += config.sinusoid_scale * sinusoids(positions, config.width)
        if config.learned_positions:
            shape = config.learned_positions, config.width
            x += self.param("positions", nn.initializers.normal(0.02), shape)[positions]
        x = make_norm(config, name="norm")(x) if config.embedding_norm else x.astype(config.dtype)
        return nn.Dropout(config.dropout)(x, deterministic=not train)


class Transformer(Model):
    """The encoder-decoder Transformer. It is a `Model`, and a pointer-generator's backbone."""

    config: TransformerConfig
    #: Whether it computes logits. The backbone of a model that only points does not.
    generates: bool = True

    @property
    def vocab_size(self) -> int:
        """The number of tokens that have an embedding, which leaves out any extended vocabulary."""
        return self.vocab.known

    def setup(self) -> None:
        config = self.config

        def embedding() -> nn.Embed:
            init = nn.initializers.normal(config.width**-0.5)
            return nn.Embed(self.vocab_size, config.width, dtype=config.dtype, embedding_init=init)

        # By default this is the only table. The other two exist where the config unties them.
        self.embed = embedding()
        if not config.tied_embeddings:
            self.decoder_embed = embedding()
        if self.output_embedding != "embed":
            self.output_embed = embedding()
        if config.output_bias:
            self.output_bias = self.param("output_bias", nn.initializers.zeros, self.vocab_size)
        if config.salience:
            self.salience = Salience(config.width, self.vocab_size)

        encoder_layer, decoder_layer = EncoderLayer, DecoderLayer
        if config.remat:
            encoder_layer = nn.remat(EncoderLayer, static_argnums=4)
            decoder_layer = nn.remat(DecoderLayer, static_argnums=5)
        self.encoder = [
            encoder_layer(config, bool(config.encoder_window and i % 2))
            for i in range(config.encoder_layers)
        ]
        self.decoder = [
            decoder_layer(config, config.copy_taps if i < config.copy_layers else 0)
            for i in range(config.decoder_layers)
        ]
        # Attribute names are the keys of saved weights, and so they must not change.
        self.encoder_entrance = InputEmbedding(config)
        self.decoder_entrance = InputEmbedding(config)
        if config.relative_buckets:
            self.encoder_bias = RelativeBias(config, bidirectional=True)
            self.decoder_bias = RelativeBias(config, bidirectional=False)
        if config.pre_norm:
            self.encoder_norm = make_norm(config)
            # The decoder's output starts close to its input token's embedding. At full scale, the
            # tied projection would therefore initially predict a repeat of each token.
            self.decoder_norm = make_norm(config, scale=0.5 * (128 / config.width) ** 0.5)

    def read(self, batch: Mapping[str, jax.Array], train: bool, early: bool = False) -> Decoded:
        """Runs the encoder, and the decoder on whole summaries.

        The attention that it returns is that of the last cross-attention's first head.
        """
        lengths_B = batch["article_lengths_B"]
        encoded = self.run_encoder(batch["article_BxS"], lengths_B, train)
        inputs = decoder_inputs(batch["summary_BxT"], self.vocab.bos_id)
        positions = jnp.arange(inputs.shape[1])
        x = self.decoder_entrance(self._embed(self._decoder_table(), inputs), positions, train)
        bias = self._bias("decoder_bias", positions - positions[:, None])
        for layer in self.decoder:
            x, log_attention = layer(x, encoded, lengths_B, bias, train)
        if (salience := self._salience(batch["article_BxS"], lengths_B, encoded)) is not None:
            salience = jnp.repeat(salience, len(x) // len(encoded), 0)
        return self._decoded(x, log_attention, salience)

    def predict(self, batch: Batch, train: bool = False, early: bool = False) -> Prediction:
        logits: Any = self.read(batch, train).logits
        summary = batch["summary_BxT"]
        nll = optax.softmax_cross_entropy_with_integer_labels(logits, summary)
        return Prediction(nll, within(batch["summary_lengths_B"], summary.shape[1]), logits)

    def predict_several(self, batch: Batch, train: bool = False) -> Prediction:
        return self.predict(batch, train)  # Its cross-attention takes several rows an article.

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Article:
        encoded = self.run_encoder(article_BxS, lengths_B, train=False)
        layers = (traced_once(layer, "read_article")(encoded) for layer in self.decoder)
        return Article(tuple(layers), lengths_B, self._salience(article_BxS, lengths_B, encoded))

    def init_state(self, memory: Article, beams: int, slots: int) -> State:
        states = [layer.init_state(len(memory.lengths_B), beams, slots) for layer in self.decoder]
        return State(*zip(*states, strict=True))

    def step(self, memory: Article, state: State, tokens_BxK: jax.Array, history: History) -> Step:
        decoded, state = self.read_next(memory, state, tokens_BxK, history)
        assert decoded.logits is not None
        return Step(decoded.logits, state)

    def read_next(
        self, memory: Article, state: State, tokens_BxK: jax.Array, history: History
    ) -> tuple[Decoded, State]:
        positions_BxK, lengths_B = history.positions_BxK, memory.lengths_B
        x = self._embed(self._decoder_table(), tokens_BxK)
        x = self.decoder_entrance(x, positions_BxK, train=False)
        bias = self._bias("decoder_bias", history.positions_BxC[:, None] - positions_BxK[..., None])
        states = []
        for layer, article, *own in zip(self.decoder, memory.layers, *state, strict=True):
            step = traced_once(layer, "step")
            x, log_attention, new = step(x, State(*own), article, lengths_B, history, bias)
            states.append(new)
        decoded = self._decoded(x, log_attention, memory.salience_BxV)
        return decoded, State(*zip(*states, strict=True))

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        config, s, t = self.config, article_B, summary_B
        inner = config.heads * config.width_per_head
        projection = config.width * inner
        mlp = (2 + config.gated_mlp) * config.width * config.mlp_width
        seen = jnp.minimum(s, config.encoder_window) if config.encoder_window else s
        encoder = s * (4 * projection + mlp + 2 * inner * seen)
        decoder = t * (6 * projection + mlp + 2 * inner * (t + s))
        decoder += s * projection * (2 - config.copy_attention)
        output = t * config.width * self.vocab_size * self.generates
        return config.encoder_layers * encoder + config.decoder_layers * decoder + output

    @nn.nowrap
    def attention_sizes(self, length: int, slots: int) -> tuple[int, int]:
        return self.config.heads * length**2, self.config.heads * (slots + length)

    @property
    def output_embedding(self) -> str:
        config = self.config
        return "embed" if config.tied_embeddings and config.tied_output else "output_embed"

    def embeddings(self) -> tuple[jax.Array, jax.Array]:
        """Returns the VxD tables that embed the article and that project the output.

        With `unit_norm_embeddings` their rows are normalized, as they are when the model runs.
        """
        tables = self.embed, getattr(self, self.output_embedding)
        inputs, outputs = (table.embedding / self._norms(table)[:, None] for table in tables)
        return inputs, outputs

    def _decoder_table(self) -> nn.Embed:
        return self.embed if self.config.tied_embeddings else self.decoder_embed

    def _norms(self, table: nn.Embed) -> jax.Array:
        """Returns what each embedding is divided by: its norm with `unit_norm_embeddings`, or 1."""
        if self.config.unit_norm_embeddings:
            return jnp.linalg.norm(table.embedding, axis=-1)
        return jnp.ones(self.vocab_size)

    def _embed(self, table: nn.Embed, ids: jax.Array) -> jax.Array:
        x = table(ids)
        return x / self._norms(table)[ids][..., None] if self.config.unit_norm_embeddings else x

    def _bias(self, name: str, offsets: jax.Array) -> jax.Array | None:
        return getattr(self, name)(offsets) if self.config.relative_buckets else None

    def run_encoder(self, article_BxS: jax.Array, lengths_B: jax.Array, train: bool) -> jax.Array:
        """Returns the encoder's output, BxSxD. It needs none of the decoder's parameters."""
        positions = jnp.arange(article_BxS.shape[1])
        x = self.encoder_entrance(self._embed(self.embed, article_BxS), positions, train)
        bias = self._bias("encoder_bias", positions - positions[:, None])
        for layer in self.encoder:
            if train:
                x = layer(x, lengths_B, bias, train)
            else:
                x = traced_once(layer, "infer")(x, lengths_B, bias)
        return self.encoder_norm(x) if self.config.pre_norm else x

    def _salience(self, *article: jax.Array) -> jax.Array | None:
        return self.salience.of(*article) if self.config.salience else None

    def _decoded(
        self, x: jax.Array, log_attention: jax.Array, salience: jax.Array | None
    ) -> Decoded:
        x = self.decoder_norm(x) if self.config.pre_norm else x
        logits = self._project(x) if self.generates else None
        if logits is not None and salience is not None:
            logits += self.salience.bonus(salience, x)
        return Decoded(logits, log_attention, x)

    def _project(self, x: jax.Array) -> jax.Array:
        """Returns the logits, ...xV in float32, for the decoder's output x, ...xD.

        This is the tied projection: logits = x Eᵀ, where E, VxD, is by default the table that
        embeds the input. If x is the embedding of a token w, then w is copied provided that

            argmax over v of (E_v · E_w) = w.

        That is equation 1, or Property 1, in section 3.2.1 of the Copy and Transform paper. Rows of
        unit norm guarantee it. The paper finds that it holds after training without them.
        """
        config, table = self.config, getattr(self, self.output_embedding)
        # 1. Scale the output down, as T5 does when its table is tied.
        x = x * config.width**-0.5 if config.scale_output else x
        # 2. Multiply by the table, [..., D] x [V, D] -> [..., V]. For decoding, `build.pack` adds a
        # copy of the table in the layout and precision that the search uses.
        if self.has_variable("params", "packed_output"):
            packed: Packed = self.get_variable("params", "packed_output")
            logits = packed.apply(x)
        else:
            logits = jnp.dot(
                x, table.embedding.astype(x.dtype).T, preferred_element_type=jnp.float32
            )
        # 3. Dividing each logit by its row's norm is the same as normalizing the rows of E.
        if config.unit_norm_embeddings:
            logits /= self._norms(table)
        # 4. Add a bias for each token, which BART has and the paper does not mention.
        return logits + self.output_bias if config.output_bias else logits
