"""The `Editor`, which stands between a user's order and the model that writes.

A record goes through these steps, and skips those that it did not ask for:

1. With `whole`, an article past the model's window is replaced by its best passages.
2. The model writes its plain summary, within the bans and lengths.
3. With `check`, the best supported of the beam's summaries is chosen.
4. For each keyword that this lacks, the model drafts a sentence from the keyword's own passage. The
   best supported draft is added, or else a sentence of the article.
5. With `check`, each sentence gets its verdict and evidence.

The modules of those steps are imported late, so that a plain summary does not wait for them.
"""

import collections
import dataclasses
import functools
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from catjax.config import STYLES
from catjax.data.records import Record
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.editing.writer import Writer
from catjax.errors import CatjaxError
from catjax.text.bans import Ban
from catjax.text.document import analyze

if TYPE_CHECKING:
    from catjax.checking.checker import Checker

log = logging.getLogger(__name__)

_OWN_OPTIONS = ("check", "checker", "threshold")
# Summaries wait for their drafts and verdicts until there are this many batches of them.
_WINDOW_BATCHES, _BATCH_SIZE = 4, 16
_NOTICES = {
    "chosen": "articles were past the model's window, and were summarized from chosen passages",
    "absent": "articles do not mention a keyword, so it was not worked in",
    "quoted": "summaries quote their article for a keyword",
    "flagged": "summaries have a sentence that the checker finds unsupported",
}


