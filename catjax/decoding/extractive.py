"""The systems that take whole sentences: the Lead-N baseline, and a chooser by itself."""

import abc
import dataclasses
import logging
import math
import re
from collections.abc import Iterator
from typing import Any

from catjax.config import DecodeConfig
from catjax.data.records import Record
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.text.bans import Ban
from catjax.text.choosing.stored import HOW_TO_FIT, Choosers
from catjax.text.document import analyze
from catjax.text.orders import Lengths, count_words, has_stop, is_whole
from catjax.text.phrases import Phrase, distinct
from catjax.text.sentences import split_sentences, unwrap
from catjax.text.tokenizers.vocabulary import load_choosers

log = logging.getLogger(__name__)

# Whole sentences score best on validation data when they are this much longer than the references.
_BEST_LENGTH = 1.4


class SentenceTaker(Summarizer):
    """A system that takes whole sentences of the article, and so follows no keywords or search."""

    #: What it is and does, for the notice about what it ignores.
    _about: str
    #: The options of `decode` that it does follow.
    _follows: tuple[str, ...] = ()

    def check(self, **options: Any) -> None:
        super().check(**options)
        if options.get("prefix"):
            raise CatjaxError(f"prefix needs a pretrained model; {self._about}")

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        has_keywords = False
        for record in records:
            found = self._take(record, options)
            unmet = ("banned",) * (not found.summary) + record.lengths.unmet(found.summary)
            summary = dataclasses.replace(_with_keywords(found, record), unmet=unmet)
            has_keywords |= bool(summary.keywords)
            yield summary
        ignored = ["keywords"] * has_keywords
        ignored += [
            k for k, value in options.items() if value is not None and k not in self._follows
        ]
        if ignored:
            log.warning(
                "%s, and does not follow %s. To steer a summary, use a trained model",
                self._about,
                ", ".join(ignored),
            )

    @abc.abstractmethod
    def _take(self, record: Record, options: dict[str, Any]) -> Summary:
        """Returns a summary with the sentences that it takes."""


class Lead(SentenceTaker):
    """Takes the first sentences, one to a line, whatever the style, keywords and options.

    It meets an order by passing over the sentences that hold a banned word or are too long.
    """

    def __init__(self, sentences: int) -> None:
        if sentences < 1:
            raise CatjaxError("lead-N needs an N of 1 or more")
        self._sentences, self.fingerprint = sentences, f"lead-{sentences}"
        self._about = f"{self.fingerprint} takes an article's first sentences"

    @classmethod
    def named(cls, name: str) -> "Lead | None":
        """Returns the baseline for a name such as "lead-3", or None for any other name."""
        match = re.fullmatch(r"lead-(\d{1,9})", name, re.IGNORECASE)
        return cls(int(match[1])) if match else None

    def _take(self, record: Record, options: dict[str, Any]) -> Summary:
        ban = Ban(record.banned, analyze(record.article))
        allowed = [x for x in split_sentences(unwrap(record.article)) if not ban.found_in(x)]
        return Summary(_joined(_ordered(allowed, self._sentences, record.lengths), "\n", ban))


class Extractive(SentenceTaker):
    """Takes the sentences that a chooser ranks highest, and keeps them in the article's order.

    It meets an order as `Lead` does.
    """

    _about = "an extractive system takes an article's sentences"
    _follows = ("chosen_words",)

    def __init__(self, choosers: Choosers) -> None:
        self._choosers, self.fingerprint = choosers, f"extractive-{choosers.fingerprint}"

    @classmethod
    def named(cls, name: str) -> "Extractive | None":
        """Returns the system for a name such as "extractive:data/news", or None for any other."""
        kind, _, place = name.partition(":")
        if kind.lower() != "extractive" or not place:
            return None
        folder = paths.path(place)
        manifest = manifests.read_manifest(folder, "data", "run", "model")
        if not (choosers := load_choosers(folder, manifest)):
            raise CatjaxError(f"{folder} has no chooser: {HOW_TO_FIT}")
        return cls(choosers)

    def check(self, **options: Any) -> None:
        super().check(**options)
        DecodeConfig().resolve("bullets", chosen_words=options.get("chosen_words"))

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        count = cut = 0
        for summary in super()._summarize(records, options):
            count, cut = count + 1, cut + summary.article_truncated
            yield summary
        if cut:
            notice = "%d of %d articles were longer than the chooser reads, with or without --whole"
            log.warning(notice, cut, count)

    def _take(self, record: Record, options: dict[str, Any]) -> Summary:
        style, ban = record.style or "bullets", Ban(record.banned, analyze(record.article))
        chooser = self._choosers.for_style(style)
        if not (choice := chooser.choose(record.article)):
            return Lead(1)._take(record, options)

        def allowed(sentence: str) -> bool:
            return not ban.found_in(sentence)

        words = int(options.get("chosen_words") or _BEST_LENGTH * chooser.summary_words)
        chosen, sentences = choice.sentences(words, allowed), choice.outline.sentences
        if record.lengths:
            ranked = [sentences[number] for number in choice.ranking(allowed)]
            chosen = sorted(_ordered(ranked, len(chosen), record.lengths), key=sentences.index)
        is_prose = style == "long" and all(map(has_stop, chosen))
        text = _joined(chosen, " " if is_prose else "\n", ban)
        return Summary(text, article_truncated=choice.outline.is_cut)


def _ordered(sentences: list[str], count: int, lengths: Lengths) -> list[str]:
    """Returns the first sentences that meet the order, or else just the first `count`."""
    count = lengths.sentences or count
    return (lengths and _fitting(sentences, count, lengths)) or sentences[:count]


def _joined(sentences: list[str], separator: str, ban: Ban) -> str:
    """Joins the sentences, but drops the last while a banned phrase runs from one into the next."""
    while ban.found_in(separator.join(sentences)):
        sentences = sentences[:-1]
    return separator.join(sentences)


def _fitting(sentences: list[str], count: int, lengths: Lengths) -> list[str]:
    """Returns the first `count` whole sentences within the limits on words, or as many as fit.

    If their number is ordered, each leaves room for the shortest of those after it.
    """
    longest, room = lengths.sentence_words or math.inf, lengths.max_words or math.inf
    sentences = [each for each in sentences if count_words(each) <= longest and is_whole(each)]
    words, chosen = list(map(count_words, sentences)), list[str]()
    # For each sentence, the lengths of the shortest ones after it.
    later = [list[int]()]
    for size in reversed(words[1:]):
        later.append(sorted([*later[-1], size])[: (lengths.sentences or 1) - 1])
    for sentence, size, shortest in zip(sentences, words, reversed(later), strict=False):
        if len(chosen) < count and size + sum(shortest[: count - len(chosen) - 1]) <= room:
            chosen.append(sentence)
            room -= size
    return chosen


def _with_keywords(summary: Summary, record: Record) -> Summary:
    """Lists, in the summary, which of the record's keywords it happens to hold."""
    names, wanted = analyze(record.article).names, (*record.required, *(record.keywords or ()))
    used = [each for each in distinct(wanted) if Phrase(each, names).is_in(summary.summary)]
    return dataclasses.replace(
        summary,
        keywords=tuple(distinct(wanted)),
        keywords_used=tuple(used),
        keywords_missing=tuple(each for each in distinct(record.required) if each not in used),
    )
