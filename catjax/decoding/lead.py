"""The Lead-N baseline, which takes an article's first N sentences as its summary."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from catjax.data.records import Record
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.errors import CatjaxError
from catjax.text.mentions import mentions
from catjax.text.sentences import split_sentences, unwrap

log = logging.getLogger(__name__)


class Lead(Summarizer):
    """Takes the first sentences, one to a line, whatever the style, keywords and options."""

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
            text = "\n".join(split_sentences(unwrap(record.article))[: self._sentences])
            summary = _with_keywords(text, record)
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
