"""The pointer-generator of See, Liu and Manning (2017), on top of an LSTM or a Transformer.

With the attention a_i to the article's token w_i, the probability of the next token w is

    P(w) = p_gen · P_vocab(w) + (1 - p_gen) · (the sum of a_i over all i with w_i = w).

`model.pointer` fixes p_gen at 1 ("none") or 0 ("only"), or learns it ("mixed"). An article's
unknown words are its extended vocabulary: they have ids but no embeddings, and can only be copied.
Shapes: B articles, K beams, S article tokens, T summary tokens, V vocabulary with its extension.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from catjax.config import DecodeConfig
from catjax.errors import CatjaxError
from catjax.models.interface import (
    Batch,
    Decoded,
    History,
    Memory,
    Model,
    Params,
    Prediction,
    State,
    Step,
    within,
)
from catjax.models.kernels.attention import mask
from catjax.models.pointer.config import LstmConfig, PointerConfig, PointerTransformerConfig
from catjax.models.pointer.lstm import Seq2Seq
from catjax.models.pointer.recurrence import dense
from catjax.models.pointer.selector import Selector, copied
from catjax.models.transformer.model import Transformer

_MASK_GAIN = 2.0  # Bottom-Up's λ, which compensates for the masked attention.
_UNREACHABLE = -20.0  # The log p of a token that a model which only points cannot write.


class Article(NamedTuple):
    """Encoded articles: the backbone's memory, and the token ids that the pointer copies."""

    inner: Memory
    ids_BxS: jax.Array
    lengths_B: jax.Array
    #: The selector's probability that each token is copied, or None without a selector.
    selected_BxS: jax.Array | None


