"""Aligns a claim with sentences of the article, to show what was changed.

Before two sentences are compared, each name and each "he" or "she" becomes one placeholder, each
number another, and a negation becomes a flag on the next word. "Ann did not pay Bo 5 euros" then
aligns completely with "Bo paid Ann 6 euros", and the aligned terms can be compared.
"""

import dataclasses
import difflib
from collections.abc import Collection
from typing import NamedTuple

from catjax.text.index import Passage, SentenceIndex
from catjax.text.keys import BREAK, FUNCTION_WORDS, NEGATIONS, PRONOUNS, is_number
from catjax.text.names.countries import related_terms
from catjax.text.names.finder import is_title
from catjax.text.quantities import Quantity
from catjax.text.words import normalized

NAME, NUMBER = "<name>", "<number>"
# Forms of "do" are ignored, since a negation adds one, as in "did not go" and "doesn't go".
_DO_SUPPORT = {"do", "doe", "did", "don", "doesn", "didn", "n"}
_FULL_CONTEXT = 6  # A changed term counts in full if this many terms around it are copied.
_CONTRACTED = {"isn": "is", "wasn": "was", "hasn": "has", "hadn": "had", "aren": "are"}


class Discrepancy(NamedTuple):
    """Its kind, the rule's confidence from 0 to 1, and a message for the user."""

    kind: str
    strength: float
    message: str


@dataclasses.dataclass(slots=True)
class Term:
    """A word, or a whole name or number."""

    #: What the alignment compares: the word's key, `NAME` or `NUMBER`.
    symbol: str
    keys: list[str]
    words: list[str]
    #: The negation that precedes it, as written, or "".
    negation: str = ""
    #: A number's readings, with its currency or unit.
    quantities: list[Quantity] = dataclasses.field(default_factory=list)
    #: Whether it stands between double quotation marks.
    is_quoted: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def keys_without_titles(self) -> set[str]:
        return {key for key, word in zip(self.keys, self.words, strict=True) if not is_title(word)}

    @property
    def is_content(self) -> bool:
        return self.symbol not in FUNCTION_WORDS

    @property
    def gender(self) -> str | None:
        """A pronoun's gender, or None for any other term."""
        return PRONOUNS.get(self.keys[0])


class Run(NamedTuple):
    """Consecutive terms that both the claim, from `start`, and a sentence, from `at`, have."""

    sentence: int
    start: int
    at: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


def terms_of(passage: Passage, names: Collection[str]) -> list[Term]:
    """Returns a sentence's terms. `names` has the keys of the words that are parts of names."""
    terms: list[Term] = []
    negation, open_symbol, is_quoted = "", "", False
    words, keys = [*passage.words, "."], [*passage.keys, BREAK]
    for i, (word, key, following) in enumerate(zip(words, keys, [*keys[1:], ""], strict=True)):
        symbol = _CONTRACTED.get(key, key)
        is_quoted ^= word in '"“”'
        is_title_of_name = following in names and word.istitle() and is_title(word)
        if key in names or key in PRONOUNS or is_title_of_name:
            symbol = NAME
        elif is_number(key):
            symbol = NUMBER
        elif key in NEGATIONS:
            negation = "n't" if word[0] in "'’" else word
        elif key == BREAK and negation and terms:  # As in "she did not, but he did."
            terms[-1].negation, negation = negation, ""
        if symbol == open_symbol and key not in PRONOUNS:
            terms[-1].keys.append(key)
            terms[-1].words.append(word)
        elif symbol != BREAK and symbol not in NEGATIONS and symbol not in _DO_SUPPORT:
            terms.append(term := Term(symbol, [key], [word], "", [], is_quoted))
            if negation and term.is_content:
                term.negation, negation = negation, ""
        if symbol == NUMBER and i in passage.quantities:
            terms[-1].quantities.append(passage.quantities[i])
        open_symbol = symbol if symbol in (NAME, NUMBER) and key not in PRONOUNS else ""
    return terms


