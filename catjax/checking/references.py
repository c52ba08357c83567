"""Finds a pronoun or a surname that is one person in the summary and another in the article."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from catjax.checking.alignment import NAME, Alignment, Discrepancy, Term, terms_of
from catjax.text import lexicon
from catjax.text.index import Passage
from catjax.text.keys import SPEECH
from catjax.text.names.finder import COMMON_WORDS, is_title

_LOOK_BACK = 6  # In sentences.
_SUBJECT_TERMS = 5  # A subject is among so many first terms, as in "On Monday, striker Jo Reed".
_BEFORE_A_THING = {"the", "a", "an", "in", "at", "on", "near", "from"}
_GENDERS = {"mr": "male", "sir": "male", "mrs": "female", "ms": "female", "miss": "female"}


def changed_references(alignment: Alignment, earlier: Sequence[Passage]) -> Iterator[Discrepancy]:
    """Compares whom the claim's first pronoun or surname refers to on each side.

    `earlier` has the summary's sentences before the claim.
    """
    terms = alignment.terms
    people = [i for i, term in enumerate(terms) if term.gender or _is_person(alignment, terms, i)]
    if not earlier or not people or alignment.terms[people[0]].is_quoted:
        return
    term, runs = alignment.terms[position := people[0]], alignment.sources(people[0])
    if not runs or len(_words(term)) > 1:
        return
    summary = (
        terms_of(each, alignment.names_with(each)) for each in earlier[: -_LOOK_BACK - 1 : -1]
    )
    ours, _ = _resolve(alignment, term, summary)
    found = []
    for run in runs:
        at, sentence = run.at + position - run.start, alignment.sentence(run.sentence)
        if not sentence[at].gender and (term.gender or len(_words(sentence[at])) > 1):
            is_comparable = term.gender or sentence[at].keys[-1] == term.keys[-1]
            found += [([sentence[at]], 1.0)] * bool(
                is_comparable and _is_person(alignment, sentence, at)
            )
            continue
        first = max(0, run.sentence - _LOOK_BACK) if term.gender else 0
        before = map(alignment.sentence, reversed(range(first, run.sentence)))
        found.append(_resolve(alignment, sentence[at], itertools.chain([sentence[:at]], before)))
    theirs = [name for names, _ in found for name in names]
    # The likeliest person on each side must be impossible on the other.
    likeliest = [names[0] for names, _ in found if names]
    pairs = [*itertools.product(ours[:1], theirs), *itertools.product(ours, likeliest)]
    if pairs and not any(itertools.starmap(alignment.same, pairs)):
        here, there = ours[0].text, theirs[0].text
        message = f'"{term.text}" refers to "{here}" here, and to "{there}" in the article'
        strength = min(certainty for _, certainty in found) * alignment.copied(runs[0].sentence)
        yield Discrepancy("context", strength, message)


def _resolve(
    alignment: Alignment, term: Term, sentences: Iterable[list[Term]]
) -> tuple[list[Term], float]:
    """Returns the names that a term may refer to, likeliest first, and the confidence in them.

    `sentences` go backwards from the term. A surname is its latest bearer. A pronoun is the latest
    subject, or anyone who is named from there on, and a sentence with another subject in between
    lowers the confidence.
    """
    found: list[Term] = []
    certainty = 1.0
    for terms in sentences:
        people = [t for i, t in enumerate(terms) if _is_person(alignment, terms, i)]
        if not term.gender:
            bearers = [t for t in people if len(_words(t)) > 1 and t.keys[-1] == term.keys[-1]]
            if bearers:
                return bearers[::-1], 1.0
            continue
        subject = _subject(terms, people)
        found += sorted(people, key=lambda each: each is not subject)
        if subject and not subject.gender:
            fitting = [each for each in found if _gender(each) in (None, term.gender)]
            if fitting:
                return fitting, certainty
        elif terms and not subject:
            certainty *= 0.7
    return found, 0.7 * certainty


def _subject(terms: list[Term], people: list[Term]) -> Term | None:
    """Returns the person who opens a sentence, or who speaks its quotation."""
    for term in [term for term in terms if not term.is_quoted][:_SUBJECT_TERMS]:
        if term.gender or any(term is each for each in people):
            return term
    return None


def _is_person(alignment: Alignment, terms: list[Term], i: int) -> bool:
    """Returns whether a term is a person's full name, a part of one, or the name of a speaker."""
    term = terms[i]
    if term.symbol != NAME or term.gender or (i and terms[i - 1].symbol in _BEFORE_A_THING):
        return False
    words = [word.lower() for word in _words(term)]
    if words[-1] in COMMON_WORDS or words[-1].endswith("day"):
        return False
    speaks = any(each.symbol in SPEECH for each in terms[max(0, i - 1) : i + 2])
    is_part = any(term.keys[-1] in name for name in alignment.article.full_names)
    return len(term.words) > 1 or speaks or is_part or lexicon.is_given_name(words[0])


def _words(term: Term) -> list[str]:
    return [word for word in term.words if not is_title(word)] or term.words


def _gender(name: Term) -> str | None:
    words = _words(name)
    return _GENDERS.get(name.words[0].lower()) or (lexicon.gender(words[0]) if words[1:] else None)
