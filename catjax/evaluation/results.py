"""Runs an evaluation, and holds every system's scores, comparisons and analyses."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from catjax.evaluation import seeds, uncertainty
from catjax.evaluation.analyses.fragments import BINS, Fragments
from catjax.evaluation.analyses.oracle import oracle
from catjax.evaluation.analyses.traits import Analysis, Traits, traits_of, with_keywords
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import Metric
from catjax.evaluation.metrics.rouge import KINDS, Rouge
from catjax.evaluation.metrics.support import Support
from catjax.evaluation.uncertainty import Estimate
from catjax.evaluation.words import whitespace_words


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """One system's summaries with their scores."""

    system: System
    #: For each score's key, its value on each article. It is empty for the references themselves.
    scores: Mapping[str, np.ndarray]
    #: The traits of each summary, if the analyses were requested.
    traits: Sequence[Traits] = ()

    @property
    def name(self) -> str:
        return self.system.name

    @functools.cached_property
    def words(self) -> float:
        """The mean number of words in a summary, counted between whitespace."""
        return float(np.mean([len(whitespace_words(text)) for text in self.system.summaries]))

    @functools.cached_property
    def analysis(self) -> Analysis:
        """The means of the summaries' traits."""
        return Analysis.of(self.traits)

    def by_article(self, keys: Iterable[str] = KINDS) -> np.ndarray:
        """Returns a row for each article, with a column for each key."""
        return np.stack([self.scores[key] for key in keys], axis=-1)

    def mean(self, measure: str) -> dict[str, float]:
        """Returns the mean "precision" or "recall" of each kind of ROUGE."""
        return {kind: float(self.scores[f"{kind}.{measure}"].mean()) for kind in KINDS}


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Every system's scores, and how they differ from those of the baseline."""

    corpus: Corpus
    #: The metrics by name. ROUGE is the first if there are references.
    metrics: Mapping[str, Metric]
    systems: list[Result]
    baseline: Result
    #: The references themselves and the extractive oracle, in an analysis that has references.
    reference: Result | None = None
    oracle: Result | None = None
    #: The article indices in each non-empty Newsroom density bin.
    bins: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)

    @classmethod
    def run(
        cls,
        corpus: Corpus,
        systems: Sequence[System],
        metrics: Mapping[str, Metric],
        baseline: int,
        analyze: bool,
    ) -> "Evaluation":
        """Scores the systems, and compares each with the one at index `baseline`.

        `analyze` adds every summary's traits, and results for any references and their oracle.
        """

        def scores(system: System) -> dict[str, np.ndarray]:
            each = (metric.measure(corpus, system) for metric in metrics.values())
            return {key: np.asarray(x, float) for found in each for key, x in found.items()}

        all_systems, rouge = [corpus.as_system(), *systems], metrics.get("rouge")
        if isinstance(rouge, Rouge):
            rouge.scorer = rouge.scorer.for_texts(corpus.references, (s.summaries for s in systems))
        if analyze and isinstance(rouge, Rouge):
            choose = functools.partial(oracle, rouge.scorer)
            best = map_rows(choose, corpus.articles, corpus.references)
            all_systems.insert(1, System("oracle", best, [None] * len(best)))
        traits: Sequence[Sequence[Traits]] = [()] * len(all_systems)
        if analyze:
            all_systems = with_keywords(corpus.articles, all_systems)
            traits = traits_of(corpus.articles, all_systems)
        for support in (each for each in metrics.values() if isinstance(each, Support)):
            support.check(corpus.sources, *(system.summaries for system in all_systems[1:]))
        results = [
            Result(system, scores(system) if i else {}, own)
            for i, (system, own) in enumerate(zip(all_systems, traits, strict=True))
        ]
        others, results = results[: -len(systems)], results[-len(systems) :]
        reference, best_result = others if analyze and rouge else (None, None)
        return cls(corpus, metrics, results, results[baseline], reference, best_result)

    @property
    def support(self) -> Support | None:
        """The metric that stores each sentence's verdict, if it was measured."""
        found = self.metrics.get("support") or self.metrics.get("copying")
        return found if isinstance(found, Support) else None

    def by_density(self) -> "Evaluation":
        """Returns this evaluation with the articles sorted into Newsroom's bins of density."""
        pairs = self.corpus.articles, self.corpus.as_system().summaries
        each = np.array([found.bin for found in map_rows(Fragments.of, *pairs)])
        bins = {name: np.flatnonzero(each == name) for name in BINS if name in each}
        return dataclasses.replace(self, bins=bins)

    def binned(self, result: Result) -> dict[str, list[Estimate]]:
        """Returns, for each density bin, a system's mean F1 by each kind of ROUGE."""
        return {b: uncertainty.means(result.by_article()[rows]) for b, rows in self.bins.items()}

    @functools.cached_property
    def columns(self) -> dict[str, str]:
        """The heading of each score that applies to any article, by its key."""
        return {
            key: text
            for metric in self.metrics.values()
            for key, text in metric.columns.items()
            if not np.isnan(self.baseline.scores[key]).all()
        }

    @property
    def scored(self) -> list[Result]:
        """The results that have scores: the systems, and then the oracle if there is one."""
        return [*self.systems, self.oracle] if self.oracle else self.systems

    @property
    def analyzed(self) -> list[Result]:
        """The results that have traits: the references and `scored`, if the analyses were run."""
        return [result for result in (self.reference, *self.scored) if result and result.traits]

    @functools.cached_property
    def estimates(self) -> dict[Result, dict[str, Estimate]]:
        """Each system's mean scores with their intervals, by key."""
        keys = self.columns
        return {
            r: dict(zip(keys, uncertainty.means(r.by_article(keys)), strict=True))
            for r in self.scored
        }

    @functools.cached_property
    def differences(self) -> dict[str, dict[str, tuple[Estimate, float]]]:
        """Each other system's gain over the baseline and its p-value, by key."""
        found = {}
        for result in (result for result in self.systems if result is not self.baseline):
            gains = result.by_article(self.columns) - self.baseline.by_article(self.columns)
            each = zip(uncertainty.means(gains), uncertainty.p_values(gains), strict=True)
            found[result.name] = dict(zip(self.columns, each, strict=True))
        return found

    @functools.cached_property
    def seed_groups(self) -> list[seeds.Group]:
        """The mean and spread of each system that has runs with several seeds."""
        each = ((result.name, self.estimates[result]) for result in self.systems)
        return seeds.groups({name: {k: e.value for k, e in own.items()} for name, own in each})

    def to_json(self) -> dict[str, Any]:
        """Returns what `evaluate --json` prints."""
        found: dict[str, Any] = {"systems": list(map(self._json, self.systems))}
        if self.seed_groups:
            found["seeds"] = [group._asdict() for group in self.seed_groups]
        if self.reference and self.oracle:
            analysis = dataclasses.asdict(self.reference.analysis)
            found["reference"] = {"words": self.reference.words, "analysis": analysis}
            found["oracle"] = self._json(self.oracle)
        return found

    def _json(self, result: Result) -> dict[str, Any]:
        found: dict[str, Any] = {
            "name": result.name,
            "count": len(result.system.summaries),
            **{key: estimate.value for key, estimate in self.estimates[result].items()},
            "intervals": {key: e.interval for key, e in self.estimates[result].items()},
            "words": result.words,
            "mode": result.system.mode,
            "replaced": result.system.replaced,
        }
        if isinstance(rouge := self.metrics.get("rouge"), Rouge):
            found |= {measure: result.mean(measure) for measure in ("precision", "recall")}
            found["signature"] = rouge.scorer.signature(self.corpus.references)
        if self.support:
            found["checker"] = self.support.settings
        if result.traits:
            found["analysis"] = dataclasses.asdict(result.analysis)
        for name, f1 in self.binned(result).items():
            means = {kind: estimate.value for kind, estimate in zip(KINDS, f1, strict=True)}
            found.setdefault("by_density", {})[name] = {"count": len(self.bins[name]), **means}
        if result is not self.oracle and (gains := self.differences.get(result.name)):
            found["versus"] = {"baseline": self.baseline.name}
            for key, (gain, p) in gains.items():
                found["versus"][key] = {"gain": gain.value, "interval": gain.interval, "p": p}
        return found
