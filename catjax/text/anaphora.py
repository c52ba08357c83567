"""Detects the words by which a sentence refers to someone or something outside it."""

import re
from collections.abc import Iterable

from catjax.text.document import Document
from catjax.text.keys import content_keys, words_of
from catjax.text.words import FUNCTION_WORDS

PERSONAL = re.compile(r"\b(?:he|she|him|his|her)\b", re.IGNORECASE)
# A word for a person, by its ending or as one of the commonest.
_PERSON = re.compile(
    r"\b(?:\w{2,}(?:er|or|ist|ian|ess|ant|ent|ee|ive)|\w*(?:m[ae]n|child|boy|girl|friend|wife)|"
    r"m[ou]m|dad|son|teen|baby|husband|judge|chief|star|fan|boss|coach|old)\b",
    re.IGNORECASE,
)
_TIME = r"\w*day|week\w*|month|year|morning|afternoon|evening|season|spring|summer|autumn|winter"
# The group has the words that say what is meant, if there are any.
_POINTS_BACK = re.compile(
    rf"\b(?:[Tt]his|[Tt]hese|that many) (?!(?:{_TIME})\b)((?:[\w-]+ ?){{1,2}})"
    r"|\b(?:do|did|done) so\b|, (?:though|however),|\bthe same things?\b"
)


def has_unknown_person(text: str, document: Document) -> bool:
    """Returns whether a sentence has "he" or "she" before any name or word for a person."""
    return has_unnamed_person(text, document) and not _PERSON.search(PERSONAL.split(text)[0])


def has_unnamed_person(text: str, document: Document) -> bool:
    """Returns whether a sentence has "he" or "she" before it has any name."""
    before, *rest = PERSONAL.split(text)
    names = (word for word in words_of(before) if word.lower() not in FUNCTION_WORDS)
    return bool(rest) and document.names.capitalized.keys().isdisjoint(names)


def points_back(text: str, earlier: Iterable[str]) -> bool:
    """Detects "this plan" where no `earlier` sentence has mentioned a plan."""
    if not (found := _POINTS_BACK.search(text)):
        return False
    known = content_keys(" ".join([*earlier, text[: found.start()]]))
    return content_keys(found[1] or "").isdisjoint(known)
