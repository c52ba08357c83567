"""Selects an article's sentences so that they can be read without those that are left out."""

import bisect
import dataclasses
import functools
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
_MIN_WORDS = 6
_LOOK_BACK = 20  # A reference reaches back over this many selected sentences.
_MAX_ANTECEDENTS = 2  # A sentence is skipped if it ends a longer chain of references.
_SUBJECT = re.compile(r"^The ((?:[a-z\d][a-z\d-]* ){1,2})")
_LIST_ITEM = re.compile(r"[•*]|\d{1,2}(?:[.):]| [-–—]) ")


@dataclasses.dataclass(frozen=True)
class CoherentRanking(Ranking):
    """The scores of one article's body text."""

    document: Document

    def selection_order(self, allowed: Callable[[str], bool], at_least: int) -> Iterable[int]:
        """Yields statements, each after the sentences that it refers to.

        Other sentences follow to make up `at_least`, or if the text has few statements, as a list.
        """
        texts, score_N = self.article.sentences, self.score_N.copy()
        score_N[0] *= 1 if self.article.continues_N[0] else _OPENING_FACTOR
        chosen: list[int] = []  # In reading order.

        def first_needed(number: int) -> int | None:
            if self._is_remark(number):
                return None
            for _ in range(1 + _MAX_ANTECEDENTS):
                end = bisect.bisect(chosen, number)
                earlier = chosen[max(0, end - _LOOK_BACK) : end]
                if number in earlier or not (allowed(texts[number]) and self._is_statement(number)):
                    break
                if (antecedent := self._antecedent(number, earlier)) is None:
                    return number
                number = antecedent
            return None

        for number in self._greedy(score_N, allowed, first_needed):
            bisect.insort(chosen, number)
            yield number
        usable = [n for n in range(len(texts)) if not self._is_remark(n) and self._is_statement(n)]
        is_prose = chosen and 2 * self.article.sizes_N[usable].sum() > self.article.sizes_N.sum()
        taken = set(chosen)
        others = (number for number in self.order(allowed) if number not in taken)
        yield from itertools.islice(others, max(0, at_least - len(chosen)) if is_prose else None)

    def _is_remark(self, number: int) -> bool:
        """Returns whether a sentence is too short to be selected for its own sake."""
        return number > 0 and len(self.article.sentences[number].split()) < _MIN_WORDS

    def _is_statement(self, number: int) -> bool:
        """Returns whether a sentence is no fragment, question, caption or list item."""
        text = self.article.sentences[number]
        if not number:  # A label before the opening is a dateline, as in "Berlin: ".
            text = text.partition(": ")[2] or text
        if _LIST_ITEM.match(text) or prose.is_headline(text) or clauses.is_dependent(text):
            return False
        is_fragment = prose.is_fragment(self.article.sentences[number])
        return not is_fragment and grammar.may_have_verb(grammar.split(text))

    def _antecedent(self, number: int, earlier: Sequence[int]) -> int | None:
        """Returns a sentence that this one refers to, unless it is among the `earlier` ones.

        For a surname or a subject such as "The plan", that is the first sentence to mention it.
        """
        if not number or number - 1 in earlier:
            return None
        article, names = self.article, self.document.names
        if self._needs_previous(number, [article.sentences[each] for each in earlier]):
            return number - 1
        text = article.sentences[number]
        alone = (name.words[0] for name in names.find(text) if not name.words[1:])
        known = {article.stems[stem] for each in earlier for stem in article.stems_of(each)}
        for own in map(stems, [*_SUBJECT.findall(text), *filter(names.full_name, alone)]):
            if known.isdisjoint(own):
                return min(self._first_mentions.get(own[0], number), number - 1)
        return None

    def _needs_previous(self, number: int, earlier: Sequence[str]) -> bool:
        own = prose.outside_quotations(self.article.sentences[number])
        if self.article.continues_N[number] or own.split()[0].lower() in grammar.COORDINATORS:
            return True
        return anaphora.has_unknown_person(own, self.document) or anaphora.points_back(own, earlier)

    @functools.cached_property
    def _first_mentions(self) -> dict[str, int]:
        article = self.article
        return dict(zip(article.stems, article.sentence_L[article.first_W].tolist(), strict=True))
