"""The share of a system's sentences and summaries that their articles support."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from catjax.checking.checker import Checked, Checker, open_checker
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions
from catjax.io import progress


class Support:
    """A checker's verdicts as a `Metric`. They are cached, since the report shows them too."""

    title, needs_articles, needs_references = "Support", True, False
    columns: Mapping[str, str] = {
        "supported_sentences": "Supported sentences",
        "supported_summaries": "Supported summaries",
    }

    def __init__(self, options: MetricOptions) -> None:
        self._checker = open_checker(options.checker, options.threshold)
        self._cache: dict[tuple[str, str], Checked] = {}
        fitted = self._checker.calibration
        #: The checker's name and threshold, on which the scores depend.
        self.settings: dict[str, Any] = {"name": fitted.checker, "threshold": fitted.threshold}

    def check(self, articles: Sequence[str], *systems: Sequence[str]) -> list[list[Checked]]:
        """Returns the verdicts for each system's summaries, by system and then by article.

        Checking several systems in one call is faster, since each article is indexed once.
        """
        new = [
            [(article, text) for text in dict.fromkeys(own) if (article, text) not in self._cache]
            for article, *own in zip(articles, *systems, strict=True)
        ]
        if pairs := list(itertools.chain(*new)):
            if self._checker.scorer:
                found = progress.bar(self._checker.check(pairs), "checking", total=len(pairs))
            else:
                check_all = functools.partial(_check_all, self._checker)
                found = itertools.chain(*map_rows(check_all, new))
            self._cache.update(zip(pairs, found, strict=True))
        return [[self._cache[pair] for pair in zip(articles, s, strict=True)] for s in systems]

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        """Returns the scores in `columns`, and under "support" each summary's lowest support."""
        (checked,) = self.check(corpus.articles, system.summaries)
        return shares(checked) | {"support": np.array([each.support for each in checked])}

    def note(self, corpus: Corpus) -> str:
        return (
            "Checker: {name}, threshold {threshold:g}. The mean percentage of a summary's "
            "sentences that its article supports, and the percentage of summaries with all "
            "sentences supported. A checker makes mistakes, and favours copied sentences."
        ).format(**self.settings)


def shares(checked: Sequence[Checked]) -> dict[str, np.ndarray]:
    """Returns each summary's scores, from 0 to 100, by the keys of `Support.columns`."""
    verdicts = ([sentence.supported for sentence in each.sentences] for each in checked)
    return {
        "supported_sentences": np.array([100 * sum(own) / max(len(own), 1) for own in verdicts]),
        "supported_summaries": np.array([100.0 * each.supported for each in checked]),
    }


def _check_all(checker: Checker, pairs: Sequence[tuple[str, str]]) -> list[Checked]:
    return list(checker.check(pairs))
