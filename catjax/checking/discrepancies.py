"""Finds where an aligned claim differs from the article: in a name, number, negation or speaker.

Each rule can be wrong, as when a list is reordered. A discrepancy is therefore only a feature,
and its fitted weight says how much it counts.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from catjax.checking.alignment import NAME, NUMBER, Alignment, Run, Term
from catjax.text.index import Passage, SentenceIndex
from catjax.text.keys import BREAK, SPEECH, content

KINDS = (
    "new name",
    "new number",
    "name",
    "stray name",
    "number",
    "word",
    "negation",
    "speaker",
    "join",
)
_FULL_CONTEXT = 6  # A changed term counts in full if this many terms around it are copied.
_MIN_JOIN_WORDS = 3  # A join has at least this many copied words on each side of the shared one.
_LOOK_BACK = 5  # How many sentences before a pronoun or a quotation may name the person.


class Discrepancy(NamedTuple):
    """One of `KINDS`, the rule's confidence from 0 to 1, and a message for the user."""

    kind: str
    strength: float
    message: str


def find(alignment: Alignment) -> list[Discrepancy]:
    """Returns the discrepancies that all the rules find in a claim."""
    rules = _new_terms, _changed_terms, _stray_names, _moved_words
    others = _changed_negations, _changed_speaker, _joins
    return [each for rule in (*rules, *others) for each in rule(alignment)]


def _new_terms(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds names and numbers that are nowhere in the article."""
    for term in alignment.terms:
        is_fact = term.symbol in (NAME, NUMBER) and not term.gender and term.text.lower() != "one"
        if is_fact and term.keys_without_titles.difference(alignment.article.index):
            kind = "new name" if term.symbol == NAME else "new number"
            yield Discrepancy(kind, 1.0, f'"{term.text}" is not in the article')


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
        whose = "someone else" if theirs.gender and not term.gender else f'"{theirs.text}"'
        message = f'"{term.text}" stands where the article has {whose}'
        yield Discrepancy(kind, _strength(alignment, runs[0]), message)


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


def _moved_words(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a word from elsewhere in the article that replaces another in a copied sentence.

    That is how a swap of people shows where they are "the mayor" or are written in lower case.
    """
    if not alignment.evidence:
        return
    number, ours = alignment.evidence[0], alignment.terms
    theirs, runs = alignment.sentence(number), alignment.runs[number]
    near = {t.symbol for n in range(max(0, number - 1), number + 1) for t in alignment.sentence(n)}
    ends = Run(number, 0, 0, 0), Run(number, len(ours), len(theirs), 0)
    for before, after in itertools.pairwise([ends[0], *runs, ends[1]]):
        new = [term for term in ours[before.end : after.start] if term.is_content]
        old = [term for term in theirs[before.at + before.size : after.at] if term.is_content]
        moved = [t for t in new if t.symbol not in near and t.symbol in alignment.article.index]
        # Where names have capitals, only the subject is tested. Other words are often synonyms.
        is_subject = not any(term.is_content for term in ours[: before.end])
        is_tested = is_subject or not alignment.article.has_case
        is_replacement = len(new) <= 2 and 1 <= len(old) <= 3 and before.size + after.size >= 3
        if is_tested and moved and is_replacement:
            strength = _strength(alignment, after._replace(size=before.size + after.size))
            replaced = " ".join(term.text for term in old)
            message = f'"{moved[0].text}" stands where the article has "{replaced}"'
            yield Discrepancy("name" if is_subject else "word", strength, message)


def _strength(alignment: Alignment, run: Run) -> float:
    """Returns the confidence in a change, which grows with the copied context around it."""
    return min(1.0, run.size / min(_FULL_CONTEXT, len(alignment.terms))) * alignment.copied(
        run.sentence
    )


def _agrees(alignment: Alignment, ours: Term, position: int, run: Run) -> bool:
    theirs, at = alignment.counterpart(position, run), run.at + position - run.start
    if ours.gender:  # A name's gender is unknown.
        return theirs.gender in (None, ours.gender)
    if theirs.gender:
        return _is_among(alignment, ours, _antecedents(alignment, run.sentence, at))
    if alignment.same(ours, theirs):
        return True
    # A claim that starts or ends a run here may have left out what stands between, as in
    # "Ann Lee, of Leeds, said". The subject or object is then further out in the same sentence.
    sentence = alignment.sentence(run.sentence)
    further = sentence[:at] if position == run.start else []
    further += sentence[at + 1 :] if position == run.end - 1 else []
    is_used = _is_among(alignment, theirs, alignment.terms)
    return not is_used and _is_among(alignment, ours, further)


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
            yield Discrepancy("negation", _strength(alignment, runs[0]), message)


def _negation_near(terms: list[Term], position: int) -> str:
    """Returns the negation of a term or of its neighbours, since "not yet paid" is "not paid"."""
    near = terms[position], *terms[max(0, position - 1) : position + 2]
    return next((term.negation for term in near if term.negation), "")


def _speakers(terms: list[Term]) -> list[Term]:
    """Returns the names and pronouns that are the subjects of verbs of speech."""
    found = []
    for i, term in enumerate(terms):
        if term.symbol in SPEECH:
            before = [t for t in terms[max(0, i - 2) : i] if t.symbol == NAME]
            after = [t for t in terms[i + 1 : i + 3] if t.symbol == NAME]
            found += after[:1] if term.symbol == "accord" else before[-1:] or after[:1]
    return found


def _changed_speaker(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds copied words that the claim and the article attribute to different speakers."""
    ours = _names(_speakers(alignment.terms))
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
        yield Discrepancy("speaker", _strength(alignment, run), message)


def _joins(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a claim that follows one sentence up to a word, and another from the same word on."""
    article, claim = alignment.article, alignment.claim
    keys = claim.plain
    words = [word for word, key in zip(claim.words, claim.keys, strict=True) if key != BREAK]
    sentences = [article.sentences[number] for number in alignment.runs]
    for i in range(_MIN_JOIN_WORDS, len(keys) - _MIN_JOIN_WORDS):
        up_to, on_from = keys[i - _MIN_JOIN_WORDS : i + 1], keys[i : i + _MIN_JOIN_WORDS + 1]
        if not (article.has(up_to) and article.has(on_from)) or article.has(up_to + on_from[1:]):
            continue
        firsts, seconds = ([s for s in sentences if s.has(part)] for part in (up_to, on_from))
        for first, second in itertools.product(firsts, seconds):
            if _says_more(article, keys[:i], second) and _says_more(article, keys[i + 1 :], first):
                pairs = list(map(list, itertools.pairwise(keys)))
                copied = sum(map(first.has, pairs[:i])) + sum(map(second.has, pairs[i:]))
                message = f'it joins two of the article\'s sentences at "{words[i]}"'
                # A join with no other change is typical of a model that skips between sentences.
                yield Discrepancy("join", (copied / len(pairs)) ** 3, message)
                return


def _says_more(article: SentenceIndex, keys: list[str], other: Passage) -> bool:
    """Returns whether part of a claim says something that the other sentence does not.

    A name alone does not, since it may stand for the other sentence's pronoun.
    """
    new = content(keys).difference(other.keys)
    return 3 * len(new) > len(content(keys)) and (len(new) > 3 or not new <= article.names)
