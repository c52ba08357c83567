"""Counts a study's preferences, disagreements and contradictions (CaT paper, section 5.2.1)."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from catjax.evaluation.judging.study import Vote
from catjax.evaluation.report.table import Column, Table
from catjax.evaluation.uncertainty import Estimate, shares

#: The indices of two systems, the lower one first.
Pair = tuple[int, int]
_FIRST, _SECOND, _NEITHER = range(3)


@dataclasses.dataclass(frozen=True)
class Preference:
    """How the votes on two systems divide, in percent. It is a row of the paper's Table 3."""

    first: str
    second: str
    votes: int
    prefer_first: Estimate
    prefer_second: Estimate
    no_preference: Estimate


@dataclasses.dataclass(frozen=True)
class Consistency:
    """How often one judge's preferences fail to be transitive."""

    judge: str
    votes: int
    #: The number of triples of one article's summaries in which X was preferred to Y, and Y to Z.
    chains: int
    #: The number of those triples in which X was not preferred to Z.
    violations: int


@dataclasses.dataclass(frozen=True)
class Tally:
    """The results of a study so far: preferences, disagreement and each judge's consistency."""

    preferences: list[Preference]
    #: The number of pairs of summaries that have both their votes.
    judged_twice: int
    #: The percentage of those pairs that got two different answers.
    disagreement: Estimate | None
    judges: list[Consistency]

    @classmethod
    def of(cls, systems: Sequence[str], votes: Sequence[Vote]) -> "Tally":
        """Counts the votes, whose `a` and `b` are indices into `systems`."""
        answers = collections.defaultdict(list)
        for vote in votes:
            answers[vote.article, _pair(vote)].append(_outcome(vote))
        by_pair: dict[Pair, list[np.ndarray]] = collections.defaultdict(list)
        by_article: dict[int, list[int]] = collections.defaultdict(lambda: [0, 0])
        for (article, pair), outcomes in sorted(answers.items()):
            by_pair[pair].append(np.bincount(outcomes, minlength=3))
            if len(outcomes) == 2:
                by_article[article][outcomes[0] == outcomes[1]] += 1
        twice = np.array(list(by_article.values()))
        return cls(
            [
                Preference(systems[a], systems[b], int(np.sum(counts)), *shares(np.array(counts)))
                for (a, b), counts in sorted(by_pair.items())
            ],
            int(twice.sum()),
            shares(twice)[0] if by_article else None,
            [
                _consistency(judge, list(own))
                for judge, own in itertools.groupby(sorted(votes), lambda vote: vote.judge)
            ],
        )

    def to_json(self) -> dict[str, Any]:
        """Returns what `judge --json` prints."""

        def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: x._asdict() if isinstance(x, Estimate) else x for key, x in pairs}

        return dataclasses.asdict(self, dict_factory=fields)

    def tables(self) -> list[Table]:
        """Returns the tables of preferences, disagreement and transitivity."""
        count = functools.partial(Column, format="d")
        share = functools.partial(Column, format=".0f", ends=True)
        answers = "For A", "For B", "Neither"
        return [
            Table(
                "preferences",
                "Preferences in %, with 95% intervals",
                [Column("A"), Column("B"), count("Votes"), *map(share, answers)],
                list(map(dataclasses.astuple, self.preferences)),
            ),
            Table(
                "disagreement",
                "Pairs whose two judges gave different answers",
                [count("Pairs judged twice"), share("Disagreement, %")],
                [[self.judged_twice, self.disagreement]],
            ),
            Table(
                "transitivity",
                "Transitivity",
                [Column("Judge"), *map(count, ["Votes", "Chains", "Violations"])],
                list(map(dataclasses.astuple, self.judges)),
                "A chain puts X over Y and Y over Z. It is violated unless X is preferred to Z.",
            ),
        ]


def _pair(vote: Vote) -> Pair:
    return min(vote.a, vote.b), max(vote.a, vote.b)


def _outcome(vote: Vote) -> int:
    """Returns which system of the vote's `Pair` won, whichever of them was shown as A."""
    if vote.choice == "n":
        return _NEITHER
    return _FIRST if (vote.choice == "a") == (vote.a < vote.b) else _SECOND


def _consistency(judge: str, votes: list[Vote]) -> Consistency:
    """Counts the chains and violations in one judge's votes, which must be sorted by article.

    A triple of summaries counts only if the judge has voted on all three of its pairs.
    """
    chains = violations = 0
    for _, own in itertools.groupby(votes, lambda vote: vote.article):
        outcomes = {_pair(vote): _outcome(vote) for vote in own}
        wins = {pair for pair, outcome in outcomes.items() if outcome == _FIRST}
        wins |= {pair[::-1] for pair, outcome in outcomes.items() if outcome == _SECOND}
        for triple in itertools.combinations(sorted(set().union(*outcomes)), 3):
            if outcomes.keys() >= set(itertools.combinations(triple, 2)):
                orders = itertools.permutations(triple)
                closed = [(x, z) in wins for x, y, z in orders if {(x, y), (y, z)} <= wins]
                chains, violations = chains + bool(closed), violations + (not all(closed))
    return Consistency(judge, len(votes), chains, violations)
