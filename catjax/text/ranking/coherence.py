"""Selects an article's sentences so that they can be read without those that are left out."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from catjax.text import anaphora
from catjax.text.document import Document
from catjax.text.ranking.features import stems
from catjax.text.ranking.order import Ranking
from catjax.text.sentences import clauses, grammar, prose

# The factor on the score of the opening, which introduces what later sentences refer to.
_OPENING_FACTOR = 1.3
_MIN_WORDS = 6  # Of a statement.
_MAX_ANTECEDENTS = 2  # A sentence is skipped if it ends a longer chain of references.
_SUBJECT = re.compile(r"^The ((?:[a-z\d][a-z\d-]* ){1,2})")
_LIST_ITEM = re.compile(r"[•*]|\d{1,2}(?:[.):]| [-–—]) ")


@dataclasses.dataclass(frozen=True)
class CoherentRanking(Ranking):
    """The scores of one article's body text."""

    document: Document

    def selection_order(self, allowed: Callable[[str], bool], at_least: int) -> Iterable[int]:
        """Yields statements, each after the sentences that it refers to.

        Other sentences follow if there are fewer than `at_least`, or if the text has no statement.
        """
        texts, score_N, chosen = self.article.sentences, self.score_N.copy(), set[int]()
        score_N[0] *= 1 if self.article.continues_N[0] else _OPENING_FACTOR

        def first_needed(number: int) -> int | None:
            for _ in range(1 + _MAX_ANTECEDENTS):
                if number in chosen or not (allowed(text := texts[number]) and _is_statement(text)):
                    break
                if (antecedent := self._antecedent(number, chosen)) is None:
                    return number
                number = antecedent
            return None

        for number in self._greedy(score_N, allowed, first_needed):
            chosen.add(number)
            yield number
        others = (number for number in self.order(allowed) if number not in chosen)
        yield from itertools.islice(others, max(0, at_least - len(chosen)) if chosen else None)

    def _antecedent(self, number: int, chosen: set[int]) -> int | None:
        """Returns an earlier sentence that this one refers to, and that is not chosen yet.

        For a surname or a subject such as "The plan", that is the first sentence to mention it.
        """
        if not number or number - 1 in chosen:
            return None
        article, names = self.article, self.document.names
        text, earlier = article.sentences[number], [each for each in chosen if each < number]
        if self._needs_previous(number, [article.sentences[each] for each in earlier]):
            return number - 1
        alone = (name.words[0] for name in names.find(text) if not name.words[1:])
        known = {article.stems[stem] for each in earlier for stem in article.stems_of(each)}
        for own in map(stems, [*_SUBJECT.findall(text), *filter(names.full_name, alone)]):
            if known.isdisjoint(own):
                mentions = (n for n in range(number) if own[0] in stems(article.sentences[n]))
                return next(mentions, number - 1)
        return None

    def _needs_previous(self, number: int, earlier: Sequence[str]) -> bool:
        own = prose.outside_quotations(self.article.sentences[number])
        if self.article.continues_N[number] or own.split()[0].lower() in grammar.COORDINATORS:
            return True
        return anaphora.has_unknown_person(own, self.document) or anaphora.points_back(own, earlier)


def _is_statement(sentence: str) -> bool:
    """Returns whether a sentence is no fragment, question, caption, list item or passing remark."""
    if len(sentence.split()) < _MIN_WORDS or _LIST_ITEM.match(sentence):
        return False
    if prose.is_fragment(sentence) or prose.is_headline(sentence) or clauses.is_dependent(sentence):
        return False
    return grammar.may_have_verb(grammar.split(sentence))
