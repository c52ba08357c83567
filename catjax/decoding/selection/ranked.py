"""Selects the sentences that a model reads in place of the article, with `chosen_words`."""

import functools
from typing import NamedTuple

from catjax.config import DecodeConfig
from catjax.decoding.request import Request
from catjax.text.ranking import builtin
from catjax.text.ranking.order import Ranking
from catjax.text.ranking.stored import SentenceRankers


class Selection(NamedTuple):
    """What the sentence ranker contributes to one summary."""

    #: None if the ranker is not used, or the article has no word.
    ranking: Ranking | None = None
    #: The sentences that the model reads in place of the article, if any.
    text: str = ""
    #: Whether they were selected from only the start of the article.
    truncated: bool = False


class SentenceSelector:
    """A model's own sentence rankers or, if it has none, the built-in ones."""

    def __init__(self, rankers: SentenceRankers | None) -> None:
        # With `whole`, an article is ranked to see whether it fits, and then again to be read.
        self._rank = functools.lru_cache(1)(rankers.rank if rankers else builtin.rank)

    def select(self, request: Request, settings: DecodeConfig) -> Selection:
        """Ranks the request's passage, if the settings ask for it."""
        # A user's keyword may be in any sentence, so with one the model reads the article.
        if not settings.uses_ranker or request.phrases:
            return Selection()
        ranking, count = self._rank(request.passage, request.style), request.options.sentences
        if not (ranking and settings.chosen_words):
            return Selection(ranking)
        # With a splice cost each selected sentence becomes a bullet, so `sentences` counts them.
        is_counted = count and request.style == "bullets" and settings.splice_cost
        words = 0 if is_counted else settings.chosen_words
        if "chosen_words" not in request.options.search:
            words = ranking.default_words(words)
        text = ranking.excerpt(words, request.ban.allows, count or 1)
        return Selection(ranking, text, bool(text) and ranking.article.is_truncated)
