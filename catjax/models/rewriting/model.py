"""Sentence Rewriting (Chen and Bansal 2018): an extractor picks, and an abstractor rewrites.

Articles and summaries have one sentence a line. In the early stage of training both parts learn
from each summary line and the article's line that is most like it. Then the abstractor is frozen,
and advantage actor-critic tunes the extractor.

Shapes: B articles, S article tokens, N lines of an article, M picks or lines of a summary, L tokens
of a line.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.interface import Batch, History, Memory, Params, Prediction, State, Step, within
from catjax.models.pointer.model import PointerGenerator
from catjax.models.rewriting.config import (
    RewritingConfig,
    RewritingLstmConfig,
    RewritingTransformerConfig,
)
from catjax.models.rewriting.extractor import Extractor, Picks
from catjax.models.rewriting.token_rouge import Text, longest_common

_SHORT_LINE = 10  # An article of S tokens has room for S / this many lines.


class Alignment(NamedTuple):
    """A batch split into lines, with each summary line paired to the most similar article line."""

    #: The article's lines, BxNxL.
    lines: Text
    #: The index of the line that each of the article's tokens lies in.
    line_BxS: jax.Array
    #: The summary's lines, BxMxL.
    references: Text
    #: For each summary line, the index of the article's line that it is paired with.
    labels_BxM: jax.Array
    #: Those pairs of lines, as a batch for the abstractor.
    pairs: Batch


class Rewriting(PointerGenerator):
    """An extractor and an abstractor. The search runs only the abstractor, on one sentence."""

    config: RewritingConfig

    def setup(self) -> None:
        self.extractor = Extractor(self.config, self.vocab.known)
        options = self.mask_threshold, self.coverage_penalty
        self.abstractor = PointerGenerator(self.config, self.vocab, *options)

    def predict(self, batch: Batch, train: bool = False, early: bool = False) -> Prediction:
        if self.is_initializing():
            self.extract(batch["article_BxS"], batch["article_lengths_B"])
        return self.abstractor.predict(self.align(batch).pairs, train)

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Memory:
        return self.abstractor.encode(article_BxS, lengths_B)

    def init_state(self, memory: Memory, beams: int, slots: int) -> State:
        return self.abstractor.init_state(memory, beams, slots)

    def step(self, memory: Memory, state: State, tokens_BxK: jax.Array, history: History) -> Step:
        return self.abstractor.step(memory, state, tokens_BxK, history)

    @nn.nowrap
    def multiplications(self, article_B: jax.Array, summary_B: jax.Array) -> jax.Array:
        """Returns 0 for unknown, since the work depends on the lengths of the sentences."""
        return jnp.zeros(())

    @nn.nowrap
    def decoder_params(self, params: Params) -> Params:
        return super().decoder_params(params["abstractor"])

    def extract(self, article_BxS: jax.Array, lengths_B: jax.Array) -> jax.Array:
        """Returns the indices of the picked lines, BxM, with -1 from "stop" on."""
        lines, line_BxS = self._article_lines(article_BxS, lengths_B)
        picks = self.pick(article_BxS, line_BxS, lines, sample=False).sentences_BxM
        return jnp.where(picks < lines.lengths.shape[1], picks, -1)

    def align(self, batch: Batch) -> Alignment:
        """Pairs each summary line with the article's line that has its best ROUGE-L recall."""
        article, summary, tokens_B = (
            batch[name] for name in ("article_BxS", "summary_BxT", "summary_lengths_B")
        )
        lines, line_BxS = self._article_lines(article, batch["article_lengths_B"])
        ended_B = (summary == self.vocab.eos_id).any(1, where=within(tokens_B, summary.shape[1]))
        references, _ = self._lines(summary, tokens_B - ended_B, self.config.extracted_sentences)
        shared_BxMxN = longest_common(_expand(references, 2), _expand(lines, 1))
        labels_BxM = jnp.argmax(jnp.where(lines.lengths[:, None] > 0, shared_BxMxN, -1), -1)
        sources = _take(lines, labels_BxM)
        pairs = self._as_articles(article, sources) | self._as_summaries(references)
        return Alignment(lines, line_BxS, references, labels_BxM, pairs)

    def rewrite(self, article: jax.Array, lines: Text, picks: Picks) -> tuple[Text, jax.Array]:
        """Returns the abstractor's rewrite of each picked line, and which picks are not "stop"."""
        picked = _take(lines, picks.sentences_BxM)
        return self._rewrite(self._as_articles(article, picked), picked.lengths), picked.lengths > 0

    def pick(
        self, article: jax.Array, line_BxS: jax.Array, lines: Text, sample: bool, forced: Any = None
    ) -> Picks:
        """Runs the extractor, which samples its picks if `sample` and otherwise takes the best.

        `forced`, of shape BxM, gives the picks to make instead, for teacher forcing.
        """
        rows, count = lines.lengths.shape
        shape = rows, self.config.extracted_sentences, count + 1
        noise = jax.random.gumbel(self.make_rng("dropout"), shape) if sample else None
        return self.extractor(
            self._known(article)[:, 1:], line_BxS, lines.lengths > 0, noise, forced
        )

    def _article_lines(self, article: jax.Array, lengths_B: jax.Array) -> tuple[Text, jax.Array]:
        """Applies `_lines` to the articles without their first token, which is the style."""
        return self._lines(article[:, 1:], lengths_B - 1, -(-article.shape[1] // _SHORT_LINE))

    def _lines(self, ids: jax.Array, lengths_B: jax.Array, count: int) -> tuple[Text, jax.Array]:
        """Returns the first `count` lines, truncated to L tokens, and each token's line index.

        Line breaks and padding get the index `count`, which belongs to no line.
        """
        breaks = ids == self.vocab.line_break_id
        line_BxS = jnp.where(within(lengths_B, ids.shape[1]) & ~breaks, breaks.cumsum(1), count)
        member_BxNxS = line_BxS[:, None] == jnp.arange(count)[:, None]
        positions = member_BxNxS.argmax(-1)[..., None] + jnp.arange(self.config.sentence_tokens)
        lines = jnp.take_along_axis(ids[:, None], positions, -1, mode="clip")
        return Text(lines, jnp.minimum(member_BxNxS.sum(-1), lines.shape[-1])), line_BxS

    def _as_articles(self, article: jax.Array, lines: Text) -> dict[str, jax.Array]:
        """Returns a batch with each line as an article, which starts with the style token."""
        style = jnp.repeat(article[:, :1], lines.ids.shape[1], axis=0)
        return {
            "article_BxS": jnp.hstack([style, jax.lax.collapse(lines.ids, 0, 2)]),
            "article_lengths_B": lines.lengths.ravel() + 1,
        }

    def _as_summaries(self, lines: Text) -> dict[str, jax.Array]:
        """Returns a batch with each line as a summary.

        A line of the full L tokens may have been truncated, so it gets no end token.
        """
        ids, lengths = jnp.where(lines.real, lines.ids, self.vocab.eos_id), lines.lengths.ravel()
        lengths += (lengths > 0) & (lengths < ids.shape[-1])
        return {"summary_BxT": jax.lax.collapse(ids, 0, 2), "summary_lengths_B": lengths}

    def _rewrite(self, sources: Mapping[str, jax.Array], lengths_BxM: jax.Array) -> Text:
        """Decodes each source line greedily with the frozen abstractor. Empty lines stay empty."""
        module, variables = self.abstractor.unbind()
        model = module.bind(jax.lax.stop_gradient(variables))
        memory = model.encode(sources["article_BxS"], sources["article_lengths_B"])
        rows, positions = lengths_BxM.size, jnp.arange(self.config.sentence_tokens)

        def step(carry: Any, position: jax.Array) -> tuple[Any, jax.Array]:
            (state, tokens), at = carry, jnp.full(rows, position)
            visible = jnp.tile(positions <= position, (rows, 1, 1))
            history = History(at[:, None], visible, jnp.tile(positions, (rows, 1)))
            logits, state, _ = module.bind(model.variables).step(memory, state, tokens, history)
            return (state, logits.argmax(-1)), logits.argmax(-1)[:, 0]

        first = model.init_state(memory, 1, len(positions)), jnp.full((rows, 1), self.vocab.bos_id)
        ids = jax.lax.scan(step, first, positions)[1].T.reshape(*lengths_BxM.shape, -1)
        lengths = jnp.cumprod(ids != self.vocab.eos_id, axis=-1).sum(-1)
        # ROUGE must not match an unknown word.
        ids = jnp.where(ids == self.vocab.unknown_id, -1, ids)
        return Text(ids, jnp.where(lengths_BxM > 0, lengths, 0))


class RewritingLstm(Rewriting):
    """Sentence Rewriting with an LSTM for the abstractor."""

    config: RewritingLstmConfig


class RewritingTransformer(Rewriting):
    """Sentence Rewriting with a Transformer for the abstractor."""

    config: RewritingTransformerConfig


def _expand(text: Text, axis: int) -> Text:
    return Text(*(jnp.expand_dims(x, axis) for x in text))


def _take(lines: Text, numbers_BxM: jax.Array) -> Text:
    """Returns each article's lines at these indices. An index past the last gives an empty line."""
    take = jax.vmap(lambda x, i: x.at[i].get(mode="fill", fill_value=0))
    return Text(*(take(x, numbers_BxM) for x in lines))