class Editor(Summarizer):
    """Wraps a summarizer, and gives it `whole`, `check`, and keywords that are an order.

    A record that asks for none of these is passed through.
    """

    def __init__(self, base: Summarizer) -> None:
        self.base, self.fingerprint = base, base.fingerprint
        #: None for a baseline, which follows no keywords and has no window.
        self._writer = base if isinstance(base, Writer) else None
        self._open_checker = functools.lru_cache(2)(_open_checker)

    def __getattr__(self, name: str) -> Any:
        """Gives whatever else the wrapped summarizer has."""
        if name == "base":  # It is not there yet while an editor is being copied.
            raise AttributeError(name)
        return getattr(self.base, name)

    def check(self, **options: Any) -> None:
        self.base.check(**_search(options))
        if not isinstance(options.get("check"), bool | None):
            raise CatjaxError(f"check must be True or False, not {options['check']!r:.50}")
        if not isinstance(options.get("checker"), str | os.PathLike | None):
            raise CatjaxError(f"checker must be a name or a path, not {options['checker']!r:.50}")
        if not isinstance(options.get("threshold"), int | float | None):
            raise CatjaxError(f"threshold must be a number, not {options['threshold']!r:.50}")
        if any(options.get(name) not in (None, False) for name in _OWN_OPTIONS):
            self.checker(options)

    def _method(self, record: Record, options: dict[str, Any]) -> str:
        steps = ["insertion"] * self._drafts(record, options)
        if options.get("check"):  # The offsets of evidence depend on the white space as given.
            steps += ["check", record.original or ""]
        steps += [self.checker(options).fingerprint] if steps else []
        return " ".join([*steps, *Ban(record.banned, analyze(record.article)).forms])

    def stream(self, records: Iterable[Record], **options: Any) -> Iterator[Summary]:
        for summary in super().stream(records, **options):
            if summary.error and options.get("check"):  # All rows of a table have the same columns.
                from catjax.editing.verdicts import CheckedSummary

                summary = CheckedSummary("", error=summary.error)
            yield summary

    def _score(self, record: Record) -> float:
        return self.base._score(record)

    def checker(self, options: dict[str, Any]) -> "Checker":
        """Returns the checker that these options of `decode` ask for. It stays open."""
        name = options.get("checker") or (None if options.get("check") else "overlap")
        return self._open_checker(name).with_threshold(options.get("threshold"))

    def _drafts(self, record: Record, options: dict[str, Any]) -> bool:
        """Returns whether the record's keywords are an order, and not left to the reward."""
        is_rewarded = options.get("beta") is not None or options.get("given_beta") is not None
        phrases = " ".join((*record.required, *(record.keywords or ())))
        if is_rewarded or not (self._writer and phrases):
            return False
        # Too many are left to the search, which refuses the record.
        return self._writer.takes_keywords(phrases)

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        search, tally = _search(options), collections.Counter[str]()
        size = _WINDOW_BATCHES * (search.get("batch_size") or _BATCH_SIZE)
        if options.get("check") and self._writer:
            search["n_best"] = min(self._writer.settings(s, search).beam for s in STYLES)
        records, inputs = itertools.tee(records)
        plain = self.base._summarize((self._for_model(r, options, tally) for r in inputs), search)
        window: list[tuple[Record, Summary]] = []
        for summary, record in zip(plain, records, strict=True):
            needs_editing = options.get("check") or self._drafts(record, options)
            tally.update(all=1, edited=bool(needs_editing))
            if window or needs_editing:
                window.append((record, summary))
            else:
                yield summary
            if len(window) == size:
                yield from self._edit(window, options, tally)
                window = []
        if window:
            yield from self._edit(window, options, tally)
        for key, notice in _NOTICES.items():
            if tally[key]:
                log.warning("%d of %d %s", tally[key], tally["all"], notice)
        is_named = options.get("checker") or options.get("threshold") is not None
        if is_named and tally["all"] and not tally["edited"]:
            log.warning("no checker was used: --checker and --threshold need --check or keywords")

    def _for_model(
        self, record: Record, options: dict[str, Any], tally: collections.Counter[str]
    ) -> Record:
        """Returns the record from which the model writes its plain summary."""
        if self._drafts(record, options):
            record = dataclasses.replace(record, keywords=(), required=())
        if record.whole and self._writer:
            from catjax.editing import whole

            if text := whole.condensed(record, self._writer, _search(options)):
                tally["chosen"] += 1
                # Only the whole article shows which banned words are the parts of a name.
                banned = Ban(record.banned, analyze(record.article)).forms
                record = dataclasses.replace(record, article=text, original=None, banned=banned)
        return record

    def _edit(
        self,
        window: list[tuple[Record, Summary]],
        options: dict[str, Any],
        tally: collections.Counter[str],
    ) -> list[Summary]:
        """Takes a window of plain summaries through steps 3 to 5."""
        from catjax.editing.commission import Commission, write_drafts
        from catjax.editing.verdicts import CheckedSummary, Verdicts

        search, writer, verdicts = _search(options), self._writer, Verdicts(self.checker(options))
        records = [record for record, summary in window if not summary.error]
        found = [summary for _, summary in window if not summary.error]
        if writer and options.get("check"):
            counts = [writer.settings(writer.style_of(r), search).n_best for r in records]
            found = verdicts.choose(list(zip(records, found, strict=True)), counts)
        if writer:
            commissions = {
                n: Commission(record, found[n], writer, search)
                for n, record in enumerate(records)
                if self._drafts(record, options)
            }
            write_drafts(list(commissions.values()), writer, search, verdicts)
            for n, commission in commissions.items():
                found[n] = commission.finish()
                tally.update(absent=bool(commission.absent), quoted=bool(found[n].quoted))
        if options.get("check"):
            found = verdicts.attach(list(zip(records, found, strict=True)))
            checked = (each.sentences for each in found if isinstance(each, CheckedSummary))
            tally["flagged"] += sum(not all(s.supported for s in own) for own in checked)
        edited = iter(found)
        return [summary if summary.error else next(edited) for _, summary in window]


def _search(options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options that are the search's."""
    return {name: value for name, value in options.items() if name not in _OWN_OPTIONS}


def _open_checker(name: str | None) -> "Checker":
    from catjax.checking.checker import open_checker

    return open_checker(name)
