"""Checks summaries against their articles, and picks the best supported of a beam's."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from catjax.checking.checker import Checked, Checker, Sentence
from catjax.data.records import Record
from catjax.decoding.summarizer import Summary
from catjax.text.sentences import split_sentences


@dataclasses.dataclass(frozen=True)
class CheckedSummary(Summary):
    """A summary with the checker's verdict on each of its sentences."""

    #: The support of the weakest sentence, from 0 to 1.
    support: float = 0.0
    sentences: tuple[Sentence, ...] = ()


class Verdicts:
    """A checker that judges each sentence only once, since a beam's summaries share most."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._known: dict[tuple[str, str], tuple[Sentence, ...]] = {}

    def of(self, texts: Sequence[tuple[Record, str]]) -> list[Checked]:
        """Returns the verdicts on each text about a record's article."""
        keys = [
            [(record.article_as_given, s) for s in split_sentences(text)] for record, text in texts
        ]
        new = list(dict.fromkeys(key for own in keys for key in own if key not in self._known))
        self._known.update(zip(new, (c.sentences for c in self._checker.check(new)), strict=True))
        found = [tuple(s for key in own for s in self._known[key]) for own in keys]
        return [Checked(min((s.support for s in own), default=0.0), own) for own in found]

    def choose(
        self, pairs: Sequence[tuple[Record, Summary]], counts: Sequence[int]
    ) -> list[Summary]:
        """Puts each article's best supported summary first, and keeps `counts` of them in all.

        The runners-up are checked only if the best is not supported. One that meets less of the
        order is never preferred.
        """
        firsts = self.of([(record, summary.summary) for record, summary in pairs])
        rivals = [
            [best]
            + [o for o in best.alternatives if not first.supported and _faults(o) <= _faults(best)]
            for (_, best), first in zip(pairs, firsts, strict=True)
        ]
        checked = iter(
            self.of(
                [(r, s.summary) for (r, _), own in zip(pairs, rivals, strict=True) for s in own]
            )
        )
        chosen = []
        for (_, best), own, count in zip(pairs, rivals, counts, strict=True):
            supports = [next(checked).support for _ in own]
            winner = own[supports.index(max(supports))]
            others = [s for s in (best, *best.alternatives) if s is not winner][: count - 1]
            others = [dataclasses.replace(other, alternatives=()) for other in others]
            chosen.append(dataclasses.replace(winner, alternatives=tuple(others)))
        return chosen

    def attach(self, pairs: Sequence[tuple[Record, Summary]]) -> list[Summary]:
        """Returns the summaries, and their runners-up, as `CheckedSummary`."""
        texts = [(r, s.summary) for r, best in pairs for s in (*best.alternatives, best)]
        checked = iter(self.of(texts))

        def with_verdict(summary: Summary) -> Summary:
            others = tuple(map(with_verdict, summary.alternatives))
            fields: dict[str, Any] = vars(summary) | {"alternatives": others} | vars(next(checked))
            return CheckedSummary(**fields)

        return [with_verdict(summary) for _, summary in pairs]


def _faults(summary: Summary) -> set[str]:
    return {*summary.unmet, *summary.keywords_missing, *["truncated"] * summary.truncated}
