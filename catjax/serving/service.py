"""Handles the server's requests, each in its own thread, with one model and one checker."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any

from starlette.exceptions import HTTPException

from catjax.checking.checker import DEFAULT
from catjax.data.corpus import pages
from catjax.data.options import SummaryOptions, parse_arguments
from catjax.data.outputs import Row
from catjax.data.records import Record
from catjax.data.sources import several
from catjax.data.sources.formats import is_html
from catjax.data.values import check_text, with_line_breaks
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summarizer
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.errors import CatjaxError
from catjax.io import turns
from catjax.serving import bodies
from catjax.serving.metrics import Metrics
from catjax.text.words import one_line

_MAX_NAMES = 2000  # The page makes a button of each.
_RETRY = {"Retry-After": "1"}


class Service(contextlib.AbstractContextManager["Service"]):
    """Runs up to `queue` requests at once, whose searches share batches of `rows` rows.

    `checker` is the name of the server's own checker, or None for the default one, which is opened
    on first use. A search that makes no progress for `stall_seconds` makes the service unhealthy.
    """

    def __init__(
        self,
        model: Summarizer,
        checker: str | None,
        rows: int,
        queue: int,
        programs: int,
        stall_seconds: float,
    ):
        self._stall_seconds, self.revision = stall_seconds, model.generator.revision
        self._model, self._configured_checker, self._queue = model, checker or DEFAULT, queue
        model.model_checker = self._configured_checker
        self.checker = model.checker(SummaryOptions(checker=checker)).name if checker else DEFAULT
        self._stack, self._lock = contextlib.ExitStack(), threading.Lock()
        #: The number of requests that are accepted and not yet answered.
        self.accepted = 0
        searcher = getattr(model.generator, "searcher", None)  # A baseline has none.
        self._scheduler = searcher and self._stack.enter_context(searcher.shared(rows, programs))
        self.metrics = Metrics()
        self.metrics.in_progress.set_function(lambda: self.accepted)
        self.metrics.busy_rows.set_function(lambda: self.busy_rows)
        self.metrics.queue_depth.set_function(lambda: getattr(self._scheduler, "waiting", 0))
        self._stack.enter_context(self.metrics.counting_compilations())
        self._threads = self._stack.enter_context(futures.ThreadPoolExecutor(queue))

    def __exit__(self, *error: object) -> None:
        """Finishes the requests that were accepted."""
        self._stack.close()

    @property
    def busy_rows(self) -> int:
        return self._scheduler.busy_rows if self._scheduler else 0

    @property
    def is_stalled(self) -> bool:
        """Whether the scheduler has work, and has made no progress with it for too long."""
        return bool(self._scheduler and self._scheduler.stalled_seconds > self._stall_seconds)

    def submit(
        self, work: Callable[[Any], Row], body: Any, cancelled: threading.Event
    ) -> futures.Future[Row]:
        """Starts `work(body)` unless the queue is full. Setting `cancelled` stops its searches."""

        def run() -> Row:
            try:
                if self._scheduler:
                    self._scheduler.cancel_on(cancelled)
                with turns.taking_turns():
                    return work(body)
            finally:
                with self._lock:
                    self.accepted -= 1

        with self._lock:
            if self.accepted == self._queue:
                raise HTTPException(503, "the server's queue is full; try again", _RETRY)
            self.accepted += 1
        return self._threads.submit(run)

    def summarize(self, body: bodies.Summarize) -> Row:
        """Returns the article's output line."""
        options = body.model_dump(exclude_none=True, exclude={"article", "articles", "id"})
        if options.get("check") or options.get("checker"):
            options["checker"] = self._checker_name(options.get("checker"))
        record, extracted = _read_source(body)
        (summary,) = self._model.decode([record.texts], keep_going=True, **options)
        if summary.error:
            raise CatjaxError(summary.error.removeprefix("articles[0]: "))
        return {"id": body.id, **dataclasses.asdict(summary), **extracted}

    def check(self, body: bodies.Check) -> Row:
        """Returns the line that `check` writes for the summary, and the requirements it misses."""
        name = self._checker_name(body.checker)
        checker = self._model.checker(SummaryOptions(checker=name, threshold=body.threshold))
        record, extracted = _read_source(body)
        summary = with_line_breaks(check_text(body.summary, "summary", "request"), record.article)
        given = body.model_dump(exclude_none=True, include=bodies.REQUIREMENTS)
        missed = _missed_requirements(record, summary, given) if given else {}
        (checked,) = checker.check([(record.analyzed(), summary)])
        line = {"id": body.id, "summary": summary, **dataclasses.asdict(checked)}
        return line | missed | extracted

    def names(self, body: bodies.Article) -> Row:
        """Returns the offsets of the article's names, each with the full name behind it."""
        record, extracted = _read_source(bodies.Source(article=body.article))
        document = record.analyzed()
        names, found = document.names, []
        for name in names.mentions:
            text = one_line(document.text[name.start : name.end])
            if name.words[1:] or text in names.capitalized:  # Any word can open a sentence.
                full = names.full_name(text) or text
                found.append({"start": name.start, "end": name.end, "name": full})
        return {"names": found[:_MAX_NAMES], **extracted}

    def _checker_name(self, asked: str | None) -> str:
        """Rejects any checker but the server's own, since a name could be a path or a URL."""
        if asked in (None, self._configured_checker, self.checker):
            return self._configured_checker
        if asked != "overlap":
            raise CatjaxError(f"checker: this server has only {self.checker!r} and 'overlap'")
        return asked


def _read_source(body: bodies.Source) -> tuple[Record, Row]:
    """Returns the texts that offsets refer to, and a field with them if the client lacks one."""
    if body.articles is None:
        if body.article is None:
            raise CatjaxError("article: Field required, or `articles` for a story")
        record = Record(_text(body.article, "the article"), where="request")
        return record, {} if record.article == body.article else record.texts
    if body.article is not None:
        raise CatjaxError("give `article` or `articles`, not both")
    texts = [_text(text, f"articles[{number}]") for number, text in enumerate(body.articles)]
    record = several.with_articles(Record(where="request"), texts)
    return record, {} if texts == body.articles else record.texts


def _text(article: str, name: str) -> str:
    """Returns an article as it was given, or the text that is extracted from its HTML."""
    if not check_text(article, "article", "request"):
        raise CatjaxError(f"{name} is empty")
    if is_html(article) and not (article := pages.parse_page(article, "request").article):
        raise CatjaxError(f"{name} is HTML, and no text was found in it")
    return article


def _missed_requirements(record: Record, summary: str, options: Row) -> Row:
    """Returns the fields that say which keywords, bans and lengths a summary does not meet."""
    record = record.with_options(parse_arguments(options))
    request = Request.of(record, "bullets")
    if request.record.error:
        raise CatjaxError(request.record.error)
    assessed = OutputRequirements(request).assess(summary)
    banned = [*request.ban.found_in(summary), *request.ban.misspellings(summary)]
    return {
        "keywords_missing": assessed.keywords_missing,
        "unmet": ("banned",) * bool(banned) + assessed.unmet,
        "banned_forms": request.ban.forms,
        "banned_found": banned,
    }
