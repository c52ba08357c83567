"""Finds the places where a story's articles give different figures for the same thing.

Two figures are for the same thing if they have the same currency or unit, and the words around
them match. Time is linear in the story's length.
"""

import calendar
import collections
import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import regex

from catjax.text.document import Document, Location
from catjax.text.keys import BREAK, FUNCTION_WORDS, SPEECH, content_keys, key_of, keys_of, words_of
from catjax.text.quantities import Quantity, find_quantities
from catjax.text.story import Story

_NEAR = 3  # This many content words on each side of a figure say what it measures.
# Two figures for one thing share this many of those words, and this share of their sentences'.
_MIN_NEAR, _MIN_SHARED = 2, 0.25
_MAX_RATIO = 2  # Figures that are further apart are nearly always for different things.
_MAX_COMPARED = 16  # A figure is compared with this many earlier ones for each word near it.
_MONTHS = "|".join(rf"{name[:3]}(?:{name[3:]}|t?\.)?" for name in calendar.month_name[1:])
# These match before and after a date, a time, a score, a range or a number that is part of a name.
_LABEL_BEFORE = regex.compile(
    rf"(?r)\b(?:{_MONTHS}) |\w[-–/:]?|[^.!?\s] \p{{Lu}}\p{{Ll}}+ |\d (?:to|or) \p{{Sc}}?"
)
_LABEL_AFTER = regex.compile(
    rf" (?:{_MONTHS})\b|[-–/:]\d|(?:st|nd|rd|th|s)\b| ?[ap]\.?m\b| (?:to|or|of|in) \p{{Sc}}?\d"
)
_WEEKDAYS = keys_of(calendar.day_name)
_PAST_TENSE = regex.compile(r"\b[a-z]{2,}ed\b")
_VAGUE = (
    keys_of("least more over about around nearly almost some other total estimated percent")
    | SPEECH
)


@dataclasses.dataclass(frozen=True)
class Figure(Location):
    """The sentence in which an article gives a figure."""

    #: The figure, as the sentence writes it.
    figure: str


@dataclasses.dataclass(frozen=True)
class Conflict:
    """A thing for which a story's articles give different figures."""

    #: One passage from each article that gives a figure for it.
    passages: tuple[Figure, ...]


class _Mention(NamedTuple):
    figure: Figure
    quantity: Quantity
    #: A currency's name, "percent", or "" for a count or a measure.
    kind: str
    #: The keys of the content words next to the figure, and of all those in its sentence.
    near: frozenset[str]
    context: frozenset[str]
    #: Of `near`, the words for what is counted, as in "500 domestic flights", the names, and the
    #: verbs in the past tense. Last come the weekdays in its sentence.
    details: tuple[frozenset[str], ...]

    @property
    def value(self) -> float:
        return self.quantity.amounts[0].value


def find_conflicts(story: Story) -> tuple[Conflict, ...]:
    """Returns the story's conflicts, in the order of their first passages."""
    mentions = [list(_mentions(*each)) for each in enumerate(story.articles)]
    values = [{(x.kind, x.value) for x in own} for own in mentions]

    def differs(a: _Mention, b: _Mention) -> bool:
        """An article that gives both figures, such as an old and a new one, explains them."""
        return not any(
            _allows(x, y) or (x.kind, x.value) in values[y.figure.article]
            for x, y in ((a, b), (b, a))
        )

    groups: list[list[_Mention]] = []
    by_word = collections.defaultdict[tuple[str, str], list[int]](list)
    for mention in itertools.chain(*mentions):
        keys = [(mention.kind, word) for word in mention.near]
        numbers = sorted({number for key in keys for number in by_word[key][:_MAX_COMPARED]})
        others = (
            groups[n] for n in numbers if groups[n][-1].figure.article != mention.figure.article
        )
        group = max(others, key=lambda group: _likeness(group[0], mention), default=[])
        if group and _likeness(group[0], mention):
            group.append(mention)
            continue
        for key in keys:
            by_word[key].append(len(groups))
        groups.append([mention])
    return tuple(
        Conflict(tuple(mention.figure for mention in (first, *rest)))
        for first, *rest in groups
        if any(differs(first, other) for other in rest)
    )


