"""Reads several articles as one story: from a list under `articles`, or from several records."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from catjax.data.options import PER_RECORD
from catjax.data.records import Record
from catjax.data.values import as_list, check_text
from catjax.errors import CatjaxError

COLUMN = "articles"


def is_story(value: Any) -> bool:
    """Returns whether a value is a list of texts, and not one of records or anything else."""
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str)


def with_articles(record: Record, value: Any) -> Record:
    """Returns the record as the story of a list of articles, which it validates."""
    from catjax.text.story import SEPARATOR  # Its stemmer takes a second to import.

    where = record.where
    if not isinstance(value := as_list(value), list | tuple):
        raise CatjaxError(
            f"{where}: 'articles' must be a list of texts, not {type(value).__name__}. "
            'In a cell, write it as ["First text", "Second text"]. For one article, name the '
            "column 'article' or pass --article-column"
        )
    if not value:
        raise CatjaxError(f"{where}: the list of articles is empty")
    for number, text in enumerate(value):
        if not isinstance(text, str):
            raise CatjaxError(f"{where}: articles[{number}] must be text, not {text!r:.50}")
        if not text.strip():
            raise CatjaxError(f"{where}: articles[{number}] is empty")
    given = SEPARATOR.join(value)
    article = check_text(given, "story", where)
    original = given if given != article else None
    return dataclasses.replace(record, article=article, original=original, articles=tuple(value))


def together(records: Iterable[Record]) -> Record:
    """Returns the one story that all the records' articles make, in their order.

    Its id joins theirs, and their bans add up. Raises `CatjaxError` if a record is bad, or if two
    give another option different values.
    """
    texts, ids, options = list[str](), list[str](), dict[str, Any]()
    story = Record(where="--together")
    for record in records:
        if record.error or not record.article:
            raise CatjaxError(record.error or f"{record.where}: the article is empty")
        texts += record.articles or [record.article_as_given]
        ids += filter(None, [record.id])
        own = {name: getattr(record, name, getattr(record.options, name)) for name in PER_RECORD}
        story = story.with_options({"banned": own.pop("banned")})
        for name, value in own.items():
            is_set = value is not None and (value != () or name == "keywords")
            if is_set and options.setdefault(name, value) != value:
                raise CatjaxError(
                    f"{record.where}: its '{name}' differs from an earlier record's, and "
                    "--together makes one story of them. Give the option for all, as a flag"
                )
    story = dataclasses.replace(story.with_options(options), id=" + ".join(ids) or None)
    return with_articles(story, texts)
