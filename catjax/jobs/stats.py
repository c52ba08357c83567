"""Describes a corpus by its summaries' lengths and by how much they copy."""

import logging
from typing import Any

from catjax.data.sources.reader import Source, name_of_source
from catjax.errors import CatjaxError
from catjax.evaluation.analyses.fragments import BINS, Fragments
from catjax.evaluation.inputs import checked_summary
from catjax.evaluation.words import words_of
from catjax.jobs.shared import Reading, job, pop_options
from catjax.text.sentences import split_sentences

log = logging.getLogger(__name__)


@job
def stats(source: Source, **reading: Any) -> dict[str, float]:
    """Describes a source of pairs: their number, mean lengths, and how much the summaries copy.

    The keys are `pairs`, `sentences`, `words`, `coverage`, `density` and `compression`, and the
    percentages of `abstractive`, `mixed` and `extractive` pairs.
    """
    records = pop_options(Reading, reading).reader("summary", "article").read(source)
    name = name_of_source(source, "records")

    sums, pairs, empty = dict.fromkeys(["sentences", "words", *Fragments._fields, *BINS], 0.0), 0, 0
    for record in records:
        summary = checked_summary(record.summary, record.where)
        if not (words := len(words_of(summary))) or not record.article:
            empty += 1
            continue
        fragments, pairs = Fragments.of(record.article, summary), pairs + 1
        own = {"sentences": len(split_sentences(summary)), "words": words, fragments.bin: 100}
        for key, value in (own | fragments._asdict()).items():
            sums[key] += value
    if not pairs:
        raise CatjaxError(f"{name} has no pairs")
    if empty:
        log.warning("%s: left out %d pairs with an empty article or summary", name, empty)
    return {"pairs": pairs} | {key: total / pairs for key, total in sums.items()}