def _likeness(a: _Mention, b: _Mention) -> float:
    """Returns how alike the words around two figures are, or 0 if they are for different things."""
    low, high = sorted([abs(a.value), abs(b.value)])
    near, share = (
        len(a.near & b.near),
        len(a.context & b.context) / min(len(a.context), len(b.context)),
    )
    # "Flooded 8 homes in Kent" differs from "6 farms", from "in Essex" and from "wrecked 6".
    is_same = all(x & y or not (x and y) for x, y in zip(a.details, b.details, strict=True))
    is_alike = near >= _MIN_NEAR and share >= _MIN_SHARED and is_same
    return near + share if is_alike and high <= _MAX_RATIO * low else 0


def _allows(ours: _Mention, theirs: _Mention) -> bool:
    """Returns whether our figure is theirs rounded, or a bound that theirs is just beyond.

    Two bounds of one kind, as in "at least 20" and "at least 23", are compared as plain figures.
    """
    quantity = ours.quantity
    if quantity.bound == theirs.quantity.bound:
        quantity = quantity._replace(bound="")
    return quantity.follows_from(theirs.quantity)


def _mentions(number: int, article: Document) -> Iterator[_Mention]:
    """Yields the figures in an article's body text that count or measure something."""
    for (start, end), is_body in zip(article.spans, article.is_body, strict=True):
        sentence = article.unwrapped[start:end]
        # Before "respectively", the words next to a figure do not say what it measures.
        if (
            not is_body
            or "respectively" in sentence
            or not (quantities := find_quantities(sentence))
        ):
            continue
        context, names = (
            frozenset(content_keys(sentence)),
            keys_of(article.names.words_in(sentence)),
        )
        verbs = keys_of(_PAST_TENSE.findall(sentence))
        edges = [
            0,
            *(edge for each in quantities for edge in (each.start, each.end)),
            len(sentence),
        ]
        for i, quantity in enumerate(quantities):
            if not _is_measure(quantity, sentence):
                continue
            amount = quantity.amounts[0]
            is_percent = amount.unit in ("%", "percent", "per cent")
            kind = amount.unit if amount.is_money else "percent" * is_percent
            before = _keys(sentence[edges[2 * i] : quantity.start])[::-1]
            after = _keys(sentence[quantity.end : edges[2 * i + 3]])
            noun = [] if kind else [*itertools.takewhile(_is_content, after)][:2]
            near = frozenset([*_nearest(before), *_nearest(after)])
            figure = Figure(number, start, end, sentence[quantity.start : quantity.end])
            details = frozenset(noun), near & names, near & verbs, context & _WEEKDAYS
            yield _Mention(figure, quantity, kind, near, context, details)


def _is_measure(quantity: Quantity, sentence: str) -> bool:
    text = sentence[quantity.start : quantity.end].lower()
    is_year = text.isdigit() and 1800 < int(text) < 2100
    is_ordinal = text.endswith(("st", "nd", "rd", "th")) and not text.endswith("thousand")
    is_label = not quantity.amounts[0].is_money and _LABEL_BEFORE.match(sentence, 0, quantity.start)
    return not (
        text == "one"
        or is_year
        or is_ordinal
        or is_label
        or _LABEL_AFTER.match(sentence, quantity.end)
    )


def _keys(text: str) -> list[str]:
    return list(map(key_of, words_of(text)))


def _is_content(key: str) -> bool:
    return key not in FUNCTION_WORDS and key not in _VAGUE


def _nearest(keys: list[str]) -> Iterator[str]:
    """Yields the first keys of content words, up to a punctuation mark."""
    return itertools.islice(filter(_is_content, itertools.takewhile(BREAK.__ne__, keys)), _NEAR)