class PointerGenerator(Model):
    """Mixes a backbone's distribution over the vocabulary with its attention to the article."""

    config: PointerConfig
    #: In a search, only the tokens whose selector probability is above this can be copied.
    mask_threshold: float = 0.0
    #: In a search, the penalty for each unit by which a token's summed attention exceeds 1.
    coverage_penalty: float = 0.0

    def setup(self) -> None:
        config, self.backbone = self.config, self._backbone()
        if config.pointer == "mixed":
            self.gate = dense(1, "float32")
        if config.selector_width:
            self.selector = Selector(config, self.vocab.known)

    def predict(self, batch: Batch, train: bool = False, early: bool = False) -> Prediction:
        article, lengths_B = self._with_end_tokens(batch["article_BxS"], batch["article_lengths_B"])
        summary = batch["summary_BxT"]
        real_BxT = within(batch["summary_lengths_B"], summary.shape[1])
        real_BxS = within(lengths_B, article.shape[1])
        known = {"article_BxS": self._known(article), "summary_BxT": self._known(summary)}
        decoded = self.backbone.read(known | {"article_lengths_B": lengths_B}, train, early)
        matches_BxTxS = (summary[..., None] == article[:, None]) & real_BxS[:, None]

        nll, tagging = -self._log_p(decoded, summary, matches_BxTxS), None
        if self.config.selector_width:
            labels = jax.vmap(copied)((matches_BxTxS & real_BxT[..., None]).mT)
            logits = self.selector(known["article_BxS"], lengths_B, train)
            losses = optax.sigmoid_binary_cross_entropy(logits, labels)
            tagging = losses.mean(-1, where=real_BxS, keepdims=True)
        return Prediction(nll, real_BxT, decoded.logits, decoded.log_attention, tagging)

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Article:
        article, lengths_B = self._with_end_tokens(article_BxS, lengths_B)
        known, selected = self._known(article), None
        if self.config.selector_width:
            selected = nn.sigmoid(self.selector(known, lengths_B, False))
        return Article(self.backbone.encode(known, lengths_B), article, lengths_B, selected)

    def init_state(self, memory: Article, beams: int, slots: int) -> State:
        rows, length = memory.ids_BxS.shape
        state = self.backbone.init_state(memory.inner, beams, slots)
        # Each beam has its state in the backbone, and its cumulative attention.
        return State((state.beams, jnp.zeros((rows, beams, length))), state.cache)

    def step(self, memory: Article, state: State, tokens_BxK: jax.Array, history: History) -> Step:
        (beams, attended_BxKxS), known = state.beams, self._known(tokens_BxK)
        decoded, new = self.backbone.read_next(
            memory.inner, State(beams, state.cache), known, history
        )
        attention = jnp.exp(decoded.log_attention[..., : memory.ids_BxS.shape[1]])
        # Past the article's end, the row may still hold the sums of its previous article.
        real = within(memory.lengths_B[:, None], attention.shape[-1])
        attended_BxKxS = real * (attended_BxKxS + attention)
        penalty_BxK = self.coverage_penalty * jnp.maximum(attended_BxKxS - 1, 0).sum(-1)
        # After the mask the probabilities no longer sum to 1, but the search normalizes them.
        if self.mask_threshold and memory.selected_BxS is not None:
            attention *= _MASK_GAIN * (memory.selected_BxS[:, None] > self.mask_threshold)
        log_generate, log_copy = self._log_gates(decoded)

        p_BxKxV = jnp.zeros((*tokens_BxK.shape, self.vocab.size))
        if decoded.logits is not None:
            generated = jnp.exp(log_generate[..., None] + nn.log_softmax(decoded.logits))
            p_BxKxV = p_BxKxV.at[..., : self.vocab.known].set(generated)
        if self.config.pointer != "none":
            scatter = jax.vmap(lambda p_KxV, ids_S, a_KxS: p_KxV.at[:, ids_S].add(a_KxS))
            p_BxKxV = scatter(p_BxKxV, memory.ids_BxS, jnp.exp(log_copy)[..., None] * attention)
        return Step(jnp.log(p_BxKxV), State((new.beams, attended_BxKxS), new.cache), penalty_BxK)

    @nn.nowrap
    def for_search(self, settings: DecodeConfig) -> Model:
        if settings.mask_threshold and not self.config.selector_width:
            raise CatjaxError("mask_threshold needs a model with a selector")
        is_plain_transformer = (self.config.family, self.config.pointer) == ("transformer", "none")
        if settings.coverage_penalty and is_plain_transformer:
            raise CatjaxError("coverage_penalty needs an LSTM or a model that points")
        return self.clone(
            mask_threshold=settings.mask_threshold, coverage_penalty=settings.coverage_penalty
        )

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        selector = article_B * 40 * self.config.selector_width**2
        return self._backbone().multiplications(article_B, summary_B) + selector

    @nn.nowrap
    def attention_sizes(self, length: int, slots: int) -> tuple[int, int]:
        return self._backbone().attention_sizes(length, slots)

    @nn.nowrap
    def decoder_params(self, params: Params) -> Params:
        return params["backbone"]

    @property
    def output_embedding(self) -> str | None:
        return self._backbone().output_embedding

    @nn.nowrap
    def _backbone(self) -> Any:
        kind: Any = Seq2Seq if isinstance(self.config, LstmConfig) else Transformer
        return kind(self.config, self.vocab, self.config.pointer != "only", parent=None)

    def _log_p(self, decoded: Decoded, targets: jax.Array, matches: jax.Array) -> jax.Array:
        """Returns log P(w), BxT, for the target tokens. `matches` marks them in the article, BxTxS.

        It works with logarithms throughout, so that the result stays finite as p_gen nears 0 or 1.
        """
        pointed = nn.logsumexp(decoded.log_attention + mask(matches, None), -1)
        if decoded.logits is None:
            return jnp.where(matches.any(-1), pointed, _UNREACHABLE)
        logit = jnp.take_along_axis(decoded.logits, self._known(targets)[..., None], -1)[..., 0]
        generated = logit - nn.logsumexp(decoded.logits, -1)
        if self.config.pointer == "none":
            return generated
        # An unknown word that the article has can only be copied.
        generated += mask((targets < self.vocab.known) | ~matches.any(-1), None)
        log_generate, log_copy = self._log_gates(decoded)
        return jnp.logaddexp(log_generate + generated, log_copy + pointed)

    def _log_gates(self, decoded: Decoded) -> tuple[Any, Any]:
        """Returns log p_gen and log (1 - p_gen), or zeros if there is only one distribution."""
        if self.config.pointer != "mixed":
            return jnp.zeros(()), jnp.zeros(())
        logit = self.gate(decoded.features)[..., 0]
        return nn.log_sigmoid(logit), nn.log_sigmoid(-logit)

    def _known(self, ids: jax.Array) -> jax.Array:
        """Replaces the ids of the extended vocabulary by that of the unknown token."""
        return jnp.where(ids < self.vocab.known, ids, self.vocab.unknown_id)

    def _with_end_tokens(self, article_BxS: jax.Array, lengths_B: jax.Array) -> tuple[Any, Any]:
        """Puts an end token and a line break before each article, if the model only points.

        It could not write those two otherwise. Returns the articles and their lengths.
        """
        if self.config.pointer != "only":
            return article_BxS, lengths_B
        ends = jnp.array([self.vocab.eos_id, self.vocab.line_break_id])
        return jnp.hstack([jnp.tile(ends, (len(lengths_B), 1)), article_BxS]), lengths_B + len(ends)


class PointerLstm(PointerGenerator):
    """The pointer-generator on an LSTM. With `pointer: none` it is See et al.'s baseline."""

    config: LstmConfig


class PointerTransformer(PointerGenerator):
    """The pointer-generator on a Transformer. It also wraps any that has a word vocabulary."""

    config: PointerTransformerConfig
