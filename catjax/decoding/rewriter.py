"""Summarizes by Sentence Rewriting: extracts sentences, rewrites each, and reranks the results."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from catjax.config import Config, DecodeConfig, Style
from catjax.data.records import Record
from catjax.decoding import parts
from catjax.decoding.neural import NeuralSummarizer
from catjax.decoding.request import Request
from catjax.decoding.search.scheduler import Scheduler
from catjax.decoding.summarizer import Summary
from catjax.errors import CatjaxError
from catjax.models.interface import Model, Params
from catjax.models.rewriting.config import RewritingConfig
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.vocabulary import Vocabulary

_EXTRACTOR_BATCH = 16


class Rewriter(NeuralSummarizer):
    """The summarizer of Sentence Rewriting (Chen and Bansal 2018).

    Each extracted sentence is searched as an article of its own, so the length limits and the
    constraints apply to each rewritten sentence and not to the whole summary. A required number
    of sentences decides how many are extracted, and `max_words` how many of them are kept.
    """

    def __init__(
        self,
        module: Model,
        params: Params,
        vocabulary: Vocabulary,
        config: Config,
        styles: Sequence[Style],
        quiet: bool = False,
    ) -> None:
        super().__init__(module, params, vocabulary, config, styles, quiet)
        assert isinstance(config.model, RewritingConfig)
        max_tokens = config.model.sentence_tokens + 1
        data = dataclasses.replace(config.data, max_article_tokens=max_tokens)
        self._abstractor = NeuralSummarizer(
            module, params, vocabulary, dataclasses.replace(config, data=data), styles, quiet
        )
        self._abstractor.capped = False  # The article's length limits only the whole summary.

    def share_batches(self, rows: int, programs: int) -> Scheduler:
        return self._abstractor.share_batches(rows, programs)

    def _summarize_chunk(
        self, records: list[Record], settings: dict[Style, DecodeConfig]
    ) -> Iterator[tuple[int, Summary]]:
        requests: dict[int, Request] = {}
        for number, record in enumerate(records):
            try:
                requests[number] = self._request(record, settings)
            except CatjaxError as error:
                yield number, Summary("", error=f"{record.where}: {error}")
        picked = zip(requests.items(), self._extract(list(requests.values())), strict=True)
        lines = {
            n: parts.as_records(records[n], request, texts, [1] * len(texts), picks_anew=False)
            for (n, request), texts in picked
        }
        keep_all = {style: dataclasses.replace(s, n_best=s.beam) for style, s in settings.items()}
        sentences = list(itertools.chain(*lines.values()))
        found = dict(self._abstractor._summarize_chunk(sentences, keep_all))
        rewrites = (found[i] for i in range(len(sentences)))
        for number, request in requests.items():
            yield number, parts.join(request, list(itertools.islice(rewrites, len(lines[number]))))

    def _extract(self, requests: list[Request]) -> Iterator[list[str]]:
        """Yields, for each request, the sentences that the extractor picks from its article."""
        for start in range(0, len(requests), _EXTRACTOR_BATCH):
            group = requests[start : start + _EXTRACTOR_BATCH]
            rows = itertools.islice(itertools.cycle(r.ids for r in group), _EXTRACTOR_BATCH)
            picks = _picks(self._model.module, self._model.params, *pad(list(rows), self._limit))
            for request, numbers in zip(group, picks.tolist(), strict=False):
                lines = request.encoded.text.split("\n")
                picked = [number for number in numbers if number >= 0]
                if count := request.order.lengths.sentences:  # Fill up with the first lines.
                    picked = list(dict.fromkeys([*picked, *range(len(lines))]))[:count]
                yield [lines[number] for number in picked]

    def _score(self, record: Record) -> float:
        raise CatjaxError("Sentence Rewriting gives a whole summary no probability")


@functools.partial(jax.jit, static_argnames="module")
def _picks(module: Model, params: Params, ids_BxS: Any, lengths_B: Any) -> jax.Array:
    with module.matmul_precision():
        return module.bind({"params": params}).extract(ids_BxS, lengths_B)
