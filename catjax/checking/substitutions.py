"""Finds the words that differ where a claim otherwise copies one sentence of the article."""

import itertools
from collections.abc import Iterator

from catjax.checking.alignment import NAME, NUMBER, Alignment, Discrepancy, Run, Term
from catjax.text import lexicon
from catjax.text.keys import SPEECH, keys_of

_MAX_CHANGED, _MAX_REPLACED, _MAX_SWAPPED = 2, 3, 4  # In words.
# Function words that give a direction or a time, so that exchanging two of them changes a fact.
_DIRECTED = keys_of("before after since up out over to from for with into")
_SAYING = SPEECH | keys_of(
    "state report announce note confirm reveal declare comment remark believe think allege"
)
_SYMMETRIC = keys_of("and or with meet met marry married")

_Gap = tuple[list[Term], list[Term], int]


def _gaps(alignment: Alignment) -> Iterator[_Gap]:
    """Yields the unaligned terms of the claim and of its evidence, with the size of their runs."""
    number, ours = alignment.evidence[0], alignment.terms
    theirs, runs = alignment.sentence(number), alignment.runs[number]
    ends = Run(number, 0, 0, 0), Run(number, len(ours), len(theirs), 0)
    for before, after in itertools.pairwise([ends[0], *runs, ends[1]]):
        new, old = ours[before.end : after.start], theirs[before.at + before.size : after.at]
        if new:
            yield new, old, before.size + after.size


