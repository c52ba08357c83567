"""The metrics that score summaries. A new one implements `Metric` and is listed here."""

import dataclasses
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from catjax.config.registry import Registry
from catjax.evaluation.inputs import Corpus, System


@dataclasses.dataclass(frozen=True, kw_only=True)
class MetricOptions:
    """The options of `evaluate` that a metric may read."""

    #: "cnndm" or "newsroom", to score as papers on that data set do.
    preset: str = "cnndm"
    #: Whether ROUGE stems words, and splits one-line summaries. None leaves it to the preset.
    stem: bool | None = None
    split: bool | None = None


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

    def __init__(self, options: MetricOptions) -> None: ...

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        """Returns, for each key in `columns`, one number for each article."""

    def note(self, corpus: Corpus) -> str:
        """Returns what a reader of the table should know about the scores."""


#: The metrics, by their names in `--metrics`. ROUGE is always measured.
METRICS = Registry[Metric](
    "metric",
    {
        "rouge": "catjax.evaluation.metrics.rouge:Rouge",
    },
)