class Alignment:
    """A claim's terms, with the runs that they share with each of the article's closest sentences.

    `closest` and `evidence` hold sentences' numbers, best first.
    """

    def __init__(self, article: SentenceIndex, claim: Passage) -> None:
        self.article, self.claim = article, claim
        self.closest = article.closest(claim)
        self.evidence = article.evidence(claim, self.closest)
        self._names = self.names_with(claim)
        self._sentences: dict[int, list[Term]] = {}
        self.terms = terms_of(claim, self._names)
        matcher = difflib.SequenceMatcher(b=[term.symbol for term in self.terms], autojunk=False)
        #: The runs of each sentence, in order.
        self.runs: dict[int, list[Run]] = {}
        for number in dict.fromkeys([*self.evidence, *self.closest[:4]]):
            matcher.set_seq1([term.symbol for term in self.sentence(number)])
            blocks = matcher.get_matching_blocks()[:-1]
            self.runs[number] = [Run(number, start, at, size) for at, start, size in blocks]
        self._sizes = {number: sum(run.size for run in own) for number, own in self.runs.items()}
        self._sources = [run for own in self.runs.values() for run in own if self._has_context(run)]
        self._sources.sort(key=self._likelihood, reverse=True)

    def names_with(self, passage: Passage) -> set[str]:
        """Returns the keys of the names in the article and in a sentence of the summary."""
        return self.article.names | self.article.names_in(passage.text)

    def sentence(self, number: int) -> list[Term]:
        """Returns the terms of one of the article's sentences."""
        if number not in self._sentences:
            self._sentences[number] = terms_of(self.article.sentences[number], self._names)
        return self._sentences[number]

    def copied(self, number: int) -> float:
        """Returns the share of the claim's terms that are aligned with one sentence."""
        return self._sizes[number] / max(1, len(self.terms))

    def strength(self, run: Run) -> float:
        """Returns the confidence in a change, which grows with the copied context around it."""
        copied = self.copied(run.sentence)
        context = 1 if copied >= 0.95 else run.size / min(_FULL_CONTEXT, len(self.terms))
        return min(1.0, context) * copied

    def sources(self, position: int) -> list[Run]:
        """Returns the runs from which the claim may have its term at `position`, likeliest first.

        A chance match, such as "in <name>", is left out, and so is a run far behind the first.
        """
        runs = [run for run in self._sources if run.start <= position < run.end]
        return [run for run in runs if self._likelihood(run) >= 0.75 * self._likelihood(runs[0])]

    def _likelihood(self, run: Run) -> float:
        return run.size / len(self.terms) + self.copied(run.sentence)

    def _has_context(self, run: Run) -> bool:
        terms = self.terms[run.start : run.end]
        has_word = any(term.is_content and term.symbol not in (NAME, NUMBER) for term in terms)
        return (run.size >= 3 and has_word) or self.copied(run.sentence) >= 0.9

    def counterpart(self, position: int, run: Run) -> Term:
        """Returns the article's term that `run` aligns with the claim's term at `position`."""
        return self.sentence(run.sentence)[run.at + position - run.start]

    def same(self, ours: Term, theirs: Term) -> bool:
        """Returns whether two names may refer to one entity, or two numbers to one amount."""
        if ours.quantities and theirs.quantities:
            return all(each.follows_from_any(theirs.quantities) for each in ours.quantities)
        a, b = (term.keys_without_titles or set(term.keys) for term in (ours, theirs))
        if a <= b or (b <= a and ours.symbol == NAME):
            return True
        if len(a) == len(b) > 1 and all(map(_is_short_for, ours.keys, theirs.keys)):
            return True
        initials = {"".join(key[0] for key in term.keys) for term in (ours, theirs)}
        # A first name and a surname belong together if the article once writes them together.
        return ours.symbol == NAME and (
            bool(initials & (a | b))
            or any(a | b <= name for name in self.article.full_names)
            or normalized(theirs.words[-1]) in related_terms(ours.words[-1])
        )


def _is_short_for(a: str, b: str) -> bool:
    return a.startswith(b) or b.startswith(a)