def moved_words(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a word from elsewhere in the article that replaces another in a copied sentence.

    That is how a swap of people shows where they are "the mayor" or are written in lower case.
    """
    if not alignment.evidence:
        return
    number = alignment.evidence[0]
    near = {t.symbol for n in range(max(0, number - 1), number + 1) for t in alignment.sentence(n)}
    first = next((term for term in alignment.terms if term.is_content), None)
    for ours, theirs, context in _gaps(alignment):
        new, old = ([term for term in terms if term.is_content] for terms in (ours, theirs))
        moved = [t for t in new if t.symbol not in near and t.symbol in alignment.article.index]
        # Where names have capitals, only the subject is tested. Other words are often synonyms.
        is_subject = any(term is first for term in new)
        is_tested = is_subject or not alignment.article.has_case
        is_replacement = len(new) <= _MAX_CHANGED and 1 <= len(old) <= _MAX_REPLACED
        if is_tested and moved and is_replacement and context >= 3:
            strength = alignment.strength(Run(number, 0, 0, context))
            yield Discrepancy(
                "subject" if is_subject else "word", strength, _message(moved[:1], old)
            )


def changed_words(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds the word or two in which a claim differs from the sentence that it otherwise copies.

    Other forms of a word, and other verbs of saying, are no change.
    """
    if not alignment.evidence:
        return
    sentence, changes = alignment.sentence(alignment.evidence[0]), []
    for ours, theirs, _ in _gaps(alignment):
        new = [term for term in ours if _is_change(term, ours, theirs, sentence)]
        if any(term.symbol in (NAME, NUMBER) for term in [*new, *theirs[:_MAX_REPLACED]]):
            continue  # Other rules compare these, with what is known of them.
        replaces = [
            term for term in theirs if term.is_content or term.symbol in _DIRECTED | _SAYING
        ]
        is_replacement = bool(replaces) and len(theirs) <= _MAX_REPLACED
        if not is_replacement:  # A word from another sentence may be a true addition.
            new = [term for term in new if term.symbol not in alignment.article.index]
        new = [term for term in new if not _is_attested(alignment, term)]
        changes += [(new, theirs if is_replacement else [])] * bool(new)
    count = sum(len(new) for new, _ in changes)
    if 0 < count <= _MAX_CHANGED:
        size = len(alignment.terms)
        copied = alignment.copied(alignment.evidence[0]) * size
        strength = copied / max(size - count, 2 * count - 1)
        for new, old in changes:
            yield Discrepancy("changed word", strength, _message(new, old))


def rewording(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds a claim with several words that the article lacks. The confidence is their share."""
    article = alignment.article
    terms = [term for term in alignment.terms if term.is_content and not term.gender]
    new = [t for t in terms if t.symbol not in (NAME, NUMBER) and t.symbol not in article.index]
    new = [t for t in new if not keys_of(lexicon.forms(t.words[0])) & article.index.keys()]
    is_all_new = new and all(term in new for term in terms if term.symbol not in (NAME, NUMBER))
    share = 1.0 if is_all_new else len(new) / max(1, len(terms))
    if is_all_new or (len(new) >= _MAX_CHANGED and share >= 0.25):
        listed = ", ".join(f'"{term.text}"' for term in new[:5])
        yield Discrepancy("reworded", share, f"the article does not have {listed}")


def _is_attested(alignment: Alignment, term: Term) -> bool:
    """Returns whether another sentence has the word, beside the same content word."""
    terms = alignment.terms
    i = next(i for i, each in enumerate(terms) if each is term)
    pairs = [pair for pair in (terms[max(0, i - 1) : i + 1], terms[i : i + 2]) if len(pair) == 2]
    phrases = (pair for pair in pairs if all(each.is_content for each in pair))
    return any(alignment.article.has([k for t in pair for k in t.keys]) for pair in phrases)


def _is_change(term: Term, ours: list[Term], theirs: list[Term], sentence: list[Term]) -> bool:
    if term.gender or (term.symbol in _SAYING and any(t.symbol in _SAYING for t in theirs)):
        return False
    if not term.is_content:
        is_exchange = len(ours) == len(theirs) == 1 and term.symbol in _DIRECTED | _SAYING
        return is_exchange and (theirs[0].is_content or theirs[0].symbol in _DIRECTED)
    # A word of the same sentence has only moved, unless it takes the place of a single other one.
    others = theirs if len(ours) == len(theirs) == 1 and theirs[0].is_content else sentence
    forms = lexicon.lemmas(term.words[0]) | lexicon.lemmas(term.words[0].removesuffix("ly"))
    return not any(t.symbol == term.symbol or forms & lexicon.lemmas(t.words[0]) for t in others)


def swapped_roles(alignment: Alignment) -> Iterator[Discrepancy]:
    """Finds two phrases that have changed sides around a verb, whatever their case."""
    if not alignment.evidence:
        return
    ours, theirs = alignment.claim, alignment.article.sentences[alignment.evidence[0]]
    keys = ours.plain
    if theirs.has(keys) or not set(keys) <= set(theirs.keys):
        return
    words = ours.plain_words
    for start, middle, after, end in _swaps(keys, theirs.plain):
        first, between, second = keys[start:middle], keys[middle:after], keys[after:end]
        if not theirs.has(second + between + first) or (_SYMMETRIC | _SAYING) & set(between):
            continue
        if any(lexicon.can_be(word, "VERB") for word in words[middle:after]):
            new, old = " ".join(words[start:middle]), " ".join(words[after:end])
            yield Discrepancy("swap", 1.0, f'"{new}" stands where the article has "{old}"')
            return


def _swaps(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Yields the ways to cut a stretch of `ours` in three, at places where `theirs` differs."""
    pairs = set(itertools.pairwise(theirs))
    cuts = [i for i, pair in enumerate(itertools.pairwise(ours), 1) if pair not in pairs]
    sizes = list(itertools.product(range(1, _MAX_SWAPPED + 1), repeat=3))
    for middle in cuts if len(cuts) <= 4 else ():  # A swap makes at most four new pairs.
        for first, between, second in sizes:
            if first <= middle and middle + between + second <= len(ours):
                yield middle - first, middle, middle + between, middle + between + second


def _message(new: list[Term], old: list[Term]) -> str:
    ours, theirs = (" ".join(term.text for term in terms) for terms in (new, old))
    return f'"{ours}" ' + (
        f'stands where the article has "{theirs}"' if old else "is not in the article"
    )
