"""Selects the sentences that a model with a sentence ranker reads in place of the article."""

import functools
from typing import NamedTuple

from catjax.config import DecodeConfig, Style
from catjax.decoding.request import Request
from catjax.text.choosing.chooser import Choice
from catjax.text.choosing.stored import Choosers
from catjax.text.document import Document


class Selection(NamedTuple):
    """What the sentence ranker contributes to one summary."""

    #: None if the ranker is not used, or the article has no word.
    choice: Choice | None = None
    #: The sentences that the model reads in place of the article, if any.
    text: str = ""
    #: Whether they were selected from only the start of the article.
    truncated: bool = False


class SentenceSelector:
    """A model's sentence rankers, if it has any."""

    def __init__(self, choosers: Choosers | None) -> None:
        self._choosers = choosers
        # With `whole`, an article is ranked to see whether it fits, and then again to be read.
        self._rank = functools.lru_cache(1)(self._rank_uncached)

    def select(self, request: Request, settings: DecodeConfig) -> Selection:
        """Ranks the request's passage, if the settings ask for it."""
        # A user's keyword may be in any sentence, so with one the model reads the article.
        if not settings.uses_chooser or request.phrases:
            return Selection()
        choice, count = self._rank(request.passage, request.style), request.options.sentences
        if not (choice and settings.chosen_words):
            return Selection(choice)
        # With a splice cost each selected sentence becomes a bullet, so `sentences` counts them.
        is_counted = count and request.style == "bullets" and settings.splice_cost
        words = 0 if is_counted else settings.chosen_words
        text = choice.excerpt(words, request.ban.allows, count or 1)
        return Selection(choice, text, bool(text) and choice.outline.is_cut)

    def _rank_uncached(self, passage: Document, style: Style) -> Choice | None:
        return self._choosers.for_style(style).choose(passage) if self._choosers else None
