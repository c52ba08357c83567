"""Summarizes by Sentence Rewriting: extracts sentences, rewrites each, and reranks the results."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from catjax.config import Config, DecodeConfig, Style
from catjax.data.records import Record
from catjax.decoding.neural import NeuralSummarizer
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summary
from catjax.errors import CatjaxError
from catjax.models.interface import Model, Params
from catjax.models.rewriting.config import RewritingConfig
from catjax.text.mentions import mentions
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.vocabulary import Vocabulary

_EXTRACTED_AT_ONCE = 16
_MOST_COMBINATIONS = 1024


class Rewriter(NeuralSummarizer):
    """The summarizer of Sentence Rewriting (Chen and Bansal 2018).

    Each extracted sentence is searched as an article of its own, so the length limits and the
    constraints apply to each rewritten sentence and not to the whole summary. An ordered number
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
        room = config.model.sentence_tokens + 1
        data = dataclasses.replace(config.data, max_article_tokens=room)
        self._abstractor = NeuralSummarizer(
            module, params, vocabulary, dataclasses.replace(config, data=data), styles, quiet
        )
        self._abstractor.capped = False  # It is the whole summary that the article's length limits.

    def _summarize_window(
        self, records: list[Record], settings: dict[Style, DecodeConfig]
    ) -> Iterator[tuple[int, Summary]]:
        requests: dict[int, Request] = {}
        for number, record in enumerate(records):
            try:
                requests[number] = self._request(record, settings)
            except CatjaxError as error:
                yield number, Summary("", error=f"{record.where}: {error}")
        picked = zip(requests.items(), self._extract(list(requests.values())), strict=True)
        parts = {n: _line_records(records[n], request, lines) for (n, request), lines in picked}
        keep_all = {style: dataclasses.replace(s, n_best=s.beam) for style, s in settings.items()}
        sentences = list(itertools.chain(*parts.values()))
        found = dict(self._abstractor._summarize_window(sentences, keep_all))
        rewrites = (found[i] for i in range(len(sentences)))
        for number, request in requests.items():
            yield number, _rerank(request, list(itertools.islice(rewrites, len(parts[number]))))

    def _extract(self, requests: list[Request]) -> Iterator[list[str]]:
        """Yields, for each request, the sentences that the extractor picks from its article."""
        for start in range(0, len(requests), _EXTRACTED_AT_ONCE):
            group = requests[start : start + _EXTRACTED_AT_ONCE]
            rows = itertools.islice(itertools.cycle(r.ids for r in group), _EXTRACTED_AT_ONCE)
            picks = _picks(self._model.module, self._model.params, *pad(list(rows), self._limit))
            for request, numbers in zip(group, picks.tolist(), strict=False):
                lines = request.encoded.text.split("\n")
                picked = [number for number in numbers if number >= 0]
                if count := request.order.lengths.sentences:  # The first lines make up a shortfall.
                    picked = list(dict.fromkeys([*picked, *range(len(lines))]))[:count]
                yield [lines[number] for number in picked]

    def _score(self, record: Record) -> float:
        raise CatjaxError("Sentence Rewriting gives a whole summary no probability")


@functools.partial(jax.jit, static_argnames="module")
def _picks(module: Model, params: Params, ids_BxS: Any, lengths_B: Any) -> jax.Array:
    with module.matmul_precision():
        return module.bind({"params": params}).extract(ids_BxS, lengths_B)


def _line_records(record: Record, request: Request, lines: list[str]) -> list[Record]:
    """Returns a record for each extracted sentence, with the keywords divided among them.

    A keyword goes to the first sentence that mentions it. If none does, a user's keyword goes to
    the first sentence, and an automatic one is dropped.
    """
    fallback = None if record.keywords is None and not record.required else 0
    line_of = {
        keyword.text: next(
            (i for i, x in enumerate(lines) if any(mentions(keyword.text, x))), fallback
        )
        for keyword in request.keywords
    }
    lengths = record.lengths
    share = lengths.max_words and max(1, lengths.max_words // (lengths.sentences or 1))
    return [
        dataclasses.replace(
            record,
            article=line,
            banned=tuple(request.order.ban.forbidden.values()),
            sentences=1 if lengths else None,
            max_words=share,
            keywords=tuple(word for word, at in line_of.items() if at == i),
            required=tuple(word for word in request.required if line_of[word] == i),
        )
        for i, line in enumerate(lines)
    ]


def _rerank(request: Request, sentences: list[Summary]) -> Summary:
    """Joins one rewrite of each sentence into a summary.

    The best combination meets the order, then lacks the fewest required keywords, then repeats the
    fewest bigrams, and then has the highest sum of scores. If none does, the last sentences go.
    """
    if failed := [sentence for sentence in sentences if sentence.error]:
        return failed[0]
    if not (sentences := [each for each in sentences if each.summary]):  # All held a banned word.
        return request.nothing()
    most = int(_MOST_COMBINATIONS ** (1 / len(sentences)))
    choices = [(best, *best.alternatives)[:most] for best in sentences]
    bigrams = functools.cache(lambda text: list(itertools.pairwise(text.lower().split())))

    def cost(parts: Sequence[Summary]) -> tuple[int, int, float]:
        grams = [gram for part in parts for gram in bigrams(part.summary)]
        missing = sum(len(part.keywords_missing) for part in parts)
        return missing, len(grams) - len(set(grams)), -sum(part.score or 0 for part in parts)

    def joined(parts: Sequence[Summary]) -> Summary:
        text = ("\n" if request.style == "bullets" else " ").join(part.summary for part in parts)
        wanted = tuple(keyword.text for keyword in request.keywords)
        used = tuple(keyword.text for keyword in request.keywords if keyword.is_in(text))
        truncated = any(part.truncated for part in parts)
        return Summary(
            text,
            wanted,
            used,
            keywords_missing=tuple(word for word in request.required if word not in used),
            score=-cost(parts)[2],
            truncated=truncated,
            article_truncated=request.encoded.truncated,
            unmet=request.order.lengths.unmet(text, truncated),
        )

    found = []
    for count in range(len(choices), 0, -1):
        ranked = map(joined, sorted(itertools.product(*choices[:count]), key=cost))
        if chosen := request.order.choose(ranked, request.settings.n_best):
            found.append(dataclasses.replace(chosen[0], alternatives=tuple(chosen[1:])))
            if not request.order.faults(chosen[0]):
                break
    return min(found, key=request.order.faults) if found else request.nothing()
