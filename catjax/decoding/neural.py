"""Summarizes with a trained model: groups records into batches, searches, and returns text."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from catjax.config import STYLES, Config, DecodeConfig, Style
from catjax.data.records import Record
from catjax.decoding import chosen, keywords, parts
from catjax.decoding.request import Request
from catjax.decoding.search import constraints, footprint
from catjax.decoding.search.batch import Replica, padded_length
from catjax.decoding.search.lengths import RESERVED_BEAMS
from catjax.decoding.search.plan import Plan, compiled_length
from catjax.decoding.search.scheduler import Scheduler, worker_devices
from catjax.decoding.search.tokens import TokenProperties
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.errors import CatjaxError
from catjax.models.interface import Model, Params
from catjax.text.choosing.stored import HOW_TO_FIT
from catjax.text.tokenizers import controls
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.vocabulary import Vocabulary

log = logging.getLogger(__name__)

# Records are read in chunks, each of which fills every running batch this many times.
_CHUNK_BATCHES = 16
# To estimate whether the required sentences fit in the default maximum length, assume at most this
# many words per sentence, and this factor times the article's tokens per word.
_SENTENCE_WORDS, _TOKEN_MARGIN = 25, 1.2


class NeuralSummarizer(Summarizer):
    """Summarizes with a model and the beam search.

    `styles` are those that the model was trained on. With `quiet`, notices such as the number of
    truncated articles are logged at the debug level instead of as warnings.
    """

    #: Whether a summary has at most as many words as its article.
    capped = True
    _shared: Scheduler | None = None

    def __init__(
        self,
        module: Model,
        params: Params,
        vocabulary: Vocabulary,
        config: Config,
        styles: Sequence[Style],
        quiet: bool = False,
    ) -> None:
        self._notice = log.debug if quiet else log.warning
        self._vocabulary, self._config, self._styles = vocabulary, config, styles
        self._tokenizer, self._limit = vocabulary.tokenizer, config.data.max_article_tokens
        self._model = Replica(module, params, TokenProperties.of(vocabulary.tokenizer))
        self._replica = functools.cache(self._model.on)
        #: The plans whose batch size was lowered and reported.
        self._notified: set[Plan] = set()
        self._default_style: Style = "bullets" if "bullets" in styles else styles[0]

    def check(self, **options: Any) -> None:
        super().check(**options)
        own = self._config.decode.resolve(self._default_style, **options)
        self._plan(own)
        controls.check(self._tokenizer, controls.ControlValues.of(own), self._limit)
        self._model.module.for_search(own)
        if not self._vocabulary.choosers and any(
            self.settings(s, options).uses_chooser for s in STYLES
        ):
            raise CatjaxError(
                f"chosen_words and keyword_source=chooser need a chooser: {HOW_TO_FIT}"
            )

    def share_batches(self, rows: int, programs: int) -> Scheduler:
        """Switches to one online scheduler, so that many threads can summarize at once."""
        self._shared = Scheduler(self._replica, rows, programs)
        return self._shared

    # The next six methods implement `catjax.editing.writer.Writer`.

    def style_of(self, record: Record) -> Style:
        return record.style or self._default_style

    def settings(self, style: Style, options: dict[str, Any]) -> DecodeConfig:
        return self._config.decode.resolve(style, **options)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def takes_keywords(self, phrases: str) -> bool:
        return self.count_tokens(phrases) <= keywords.MAX_POSITIONS

    def overflow(self, record: Record, options: dict[str, Any]) -> int:
        own = self.settings(style := self.style_of(record), options)
        found = chosen.choose(record, style, own, self._vocabulary.choosers)
        if found.text and not found.is_cut:  # The chooser has read all of it.
            return 0
        values = controls.ControlValues.of(own, record.source)
        encoded = EncodedArticle(record.article, style, values, self._tokenizer, self._config.data)
        return len(encoded.whole) - len(encoded.seen)

    def draft(self, records: Sequence[Record], options: dict[str, Any]) -> list[Summary]:
        settings = {style: self.settings(style, options) for style in STYLES}
        with footprint.explain_out_of_memory():
            return list(_in_order(self._summarize_chunk(list(records), settings)))

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        settings = {style: self.settings(style, options) for style in STYLES}
        parallel_rows = settings[self._default_style].batch_size * len(worker_devices())
        styles_seen: set[Style] = set()
        count = truncated = 0
        while chunk := list(itertools.islice(records, _CHUNK_BATCHES * parallel_rows)):
            styles_seen.update(map(self.style_of, chunk))
            with footprint.explain_out_of_memory():
                for summary in _in_order(self._summarize_chunk(chunk, settings)):
                    count, truncated = count + 1, truncated + summary.article_truncated
                    yield summary
        for style in styles_seen.difference(self._styles):
            self._notice("the model was not trained on the style '%s'", style)
        if truncated:
            problem = f"truncated to the model's {self._limit} tokens"
            if any(settings[style].chosen_words for style in styles_seen):
                problem = "longer than the model or its chooser reads"
            self._notice("%d of %d articles were %s", truncated, count, problem)

    def _summarize_chunk(
        self, records: list[Record], settings: dict[Style, DecodeConfig]
    ) -> Iterator[tuple[int, Summary]]:
        """Yields each record's index and summary, in the order in which they finish.

        Records are searched together if their styles and requirements need the same program.
        """
        styles = set(map(self.style_of, records))
        searches = {
            style: (self._model.module.for_search(own), self._plan(own), own.batch_size)
            for style, own in settings.items()
            if style in styles
        }
        waiting: dict[int, Request] = {}
        divided: dict[int, tuple[Request, list[Record]]] = {}
        for number, record in enumerate(records):
            try:
                request = self._request(record, settings)
            except CatjaxError as error:
                yield number, Summary("", error=f"{record.where}: {error}")
                continue
            if pieces := parts.divide(record, request):
                divided[number] = request, pieces
            else:
                waiting[number] = request
        if divided:
            all_parts = [part for _, pieces in divided.values() for part in pieces]
            written = iter(list(_in_order(self._summarize_chunk(all_parts, settings))))
            for number, (request, pieces) in divided.items():
                yield number, parts.join(request, list(itertools.islice(written, len(pieces))))
        while waiting:  # A retry may need another program, as when a summary was too long.
            groups: dict[tuple[Any, ...], dict[int, Request]] = collections.defaultdict(dict)
            for number, request in waiting.items():
                module, plan, batch_size = searches[request.style]
                order, splices = request.order, bool(request.settings.splice_cost)
                kinds = bool(order.ban), order.counts, splices
                plan = self._plan_for_requirements(plan, request)
                groups[module, plan, batch_size, kinds][number] = request
            for (module, plan, batch_size, _), requests in groups.items():
                for number, summary in self._search(module, plan, batch_size, requests):
                    del waiting[number]
                    yield number, summary

    def _request(self, record: Record, settings: dict[Style, DecodeConfig]) -> Request:
        style, data = self.style_of(record), self._config.data
        return Request(record, style, settings[style], self._vocabulary, data, self.capped)

    def _search(
        self, module: Model, plan: Plan, batch_size: int, requests: dict[int, Request]
    ) -> Iterator[tuple[int, Summary]]:
        """Yields each request's number and summary, and resubmits those that need another search.

        A request whose next search needs another program yields nothing.
        """
        first, limit = next(iter(requests.values())), np.int32(plan.max_length)
        default = self._default_max_length(first.style) + (plan.first_id is not None)
        plan = dataclasses.replace(plan, max_length=compiled_length(plan.max_length, default))
        # A server pads every article to the limit, so that any two can share a batch.
        longest = self._limit if self._shared else max(len(r.ids) for r in requests.values())
        widths = (
            padded_length(longest, self._limit),
            keywords.table_width(r.keywords for r in requests.values()),
            max(r.order.ban_width for r in requests.values()),
        )
        counts, pending = first.order.counts, {}
        with self._scheduler(batch_size) as scheduler:

            def submit(number: int, is_retry: bool = False) -> None:
                query = requests[number].query(*widths)._replace(max_length=limit)
                pending[scheduler.submit(module, plan, query, first=is_retry)] = number

            for number in requests:
                submit(number)
            while pending:
                for future in scheduler.wait(pending):
                    request = requests[number := pending.pop(future)]
                    if summary := request.answer(future.result()):
                        yield number, summary
                    elif request.order.counts == counts and request.order.ban_width <= widths[2]:
                        submit(number, is_retry=True)

    def _scheduler(self, batch_size: int) -> contextlib.AbstractContextManager[Scheduler]:
        """Returns the server's scheduler, or else a new one for a single set of queries."""
        if self._shared:
            return contextlib.nullcontext(self._shared)
        return Scheduler(self._replica, batch_size, notify=self._notify_once)

    def _notify_once(self, plan: Plan, message: str) -> None:
        if plan not in self._notified:
            self._notified.add(plan)
            self._notice("%s", message)

    def _plan(self, settings: DecodeConfig) -> Plan:
        tokenizer = self._tokenizer
        forced = tokenizer.first_id is not None
        self._check_length(settings.max_length + forced + 1, f"max_length {settings.max_length}")
        return Plan(
            tokenizer.bos_id,
            settings.beam,
            settings.max_length + forced,
            settings.n_best,
            constraints.enabled(settings),
            settings.stopping,
            tokenizer.first_id,
            tokenizer.forces_end,
            settings.length_offset,
            # Extra hypotheses replace those whose text duplicates a better one.
            n_extra=settings.beam if settings.n_best > 1 else 0,
        )

    def _plan_for_requirements(self, plan: Plan, request: Request) -> Plan:
        """Adapts the plan to a request's bans and length requirements, if it has any."""
        order = request.order
        if order.ban:
            # Bans are checked again on the decoded text, so keep extra hypotheses.
            plan = dataclasses.replace(plan, n_extra=plan.beam)
        if not order.counts:
            return plan
        lengths, tokens = order.lengths, plan.max_length
        # Double the default maximum until the required sentences fit.
        is_default = request.settings.max_length == self._default_max_length(request.style)
        if lengths.sentences and is_default:
            in_article = max(1, len(request.encoded.text.split()))
            each = min(lengths.sentence_words or _SENTENCE_WORDS, _SENTENCE_WORDS)
            words = min(lengths.sentences * each, lengths.max_words or in_article, in_article)
            needed = words * _TOKEN_MARGIN * len(request.encoded.whole) / in_article
            while tokens < needed:
                tokens *= 2
            tokens = max(plan.max_length, min(tokens, 2048, self._config.model.max_positions - 1))
        return dataclasses.replace(
            plan,
            beam=plan.beam + RESERVED_BEAMS,
            max_length=tokens,
            # Any beam that has closed a sentence may end, so early stopping would be premature.
            stopping="heuristic" if plan.stopping == "early" else plan.stopping,
            n_extra=plan.beam + RESERVED_BEAMS,
        )

    def _default_max_length(self, style: Style) -> int:
        decode = self._config.decode
        return int(decode.styles.get(style, {}).get("max_length", decode.max_length))

    def _score(self, record: Record) -> float:
        style = self.style_of(record)
        control_values = controls.ControlValues(prefix=self.settings(style, {}).prefix)
        data, text = self._config.data, ""
        if data.chosen_ratio:  # The model has learned from chosen sentences alone.
            text = chosen.choose(
                record, style, self.settings(style, {}), self._vocabulary.choosers
            ).text
        encoded = EncodedArticle(
            text or record.article, style, control_values, self._tokenizer, data
        )
        article, summary = encoded.ids, encoded.target(record.summary, None)
        limit = self._check_length(len(summary), f"the summary of {record.where}")
        batch = {}
        width = padded_length(len(article), self._limit)
        batch["article_BxS"], batch["article_lengths_B"] = pad([article], width)
        width = padded_length(len(summary), min(limit, max(len(summary), 1024)))
        batch["summary_BxT"], batch["summary_lengths_B"] = pad([summary], width)
        return -float(_nll(self._model.module, self._model.params, batch))

    def _check_length(self, tokens: int, what: str) -> int:
        """Returns the most tokens that the decoder takes, and raises if `tokens` is more."""
        limit = self._config.model.max_positions
        if tokens > limit:
            raise CatjaxError(f"{what} is too long: the decoder takes at most {limit} tokens")
        return limit


@functools.partial(jax.jit, static_argnames="module")
def _nll(module: Model, params: Params, batch: Any) -> jax.Array:
    with module.matmul_precision():
        found = module.bind({"params": params}).predict(batch)
    return found.nll_BxT.sum(where=found.real_BxT)


def _in_order(numbered: Iterator[tuple[int, Summary]]) -> Iterator[Summary]:
    """Yields summaries that are numbered from 0 in that order, each as early as possible."""
    waiting, due = {}, 0
    for number, summary in numbered:
        waiting[number] = summary
        while due in waiting:
            yield waiting.pop(due)
            due += 1
