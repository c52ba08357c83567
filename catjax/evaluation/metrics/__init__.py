"""The metrics that score summaries. A new metric implements `Metric` and is listed here."""

import dataclasses
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from catjax.config.registry import Registry
from catjax.evaluation.inputs import Corpus, System
from catjax.io import paths


@dataclasses.dataclass(frozen=True, kw_only=True)
class MetricOptions:
    """The options of `evaluate` that a metric may read."""

    #: "cnndm" or "newsroom", to score as papers on that data set do.
    preset: str = "cnndm"
    #: Whether ROUGE stems words, and splits one-line summaries. None leaves it to the preset.
    stem: bool | None = None
    split: bool | None = None
    #: The checker that judges support, and its threshold, as for `check`.
    checker: paths.PathLike | None = None
    threshold: float | None = None
    #: A RoBERTa, BART or T5 for BERTScore in place of roberta-large, and the layer that it reads.
    bertscore_model: paths.PathLike | None = None
    bertscore_layer: int | None = None


class Metric(Protocol):
    """Gives each summary one or more scores.

    The evaluation makes a table of their means, and adds intervals, paired tests and JSON keys.
    """

    #: The start of the table's title.
    title: str
    #: The heading of each score's column, by the score's key.
    columns: Mapping[str, str]
    #: Whether `measure` reads `corpus.articles`.
    needs_articles: bool
    #: Whether it reads `corpus.references`. True is assumed if the attribute is missing.
    needs_references: bool

    def __init__(self, options: MetricOptions) -> None: ...

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        """Returns, for each key in `columns`, one number for each article.

        NaN excludes an article from that score, and must be at the same indices for all systems.
        """

    def note(self, corpus: Corpus) -> str:
        """Returns the note that is printed below the table."""


#: The metrics, by their names in `--metrics`. ROUGE is measured wherever there are references.
METRICS = Registry[Metric](
    "metric",
    {
        "rouge": "catjax.evaluation.metrics.rouge:Rouge",
        "support": "catjax.evaluation.metrics.support:Support",
        "copying": "catjax.evaluation.metrics.support:Copying",
        "bertscore": "catjax.evaluation.metrics.bertscore:BertScore",
        "lengths": "catjax.evaluation.metrics.lengths:LengthsMet",
    },
)
