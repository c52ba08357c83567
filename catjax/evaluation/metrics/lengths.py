"""How often a system's summaries meet the requested lengths."""

from collections.abc import Mapping

import numpy as np

from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions


class LengthsMet:
    """Scores a summary 100 or 0 for each length that its record requests."""

    title, needs_articles, needs_references = "Lengths met", False, False
    columns: Mapping[str, str] = {
        "sentences_met": "Sentence count met",
        "sentence_words_met": "Sentence length met",
        "max_words_met": "Word limit met",
        "lengths_met": "All met",
    }

    def __init__(self, options: MetricOptions) -> None:
        pass

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        scores = {key: np.full(len(corpus.records), np.nan) for key in self.columns}
        for i, (record, summary) in enumerate(zip(corpus.records, system.summaries, strict=True)):
            unmet = record.options.lengths.unmet(summary)
            for name, limit in vars(record.options.lengths).items():
                if limit:
                    scores[f"{name}_met"][i] = 100 * (bool(summary) and name not in unmet)
                    scores["lengths_met"][i] = 100 * (not unmet)
        return scores

    def note(self, corpus: Corpus) -> str:
        count = sum(bool(record.options.lengths) for record in corpus.records)
        return (
            f"Percentages of the summaries for which that length was requested. {count:,} of "
            f"{len(corpus.records):,} have a requirement. 'All met' also needs complete sentences."
        )
