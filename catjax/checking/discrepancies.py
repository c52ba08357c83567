"""Finds where an aligned claim differs from the article: in a name, number, negation or speaker.

Each rule can be wrong, as when a list is reordered, and gives its confidence. Every discrepancy is
a feature with a fitted weight. A confident one is also a finding, which flags its sentence.
"""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence

from catjax.checking import framing, references, substitutions
from catjax.checking.alignment import NAME, NUMBER, Alignment, Discrepancy, Run, Term
from catjax.text import lexicon
from catjax.text.index import Passage
from catjax.text.keys import SPEECH, content
from catjax.text.words import one_line

_NEVER = 2.0
#: The kinds of discrepancy, each with the confidence from which it is a finding.
KINDS = {
    "new name": 1.0,
    "new number": 1.0,
    "name": 0.5,
    "subject": 0.8,
    "stray name": _NEVER,
    "number": 0.5,
    "word": _NEVER,
    "changed word": 0.95,
    "reworded": 0.4,
    "swap": 1.0,
    "negation": 0.5,
    "speaker": 0.75,
    "join": 0.7,
    "attribution": 0.6,
    "hedge": 0.6,
    "condition": 0.6,
    "context": 0.7,
}
_MIN_JOIN_WORDS = 3  # A join has at least this many copied words on each side of the shared one.
_SUBJECT_LENGTH = 40  # In characters.
_LOOK_BACK = 5  # How many sentences before a pronoun or a quotation may name the person.
_BEFORE_A_PLACE = "in", "near", "outsid", "across"


def find(alignment: Alignment, earlier: Sequence[Passage], is_copy: bool) -> list[Discrepancy]:
    """Returns the discrepancies of a claim that follows the summary's `earlier` sentences.

    A copy of a whole sentence can be false only through what comes before it.
    """
    found = list(references.changed_references(alignment, earlier))
    rules = (
        *(_changed_terms, _stray_names, _changed_negations, _changed_speaker, _joins),
        *(substitutions.moved_words, substitutions.changed_words, substitutions.swapped_roles),
        *(substitutions.rewording, framing.dropped_cues),
    )
    return found if is_copy else found + [each for rule in rules for each in rule(alignment)]


