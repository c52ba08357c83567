"""Decides which saved pages become pairs of article and summary, and why others are dropped."""

import collections
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from catjax.data.corpus import pages
from catjax.data.corpus.archives import Page
from catjax.data.corpus.overlap import text_key, url_key
from catjax.errors import CatjaxError

# A pair needs at least this many words in its article and in its summary.
_ARTICLE_WORDS, _SUMMARY_WORDS = 50, 5
# A summary that this many articles of one site share is the site's slogan.
_SLOGAN_ARTICLES = 3
_ELLIPSIS = re.compile(r"(?:\.\s?\.\s?\.|…)[\s\])\"”]*$")
_LANGUAGE_CHARACTERS = 2_000


def check_language(language: str) -> None:
    """Raises an error unless the language identifier knows `language`, a code such as "en"."""
    known = pages.library("py3langid").rank("a")
    if language not in dict(known):
        raise CatjaxError(f"unknown language '{language}'; give a two-letter code such as en")


def examine(page: Page, language: str) -> str:
    """Returns one line of JSON for a page: its record, or {"dropped": reason, "detail": ...}.

    It applies the filters that need only this page. `sift` applies those that compare pages.
    """

    def drop(reason: str, detail: str = page.where) -> str:
        return json.dumps({"dropped": reason, "detail": detail})

    if page.error:
        return drop("broken", page.error)
    if not page.html:
        return drop("not a page")
    if len(page.html) > pages.MAX_BYTES:
        return drop("oversized")
    try:
        record = pages.parse_page(page.html, page.where, page.url)
    except Exception as error:  # The web's pages break parsers in many ways.
        return drop(
            "broken", str(error) if isinstance(error, CatjaxError) else f"{page.where}: {error!r}"
        )
    if not record.summary:
        return drop("no summary")
    if _ELLIPSIS.search(record.summary[-20:]):
        return drop("summary cut off")
    text = f"{record.article} {record.summary}"[:_LANGUAGE_CHARACTERS]
    is_short = (
        len(record.article.split()) < _ARTICLE_WORDS or len(record.summary.split()) < _SUMMARY_WORDS
    )
    if record.article and pages.library("py3langid").classify(text)[0] != language:
        return drop("another language")
    return drop("too short") if is_short else record.to_json()


def sift(lines: Callable[[], Iterable[str]]) -> Iterator[dict[str, Any]]:
    """Yields each of `examine`'s lines as a dict, marking duplicates and slogans as dropped too.

    `lines` is called twice: first to count each site's summaries, and then to yield the results.
    """
    rows = (row for row in _without_duplicates(lines()) if "dropped" not in row)
    uses = collections.Counter(map(_slogan_key, rows))
    for row in _without_duplicates(lines()):
        is_slogan = "dropped" not in row and uses[_slogan_key(row)] >= _SLOGAN_ARTICLES
        yield _dropped(row, "site-wide slogan") if is_slogan else row


def _without_duplicates(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Parses the lines, and marks a record as dropped if an earlier one has its article or URL."""
    seen: set[int | None] = set()
    for row in map(json.loads, lines):
        keys = {text_key(row.get("article", "")), url_key(row.get("url"))} - {None}
        yield _dropped(row, "duplicate") if keys & seen else row
        seen |= keys


def _slogan_key(row: dict[str, Any]) -> int | None:
    return text_key(f"{row.get('source')} {row['summary']}")


def _dropped(row: dict[str, Any], reason: str) -> dict[str, Any]:
    return {"dropped": reason, "detail": row.get("url", f"id {row['id']}")}
