"""Sentence Rewriting (Chen and Bansal 2018): extracts sentences, rewrites each, and reranks."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from catjax.config import Config, Style
from catjax.decoding.batching import Call, take_all
from catjax.decoding.generation.beam_search import BeamGeneration
from catjax.decoding.generation.generator import Parts
from catjax.decoding.generation.neural import NeuralGenerator
from catjax.decoding.request import Request
from catjax.decoding.selection import parts
from catjax.errors import CatjaxError
from catjax.models.interface import Model, Params
from catjax.models.load_cache import NO_CACHE, LoadCache
from catjax.models.rewriting.config import RewritingConfig
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.vocabulary import Vocabulary

_EXTRACTOR_BATCH_SIZE = 16


class RewritingGenerator(NeuralGenerator):
    """Searches each extracted sentence as an article of its own.

    The length limits and the constraints therefore apply to each rewritten sentence. The option
    `sentences` decides how many are extracted, and `max_words` how many of them are kept.
    """

    def __init__(
        self,
        module: Model,
        params: Params,
        vocabulary: Vocabulary,
        config: Config,
        styles: Sequence[Style],
        cache: LoadCache = NO_CACHE,
    ) -> None:
        super().__init__(module, params, vocabulary, config, styles, cache)
        assert isinstance(config.model, RewritingConfig)
        data = dataclasses.replace(config.data, max_article_tokens=config.model.sentence_tokens + 1)
        config = dataclasses.replace(config, data=data)
        self.abstractor = NeuralGenerator(module, params, vocabulary, config, styles)
        self.abstractor.limits_length = False  # The article's length limits the whole summary.
        self.searcher = self.abstractor.searcher

    def generation(self, request: Request) -> BeamGeneration:
        return _Rewriting(self, request)

    def score(self, request: Request, summary: str) -> float:
        raise CatjaxError("Sentence Rewriting gives a whole summary no probability")

    def extract(self, queue: collections.deque[Call]) -> Iterator[tuple[Call, list[int]]]:
        """The batch function of the extractor, from an article's ids to its picked lines."""
        calls, width = take_all(queue), self.config.data.max_article_tokens
        for start in range(0, len(calls), _EXTRACTOR_BATCH_SIZE):
            group = calls[start : start + _EXTRACTOR_BATCH_SIZE]
            rows = itertools.islice(itertools.cycle(c.item for c in group), _EXTRACTOR_BATCH_SIZE)
            picks = _picks(self.model.module, self.model.params, *pad(list(rows), width))
            yield from zip(group, picks.tolist(), strict=False)


class _Rewriting(BeamGeneration):
    _generator: RewritingGenerator

    async def divide(self) -> Parts:
        lines = self.encoded.text.split("\n")
        picked = [n for n in await Call(self._generator.extract, self.encoded.ids) if n >= 0]
        if count := self.request.options.sentences:  # The first lines make up a shortfall.
            picked = list(dict.fromkeys([*picked, *range(len(lines))]))[:count]
        request = self.request.replace(n_best=self.settings.beam)  # All are reranked.
        texts = [lines[number] for number in picked]
        requests = parts.distribute(request, self.requirements, texts, [1] * len(texts))
        return Parts(requests, self._generator.abstractor)


@functools.partial(jax.jit, static_argnames="module")
def _picks(module: Model, params: Params, ids_BxS: Any, lengths_B: Any) -> jax.Array:
    with module.matmul_precision():
        return module.bind({"params": params}).extract(ids_BxS, lengths_B)
