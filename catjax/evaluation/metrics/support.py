"""The share of a system's sentences and summaries that are supported, or that are copied."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from catjax.checking.checker import OVERLAP, Checked, Checker, open_checker
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions
from catjax.io import progress
from catjax.text.story import Story

#: An article, or the articles of a story.
Source = str | tuple[str, ...]


class Support:
    """A checker's verdicts as a `Metric`. They are cached, since the report shows them too."""

    needs_articles, needs_references = True, False
    #: The keys of the share of sentences, and of whole summaries, that pass.
    keys = "supported_sentences", "supported_summaries"

    def __init__(self, options: MetricOptions) -> None:
        self._checker = open_checker(options.checker, options.threshold)
        self._cache: dict[tuple[Source, str], Checked] = {}
        name, threshold = self._checker.name, self._checker.calibration.threshold
        #: The checker's name and threshold, on which the scores depend.
        self.settings: dict[str, Any] = {"name": name, "threshold": threshold}
        #: Without a model, a checker fails true paraphrases, and so measures only copying.
        self.reads_paraphrases = self._checker.scorer is not None
        passed = "Supported" if self.reads_paraphrases else "Copied"
        self.title = f"Support (checker: {name})" if self.reads_paraphrases else "Copying"
        headings = f"{passed} sentences", f"{passed} summaries"
        self.columns: Mapping[str, str] = dict(zip(self.keys, headings, strict=True))

    def check(self, articles: Sequence[Source], *systems: Sequence[str]) -> list[list[Checked]]:
        """Returns the verdicts for each system's summaries, by system and then by article.

        Checking several systems in one call is faster, since each article is indexed once.
        """
        new = [
            [(article, text) for text in dict.fromkeys(own) if (article, text) not in self._cache]
            for article, *own in zip(articles, *systems, strict=True)
        ]
        if pairs := list(itertools.chain(*new)):
            if self._checker.scorer:
                found = progress.bar(_check(self._checker, pairs), "checking", total=len(pairs))
            else:
                check_all = functools.partial(_check_all, self._checker)
                found = itertools.chain(*map_rows(check_all, new))
            self._cache.update(zip(pairs, found, strict=True))
        return [[self._cache[pair] for pair in zip(articles, s, strict=True)] for s in systems]

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        """Returns the scores in `columns`, and under "support" each summary's lowest support."""
        (checked,) = self.check(corpus.sources, system.summaries)
        scores = dict(zip(self.keys, shares(checked).values(), strict=True))
        return scores | {"support": np.array([each.support for each in checked])}

    def note(self, corpus: Corpus) -> str:
        if self.reads_paraphrases:
            what = (
                "that its article supports, and the percentage of summaries with all sentences "
                "supported. A checker makes mistakes, and favours copied sentences."
            )
        else:
            what = (
                "that follow the article's wording, with no error that a rule finds, and the "
                "percentage of summaries with only such sentences. A true paraphrase fails too, so "
                "this does not measure faithfulness: --metrics support does."
            )
        checker = "Checker: {name}, threshold {threshold:g}.".format(**self.settings)
        return f"{checker} The mean percentage of a summary's sentences {what}"


class Copying(Support):
    """The verdicts of `overlap`, which needs no model."""

    keys = "copied_sentences", "copied_summaries"

    def __init__(self, options: MetricOptions) -> None:
        super().__init__(dataclasses.replace(options, checker=OVERLAP))


def shares(checked: Sequence[Checked]) -> dict[str, np.ndarray]:
    """Returns each summary's scores, from 0 to 100, by `Support.keys`."""
    verdicts = ([sentence.supported for sentence in each.sentences] for each in checked)
    sentences = np.array([100 * sum(own) / max(len(own), 1) for own in verdicts])
    summaries = np.array([100.0 * each.supported for each in checked])
    return dict(zip(Support.keys, (sentences, summaries), strict=True))


def _check(checker: Checker, pairs: Sequence[tuple[Source, str]]) -> Iterator[Checked]:
    story = functools.lru_cache(1)(Story)
    return checker.check((x if isinstance(x, str) else story(x), text) for x, text in pairs)


def _check_all(checker: Checker, pairs: Sequence[tuple[Source, str]]) -> list[Checked]:
    return list(_check(checker, pairs))
