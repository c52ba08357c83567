"""Decides what a model with a chooser reads of an article."""

from typing import NamedTuple

from catjax.config import DecodeConfig, Style
from catjax.data.records import Record
from catjax.text.bans import Ban
from catjax.text.choosing.chooser import Choice
from catjax.text.choosing.stored import Choosers
from catjax.text.document import analyze


class Chosen(NamedTuple):
    """The chooser's part in one summary."""

    #: None if the chooser has no part, or the article has no word.
    choice: Choice | None = None
    #: The sentences that the model reads in place of the article, if any.
    text: str = ""
    #: Whether they were chosen from only the start of the article.
    is_cut: bool = False


def choose(
    record: Record, style: Style, settings: DecodeConfig, choosers: Choosers | None
) -> Chosen:
    """Runs the style's chooser on the record's article, if the settings ask for it."""
    # A user's keyword may stand in any sentence, so with one the model reads the article.
    if not (choosers and settings.uses_chooser) or record.keywords or record.required:
        return Chosen()
    choice = choosers.for_style(style).choose(record.article)
    if not (choice and settings.chosen_words):
        return Chosen(choice)
    ban = Ban(record.banned, analyze(record.article))
    # With a cost of splicing each chosen sentence becomes a bullet, so an order sets their number.
    is_counted = record.sentences and style == "bullets" and settings.splice_cost
    words = 0 if is_counted else settings.chosen_words
    text = choice.excerpt(words, lambda sentence: not ban.found_in(sentence), record.sentences or 1)
    return Chosen(choice, text, bool(text) and choice.outline.is_cut)
