"""The Lead-N baseline, which takes an article's first N sentences as its summary."""

import dataclasses
import logging
import math
import re
from collections.abc import Iterator
from typing import Any

from catjax.data.records import Record
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.errors import CatjaxError
from catjax.text.mentions import mentions
from catjax.text.orders import Ban, Lengths, count_words, is_whole
from catjax.text.sentences import split_sentences, unwrap

log = logging.getLogger(__name__)


class Lead(Summarizer):
    """Takes the first sentences, one to a line, whatever the style, keywords and options.

    It meets an order by passing over the sentences that hold a banned word or are too long.
    """

    def __init__(self, sentences: int) -> None:
        if sentences < 1:
            raise CatjaxError("lead-N needs an N of 1 or more")
        self._sentences, self.fingerprint = sentences, f"lead-{sentences}"

    @classmethod
    def named(cls, name: str) -> "Lead | None":
        """Returns the baseline for a name such as "lead-3", or None for any other name."""
        match = re.fullmatch(r"lead-(\d{1,9})", name, re.IGNORECASE)
        return cls(int(match[1])) if match else None

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        has_keywords = False
        for record in records:
            text, lengths = self._text(record), record.lengths
            unmet = ("banned",) * (not text) + lengths.unmet(text)
            summary = dataclasses.replace(_with_keywords(text, record), unmet=unmet)
            has_keywords |= bool(summary.keywords)
            yield summary
        ignored = ["keywords"] * has_keywords
        ignored += [name for name, value in options.items() if value is not None]
        if ignored:
            log.warning(
                "%s takes an article's first sentences, and does not follow %s. To steer a "
                "summary, use a trained model",
                self.fingerprint,
                ", ".join(ignored),
            )

    def _text(self, record: Record) -> str:
        """Returns the first sentences that meet the order, or else the first that break no ban."""
        ban, lengths = Ban(record.banned, record.article), record.lengths
        allowed = [x for x in split_sentences(unwrap(record.article)) if not ban.found_in(x)]
        count = lengths.sentences or self._sentences
        chosen = (lengths and _fitting(allowed, count, lengths)) or allowed[:count]
        while ban.found_in("\n".join(chosen)):  # A phrase runs from one sentence into the next.
            chosen.pop()
        return "\n".join(chosen)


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


def _with_keywords(text: str, record: Record) -> Summary:
    """Returns `text` as a summary that lists which of the record's keywords it happens to hold."""
    wanted: dict[str, str] = {}
    for phrase in filter(None, map(_spaced, (*record.required, *(record.keywords or ())))):
        wanted.setdefault(phrase.casefold(), phrase)
    used = {key: phrase for key, phrase in wanted.items() if any(mentions(phrase, text))}
    lacking = {_spaced(phrase).casefold() for phrase in record.required} - used.keys()
    return Summary(
        text,
        keywords=tuple(wanted.values()),
        keywords_used=tuple(used.values()),
        keywords_missing=tuple(phrase for key, phrase in wanted.items() if key in lacking),
    )


def _spaced(phrase: str) -> str:
    return " ".join(phrase.split())
