"""Finds the names and quantities of a summary that its article lacks."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import regex

from catjax.text import lexicon
from catjax.text.names.countries import related_terms
from catjax.text.names.finder import OPENERS, has_ordinary_ending, is_title, opens_sentence
from catjax.text.quantities import find_quantities
from catjax.text.words import FUNCTION_WORDS, ORDINALS, TERM, normalized

if TYPE_CHECKING:
    from catjax.text.document import Document

_CAPITALIZED_RUN = regex.compile(
    r"\p{Lu}[\p{L}.]*+(?: (?:(?:of|and|for|the) ){0,2}\p{Lu}[\p{L}.]*+)+"
)
_NEXT_WORD = regex.compile(r" (\p{L}+)")


class Novelty(NamedTuple):
    """A "name" or a "number" that the article lacks, with its offsets in the summary."""

    start: int
    end: int
    kind: str


def find_novelties(article: "Document", summary: str) -> list[Novelty]:
    """Returns the summary's new names and quantities, in order. A name may have several words."""
    found = sorted([*_new_names(article, summary), *_new_quantities(article, summary)])
    joined = found[:1]
    for each in found[1:]:
        if each.kind == joined[-1].kind == "name" and summary[joined[-1].end : each.start] == " ":
            joined[-1] = joined[-1]._replace(end=each.end)
        else:
            joined.append(each)
    return joined


def _new_quantities(article: "Document", summary: str) -> Iterator[Novelty]:
    for ours in find_quantities(summary):
        # "One", "first" and "the two" seldom state a count.
        text, before = summary[ours.start : ours.end].lower(), summary[: ours.start][-4:].lower()
        if text in ("one", *ORDINALS) or before + text == "the two":
            continue
        if not ours.follows_from_any(article.quantities):
            yield Novelty(ours.start, ours.outer_end if ours.is_measure else ours.end, "number")


def _new_names(article: "Document", summary: str) -> Iterator[Novelty]:
    terms = [term for term in TERM.finditer(summary) if term[0][0].isalpha()]
    new = [term for term in terms if normalized(term[0]) not in article.terms]
    # In a headline or in lower case, capitals do not tell names from other words.
    capitals = {t[0][0].isupper() for t in terms[1:] if t[0].lower() not in FUNCTION_WORDS}
    has_case = capitals != {True} or len(terms) < 5
    for term in new:
        if (
            len(term[0]) > 1
            and term[0] != "UNK"  # A model writes "[UNK]" for a word that it lacks.
            and _is_name(term, has_case)
            and not _has_other_form(article, term)
        ):
            yield Novelty(term.start(), term.end(), "name")


def _is_name(term: regex.Match[str], has_case: bool) -> bool:
    """Returns whether a word is a name, by its capital or, if that says nothing, the dictionary."""
    word = term[0]
    if word.lower() in FUNCTION_WORDS and not (word.isupper() and has_case):
        return False
    if word[0].isupper() and has_case and not opens_sentence(term):
        return not is_title(word)
    if word.lower() in OPENERS:
        return False
    following = match[1] if (match := _NEXT_WORD.match(term.string, term.end())) else ""
    is_personal = lexicon.is_given_name(word) or lexicon.is_surname(word)
    if not lexicon.is_word(word):
        is_singular = following.endswith("s") and lexicon.is_inflected_verb(following)  # "says".
        is_marked = word[0].isupper() and has_case
        is_marked &= is_singular or not has_ordinary_ending(word)
        return is_personal or (is_marked and not is_title(word))
    if not (is_personal and word[0].isupper() and has_case):
        return False
    # "Mark Reed" and "Smith says" have a name, and "Young people" has none.
    if following.istitle():
        return lexicon.is_given_name(word)
    is_subject = following in FUNCTION_WORDS or lexicon.is_inflected_verb(following)
    return is_subject and not word.endswith("s") and not lexicon.can_be(word, "ADV")


def _has_other_form(article: "Document", term: regex.Match[str]) -> bool:
    """Returns whether the article has the name abbreviated, in full, or in a related form."""
    word, text = normalized(term[0]), term.string
    if term[0].isupper() and word in set(_initials(article.text)):
        return True
    runs = [
        run[0] for run in _CAPITALIZED_RUN.finditer(text) if run.start() <= term.start() < run.end()
    ]
    if not article.terms.isdisjoint(itertools.chain(*map(_initials, runs))):
        return True
    is_cut = text.startswith(".", term.end()) and term.end() < len(text.rstrip()) - 1
    if is_cut and any(each.startswith(word) for each in article.terms):  # "Sept."
        return True
    return not article.terms.isdisjoint(related_terms(term[0]))


def _initials(text: str) -> Iterator[str]:
    """Yields the initials of each series of two to five words in a text's names."""
    for run in _CAPITALIZED_RUN.finditer(text):
        letters = "".join(word[0] for word in run[0].split() if word[0].isupper()).lower()
        for start, size in itertools.product(range(len(letters)), range(2, 6)):
            if start + size <= len(letters):
                yield normalized(letters[start : start + size])
