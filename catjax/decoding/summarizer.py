"""The `Summarizer` that `catjax.load` returns, which runs every article through the pipeline."""

import collections
import dataclasses
import functools
import itertools
import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, overload

from catjax.checking.checker import DEFAULT, OVERLAP, Checker, open_checker
from catjax.data.options import NAMES, PER_RECORD, SummaryOptions, parse_arguments
from catjax.data.records import Record
from catjax.data.sources.columns import Columns
from catjax.data.sources.memory import as_records, with_options
from catjax.decoding import batching, formatting, pipeline
from catjax.decoding.generation.generator import Generator
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary
from catjax.decoding.verification.sentences import Checkers
from catjax.errors import CatjaxError
from catjax.io import progress, turns
from catjax.text.ranking import builtin

__all__ = ["Summarizer", "Summary"]

log = logging.getLogger(__name__)

#: One list for every article, or one list for each. None picks keywords automatically.
Keywords = str | Iterable[str] | Iterable[Iterable[str] | None] | None
# How many times a window of articles fills each batch. It is smaller if they need the checker,
# since none of them is finished until all have been searched.
_WINDOW_BATCHES, _CHECKED_WINDOW_BATCHES = 16, 4
_RETRY_SECONDS = 60  # After a failed download of the model checker.


class Summarizer:
    """A system that summarizes articles: a trained model, a pretrained one or a baseline.

    With `for_validation`, keywords always earn the paper's reward, and notices are not shown.
    """

    def __init__(self, generator: Generator, for_validation: bool = False) -> None:
        self.generator, self._for_validation = generator, for_validation
        self._checkers_by_name, self._opening = (
            functools.lru_cache(3)(open_checker),
            threading.Lock(),
        )
        #: The checker for reworded summaries and for `check`, unless the options name one.
        self.model_checker = DEFAULT
        #: Why that checker could not be opened, and the time from which it is tried again.
        self._checker_error, self._retry_at = "", -math.inf

    @overload
    def summarize(
        self, articles: str, style: str | None = None, keywords: Keywords = None, **options: Any
    ) -> str: ...

    @overload
    def summarize(
        self,
        articles: Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        **options: Any,
    ) -> list[str]: ...

    def summarize(
        self,
        articles: str | Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        **options: Any,
    ) -> str | list[str]:
        """Returns the summary of each article, or one summary for one string.

        It takes the arguments of `decode`.
        """
        texts = [found.summary for found in self.decode(articles, style, keywords, **options)]
        return texts[0] if isinstance(articles, str) else texts

    def decode(
        self,
        articles: str | Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        *,
        keep_going: bool = False,
        **options: Any,
    ) -> list[Summary]:
        """Returns each article's summary with its score, keywords and alternatives.

        Args:
            articles: A string, a list or Series of strings, or records with an `article` or `text`
                field, as a list of dicts, a DataFrame or a Hugging Face dataset. A record may
                have its own value for any per-record option.
            style: "bullets" or "long".
            keywords: Words and phrases to write about: one list for all articles, or a list or
                Series with one list for each. None picks them automatically, and [] asks for none.
            keep_going: Whether a bad row, such as an empty one, gets an empty summary with an
                `error` and a warning. Otherwise it raises `CatjaxError` before any work is done.
            **options: Any other summary option, such as `required`, `banned`, `max_words`, `check`
                or `beam`. A per-record option takes one value, or a list or Series with one for
                each article. With `check=True`, each summary also has `support` and `sentences`.
                `raw=True` gives the search's own output, which is not verified or repaired.
        """
        options |= {"style": style, "keywords": keywords}
        own = {name: options.pop(name) for name in list(options) if NAMES.get(name) in PER_RECORD}
        records = _read(articles, {name: x for name, x in own.items() if x is not None})
        if not keep_going:
            _raise_first_error(records)
        found, count = self.stream(records, **options), len(records)
        shown = progress.bar(found, "summarizing", count, unit=" articles", hidden=count == 1)
        summaries = list(shown)
        if not keep_going:
            _raise_first_error(summaries)
        elif errors := [summary.error for summary in summaries if summary.error]:
            log.warning("%d of %d articles failed; the first: %s", len(errors), count, errors[0])
        return summaries

    def score(
        self,
        articles: str | Iterable[Any],
        summaries: str | Iterable[str],
        style: str | None = None,
    ) -> list[float]:
        """Returns the natural logarithm of each summary's probability, its end token included."""
        records = _read(articles, {"style": style} if style else {})
        texts = list(as_records(summaries, "summaries", Columns(("summary",), reads_style=False)))
        if len(texts) != len(records):
            raise CatjaxError(f"{len(texts)} summaries for {len(records)} articles")
        if errors := [record.error for record in records if record.error]:
            raise CatjaxError(errors[0])
        pairs = zip(self.requests(records, {}), texts, strict=True)
        return [self.generator.score(request, text.summary) for request, text in pairs]

    def stream(self, records: Iterable[Record], **options: Any) -> Iterator[Summary]:
        """Yields a summary for each record, in order. `options` are as in `decode`, for all."""
        return self.run(self.requests(records, parse_arguments(options)))

    def requests(self, records: Iterable[Record], options: Mapping[str, Any]) -> Iterator[Request]:
        """Analyzes each record, and gives it the parsed `options`.

        Raises `CatjaxError` at once if the model or the checker cannot follow them.
        """
        common = SummaryOptions().updated(options)
        self.generator.validate(common)
        if common.check or common.checker:
            self.checker(common)
        style = self.generator.default_style
        return (Request.of(not_empty(record.with_options(options)), style) for record in records)

    def run(self, requests: Iterable[Request]) -> Iterator[Summary]:
        """Yields each request's summary, in order, with only a few batches in memory at a time.

        A bad record gets an empty summary with an `error`. Notices are logged at the end.
        """
        if not (first := next(requests := iter(requests), None)):
            return
        is_checked = first.options.check or self._inserts_keywords(first)
        batches = _CHECKED_WINDOW_BATCHES if is_checked else _WINDOW_BATCHES
        window = batches * self.generator.concurrency(first)
        notices, total = collections.Counter[str](), 0
        tasks = (self._summarize(each, notices) for each in itertools.chain([first], requests))
        for summary in batching.run(tasks, window):
            total += 1
            yield _with_revision(summary, self.generator.revision)
        level = logging.DEBUG if self._for_validation else logging.WARNING
        for notice, count in sorted(notices.items()):
            log.log(level, "%d of %d %s", count, total, notice)

    def checker(self, options: SummaryOptions) -> Checker:
        """Returns the checker that the options ask for, and keeps it open."""
        name = options.checker or (self.model_checker if options.check else OVERLAP)
        return self._open_checker(name).with_threshold(options.threshold)

    def method_key(self, request: Request) -> str:
        """Returns what decides a summary besides the record, the model and the search's settings.

        A resumed job reuses a summary only if this is the same.
        """
        options, steps = request.options, ["insertion"] * self._inserts_keywords(request)
        if not options.raw:
            steps += ["verified", f"{options.selects_sentences}", builtin.rankers().fingerprint]
            steps += [self.model_checker]
        elif options.selects_sentences or self.generator.uses_builtin_ranker(request):
            steps += [builtin.rankers().fingerprint]
        if options.check or not options.raw:  # Evidence offsets depend on the white space as given.
            steps += ["check"] * bool(options.check) + [request.record.original or ""]
        if steps:
            steps.append(self.checker(options).fingerprint)
        steps += ["min_length"] * bool(options.search.get("min_length"))
        return " ".join([*steps, *request.ban.forms])

    async def _summarize(self, request: Request, notices: collections.Counter[str]) -> Summary:
        options = request.options
        if error := request.record.error:
            return formatting.failed(error, options)
        inserts_keywords = self._inserts_keywords(request)
        is_checked = not options.raw or options.check or inserts_keywords
        if not is_checked and (options.checker or options.threshold is not None):
            request.notices.add("articles used no checker, which with --raw needs --check")
        checkers = self._checkers(request) if is_checked else None
        summary = await pipeline.summarize(request, self.generator, checkers, inserts_keywords)
        if summary.article_truncated:
            request.notices.add(self.generator.truncation_notice(request))
        if summary.rejected and not summary.error:
            request.notices.add("summaries had a sentence that failed, and was replaced or dropped")
        notices.update(request.notices)
        return summary

    def _checkers(self, request: Request) -> Checkers:
        """Returns the request's checkers. The model checker is opened on first use."""
        options = request.options
        chosen = self.checker(options)
        if options.checker or options.check:
            return Checkers(chosen, lambda: chosen)

        def open_default() -> Checker | None:
            try:
                if time.monotonic() >= self._retry_at:
                    return self._open_checker(self.model_checker).with_threshold(options.threshold)
            except CatjaxError as error:
                self._checker_error, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
            request.notices.add(
                "summaries are reworded, and their sentences count as failed without the model "
                f"checker: {self._checker_error}"
            )
            return None

        return Checkers(chosen, open_default)

    def _open_checker(self, name: str) -> Checker:
        """Opens a checker once, even if many threads ask for its model while that downloads."""
        if name == OVERLAP:
            return self._checkers_by_name(name)
        with turns.waiting(), self._opening:
            return self._checkers_by_name(name)

    def _inserts_keywords(self, request: Request) -> bool:
        """Returns whether the user's keywords are inserted, instead of rewarded in the search."""
        is_rewarded = self._for_validation or request.options.search.keys() & {"beta", "given_beta"}
        phrases = " ".join(request.phrases)
        return bool(phrases) and not is_rewarded and self.generator.accepts_keywords(phrases)


def _with_revision(summary: Summary, revision: str | None) -> Summary:
    others = tuple(_with_revision(each, revision) for each in summary.alternatives)
    return dataclasses.replace(summary, revision=revision, alternatives=others)


def not_empty(record: Record) -> Record:
    """Returns the record, with an error added if its article is empty and it has no other."""
    return record if record.article or record.error else record.failed("the article is empty")


def _read(articles: Any, options: Mapping[str, Any]) -> list[Record]:
    """Returns the records of a Python caller's articles, with per-record `options` applied."""
    columns = Columns(("article",), tolerant=True).with_options(options)
    return with_options(list(map(not_empty, as_records(articles, "articles", columns))), options)


def _raise_first_error(results: Iterable[Record | Summary]) -> None:
    if errors := [result.error for result in results if result.error]:
        raise CatjaxError(
            f"{errors[0]}. Pass keep_going=True to summarize all but the {len(errors)} that failed"
        )
