"""Turns a saved news page into a record, by Newsroom's method (Grusky, Naaman and Artzi 2018).

The summary is the description that the page gives to search engines and social networks.
"""

import collections
import functools
import importlib
import logging
import re
import urllib.parse
import warnings
from types import ModuleType
from typing import Any

from catjax.data.records import Record
from catjax.data.values import check_text
from catjax.errors import CatjaxError
from catjax.io import paths

MAX_BYTES = 5_000_000
SUFFIXES = (".html", ".htm", ".xhtml")

_BODY = re.compile("body|article|story|content|text|entry|post", re.IGNORECASE)
_DESCRIPTIONS = ("og:description", "twitter:description", "description")


@functools.cache
def library(name: str) -> ModuleType:
    """Imports and returns a library of the optional extra "pages", with its logs silenced."""
    logging.getLogger(name.partition(".")[0]).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):  # About ways to fetch pages.
            return importlib.import_module(name)
    except ImportError:
        raise CatjaxError('reading pages needs pip install ".[pages]" in a clone') from None


def parse_page(html: bytes | str, where: str, fetched_from: str | None = None) -> Record:
    """Returns a page's article and description as a record in the style "long".

    The id is a hash of the page's bytes. The URL is the one that the page states, or else
    `fetched_from`. Errors start with `where`.
    """
    if len(html) > MAX_BYTES:
        raise CatjaxError(f"{where}: a page may have at most {MAX_BYTES:,} bytes")
    trafilatura = library("trafilatura")
    tree = trafilatura.load_html(html)
    if tree is None and isinstance(html, str) and html.lstrip("\ufeff \t\r\n").startswith("<"):
        tree = trafilatura.load_html(f"<html>{html}")  # It takes a lone element for no HTML.
    if tree is None:
        raise CatjaxError(f"{where}: not an HTML page. For plain text, give --format text")
    meta = _metadata(tree)
    summary = next(filter(None, map(meta.get, _DESCRIPTIONS)), "")
    urls = filter(None, (meta.get("canonical"), meta.get("og:url"), fetched_from))
    url = next((url for url in urls if _site(url)), None)
    _join_blocks(tree)
    article = trafilatura.extract(tree, include_comments=False, include_tables=False)
    return Record(
        article=check_text(article, "article", where),
        summary=check_text(summary, "summary", where),
        id=paths.sha256(html if isinstance(html, bytes) else html.encode())[:20],
        style="long",
        source=url and _site(url),
        url=url,
        where=where,
    )


def _join_blocks(tree: Any) -> None:
    """Moves the blocks of a body that advertisements divide into the first of them.

    trafilatura stops at the first element that looks like a body. A block is an element with
    paragraphs in it. The body is the block with the most text, and every other one that shares a
    body-like class name with it and lies in the same article.
    """
    sizes = collections.Counter[Any]()
    for paragraph in tree.iterdescendants("p"):
        sizes[paragraph.getparent()] += len(paragraph.text_content())
    for largest, _ in sizes.most_common(1):
        article, names = _article_and_names(largest)
        alike = ((block, *_article_and_names(block)) for block in sizes)
        first, *others = [b for b, a, n in alike if b is largest or (a == article and n & names)]
        for block in others:
            first.extend(list(block))


def _article_and_names(block: Any) -> tuple[Any, set[str]]:
    """Returns the <article>, <main> or <body> around a block, and the block's body-like names.

    The names come from the class, itemprop and id of the block, or of its nearest wrapper that has
    any. Numbers at their ends are removed.
    """
    article = next(block.iterancestors("article", "main", "body"), None)
    for element in (block, *block.iterancestors()):
        words = " ".join(element.get(name, "") for name in ("class", "itemprop", "id"))
        if element is article or words.strip():
            names = {word.rstrip("-_0123456789") for word in words.split()}
            return article, set(filter(_BODY.search, names)) if element is not article else set()
    return article, set()


def _metadata(tree: Any) -> dict[str, str]:
    """Returns the first value for each name among a page's <meta> and <link> tags."""
    found: dict[str, str] = {}
    for tag in tree.iter("meta", "link"):
        if value := " ".join((tag.get("content") or tag.get("href") or "").split()):
            for name in filter(None, map(tag.get, ("property", "name", "rel"))):
                found.setdefault(name.strip().lower(), value)
    return found


def _site(url: str) -> str:
    """Returns a URL's host without "www.", or "" if it has none."""
    try:
        return (urllib.parse.urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