def _changed_terms(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds names and numbers that replace different ones of the article."""
    for position, term in enumerate(alignment.terms):
        if term.symbol not in (NAME, NUMBER):
            continue
        # An article may say much the same twice, and it is enough to agree with one place.
        runs = alignment.sources(position)
        if not runs or any(_agrees(alignment, term, position, run) for run in runs):
            continue
        theirs = alignment.counterpart(position, runs[0])
        kind = "name" if term.symbol == NAME else "number"
        ours = _as_written(term, alignment.claim)
        other = _as_written(theirs, alignment.article.sentences[runs[0].sentence])
        whose = "someone else" if theirs.gender and not term.gender else f'"{other}"'
        message = f'"{ours}" stands where the article has {whose}'
        # "The Frenchman" may describe the person whom the article names.
        sentence = alignment.sentence(runs[0].sentence)
        describes = _follows_the(alignment.terms, term) and not _follows_the(sentence, theirs)
        yield Discrepancy(kind, alignment.strength(runs[0]) * (0.4 if describes else 1), message)


def _follows_the(terms: list[Term], term: Term) -> bool:
    return any(a.symbol == "the" and b is term for a, b in itertools.pairwise(terms))


def _as_written(term: Term, passage: Passage) -> str:
    """Returns a term's text, with a number's sign, currency and unit."""
    if not term.quantities:
        return term.text
    first, last = term.quantities[0], term.quantities[-1]
    text = unicodedata.normalize("NFC", passage.text)
    return one_line(text[first.start : last.outer_end if last.is_measure else last.end])


def _stray_names(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a name of the article's that is not near the sentence which the claim mostly copies."""
    if not alignment.evidence:
        return
    number = alignment.evidence[0]
    if (copied := alignment.copied(number)) < 0.7:
        return
    near = _names(alignment.sentence(number)) + _antecedents(alignment, number, 0)
    for name in _names(alignment.terms):
        if name.keys[-1] in alignment.article.index and not _is_among(alignment, name, near):
            message = f'the article does not say this of "{name.text}"'
            yield Discrepancy("stray name", copied, message)


def _agrees(alignment: Alignment, ours: Term, position: int, run: Run) -> bool:
    theirs, at = alignment.counterpart(position, run), run.at + position - run.start
    if not run.sentence and theirs.words[0] not in alignment.article.texts[0]:  # A dateline.
        return True
    if ours.gender:  # A name's gender is unknown.
        return theirs.gender in (None, ours.gender)
    if theirs.gender:
        return _is_among(alignment, ours, _antecedents(alignment, run.sentence, at))
    sentence = alignment.sentence(run.sentence)
    if at and sentence[at - 1].symbol in _BEFORE_A_PLACE and _adds_given_name(ours, theirs):
        return False
    if alignment.same(ours, theirs):
        return True
    if ours.keys == theirs.keys:  # Only a sign, a currency or a unit differs.
        return False
    if "." in ours.keys[0] and ours.keys[0].replace(".", ". ") in alignment.article.text:
        return True  # Tokenized text has "7. 8", which is split into two sentences.
    if _is_among(alignment, ours, _listed_with(sentence, at)):
        return True
    # A claim that starts or ends a run here may have left out what stands between, as in
    # "Ann Lee, of Leeds, said". The subject or object is then further out in the same sentence.
    is_first, is_last = position == run.start, position == run.end - 1
    further = sentence[:at] * is_first + sentence[at + 1 :] * is_last
    used, had = (_count(alignment, theirs, terms) for terms in (alignment.terms, sentence))
    if used < had and _is_among(alignment, ours, further):
        return True
    # The claim may also have put such words in, and the article's term is then further out in it.
    added = alignment.terms[:position] * is_first + alignment.terms[position + 1 :] * is_last
    if _is_among(alignment, theirs, added) and not _is_among(alignment, ours, sentence):
        return True
    keys = iter(alignment.article.sentences[run.sentence].plain)
    return all(key in keys for key in alignment.claim.plain)


def _listed_with(terms: list[Term], at: int) -> list[Term]:
    """Returns the names that "and" joins to the one at `at`. The order of a list is no fact."""
    sides = terms[at + 1 : at + 3], terms[max(0, at - 2) : at][::-1]
    return _names([side[1] for side in sides if len(side) == 2 and side[0].symbol in ("and", "or")])


def _count(alignment: Alignment, term: Term, others: list[Term]) -> int:
    return sum(_is_among(alignment, term, [other]) for other in others)


def _adds_given_name(ours: Term, theirs: Term) -> bool:
    """Returns whether a place's name has become that of a person who has it for a surname."""
    return ours.keys[1:] == theirs.keys and lexicon.is_given_name(ours.words[0])


def _is_among(alignment: Alignment, term: Term, others: list[Term]) -> bool:
    return any(other.symbol == term.symbol and alignment.same(term, other) for other in others)


def _names(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.symbol == NAME and not term.gender]


def _antecedents(alignment: Alignment, number: int, at: int) -> list[Term]:
    """Returns the names that a pronoun may refer to, at term `at` of the sentence `number`.

    It searches back to the sentence that last named a speaker or had a name for its subject.
    """
    found = _names(alignment.sentence(number)[:at])
    for earlier in reversed(range(max(0, number - _LOOK_BACK), number)):
        found += _names(terms := alignment.sentence(earlier))
        if _names(_speakers(terms)):
            break
    # An article about one person may continue with "she" for much longer.
    else:
        found += _names(alignment.sentence(0)) + _names(alignment.sentence(min(1, number)))
    return found


def _changed_negations(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds copied words that are negated only in the claim, or only in the article."""
    for position, term in enumerate(alignment.terms):
        runs = alignment.sources(position)
        if not runs or not (term.negation or alignment.counterpart(position, runs[0]).negation):
            continue
        ours = _negation_near(alignment.terms, position)
        theirs = [
            _negation_near(alignment.sentence(run.sentence), run.at + position - run.start)
            for run in runs
        ]
        if all(bool(each) != bool(ours) for each in theirs):
            side = "the article lacks this" if ours else "it drops the article's"
            message = f'{side} "{ours or theirs[0]}" before "{term.text}"'
            yield Discrepancy("negation", alignment.strength(runs[0]), message)


def _negation_near(terms: list[Term], position: int) -> str:
    """Returns the negation of a term or of its neighbours, since "not yet paid" is "not paid"."""
    near = terms[position], *terms[max(0, position - 2) : position + 2]
    return next((term.negation for term in near if term.negation), "")


def _speakers(terms: list[Term]) -> list[Term]:
    """Returns the names and pronouns that are the subjects of verbs of speech."""
    found = []
    for i, term in enumerate(terms):
        if term.symbol in SPEECH:
            before = [t for t in terms[max(0, i - 2) : i] if t.symbol == NAME]
            following = itertools.takewhile(lambda t: t.symbol != "that", terms[i + 1 : i + 3])
            after = [t for t in following if t.symbol == NAME and term.symbol != "tell"]
            found += after[:1] if term.symbol == "accord" else before[-1:] or after[:1]
    return found


def _changed_speaker(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds copied words that the claim and the article attribute to different speakers."""
    ours = [n for n in _names(_speakers(alignment.terms)) if not _follows_the(alignment.terms, n)]
    runs = [run for own in alignment.runs.values() for run in own]
    if not ours or not runs or (run := max(runs, key=lambda run: run.size)).size < 4:
        return
    sentence = alignment.sentence(run.sentence)
    # The speaker is named outside the copied words, or else in the sentences before.
    outside = sentence[: run.at + 1] + sentence[run.at + run.size - 1 :]
    speakers = _speakers(sentence)
    theirs = _names(speakers)
    possible = theirs + _names(outside)
    if not theirs and (speakers or not possible):
        possible += _antecedents(alignment, run.sentence, 0)
    if not any(_is_among(alignment, name, possible) for name in ours):
        whose = f'"{theirs[0].text}"' if theirs else "someone else"
        message = f'the article gives these words to {whose}, not to "{ours[0].text}"'
        yield Discrepancy("speaker", alignment.strength(run), message)


def _joins(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a claim that follows one sentence up to a word, and another from the same word on."""
    article, claim = alignment.article, alignment.claim
    keys, words = claim.plain, claim.plain_words
    pairs = list(map(list, itertools.pairwise(keys)))
    for i in range(_MIN_JOIN_WORDS, len(keys) - _MIN_JOIN_WORDS):
        up_to, on_from = keys[i - _MIN_JOIN_WORDS : i + 1], keys[i : i + _MIN_JOIN_WORDS + 1]
        if not (article.has(up_to) and article.has(on_from)) or article.has(up_to + on_from[1:]):
            continue
        firsts, seconds = (article.containing(part, alignment.closest) for part in (up_to, on_from))
        for first, second in itertools.product(firsts, seconds):
            before, after = content(keys[:i]) - {*second.keys}, content(keys[i:]) - {*first.keys}
            # A name alone adds nothing, where it may stand for the other sentence's subject.
            opens = second.joined.index(f" {' '.join(on_from)} ") < _SUBJECT_LENGTH
            if after and (before - article.names if opens else before):
                copied = sum(map(first.has, pairs[:i])) + sum(map(second.has, pairs[i:]))
                shared = [p for p in pairs[i - 2 : i + 2] if first.has(p) and second.has(p)]
                # A join with no other change is typical of a model that skips between sentences.
                # One at a shared phrase is more often right, since both are about the same thing.
                is_anchored = len(content([key for pair in shared for key in pair])) > 1
                strength = (copied / len(pairs)) ** 3 * (0.65 if is_anchored else 1)
                message = f'it joins two of the article\'s sentences at "{words[i]}"'
                yield Discrepancy("join", strength, message)
                return
