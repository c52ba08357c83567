"""Lays out an evaluation as tables, following the CaT paper."""

import math

from catjax.evaluation.analyses.traits import SPAN_BINS
from catjax.evaluation.metrics.rouge import Rouge
from catjax.evaluation.report.table import Cell, Column, Table
from catjax.evaluation.results import Evaluation

SYSTEM = Column("System")
LABELS = tuple(Rouge.columns.values())
SPAN_COLUMNS = [SYSTEM, *(Column(name.capitalize(), ".1f") for name in SPAN_BINS)]
REPEATS = Column("Repeated 3-grams", ".2f")


def of(evaluation: Evaluation) -> list[Table]:
    """Returns a table for each metric, and then the other non-empty tables."""
    makers = _seeds, _modes, _differences, _precision_and_recall, _by_density, _traits, _spans
    means = [_means(evaluation, name) for name in evaluation.metrics]
    return means + [table for make in makers if (table := make(evaluation)).rows]


def by_summary(evaluation: Evaluation) -> Table:
    """Returns a table with a row for each system and article: the summary and its scores."""
    # Additional metrics come last, so that the other columns keep their positions.
    first = [key for key in evaluation.columns if key in Rouge.columns]
    keys = [*first, *(key for key in evaluation.columns if key not in first)]
    texts = ["summary", *["unsupported"] * bool(evaluation.analyzed)]
    names = ["id", "system", *first, *texts, *keys[len(first) :]]
    rows: list[list[Cell]] = []
    for result in evaluation.scored:
        each = evaluation.corpus.ids, result.by_article(keys).tolist(), result.system.summaries
        for i, (id_, numbers, text) in enumerate(zip(*each, strict=True)):
            scores = [None if math.isnan(number) else number for number in numbers]
            flags = ["; ".join(result.traits[i].unsupported)] if result.traits else []
            rows.append([id_, result.name, *scores[: len(first)], text, *flags])
            rows[-1] += scores[len(first) :]
    return Table("summaries", "Each summary", list(map(Column, names)), rows)


def _means(evaluation: Evaluation, name: str) -> Table:
    metric, corpus = evaluation.metrics[name], evaluation.corpus
    keys = [key for key in metric.columns if key in evaluation.columns]
    return Table(
        name,
        f"{metric.title} on {len(corpus.records):,} articles, with 95% intervals",
        [SYSTEM, *(Column(metric.columns[key], ".2f") for key in keys), Column("Words", ".1f")],
        [
            [result.name, *(estimates[key] for key in keys), result.words]
            for result, estimates in evaluation.estimates.items()
        ],
        metric.note(corpus),
    )


def _seeds(evaluation: Evaluation) -> Table:
    keys = evaluation.columns
    numbers = [Column(name, ".2f") for text in keys.values() for name in (text, f"SD {text}")]
    return Table(
        "seeds",
        "Mean over seeds, with the standard deviation (SD) between them",
        [SYSTEM, Column("Runs", ","), *numbers],
        [
            [name, len(runs), *(x[key] for key in keys for x in (mean, deviation))]
            for name, runs, mean, deviation in evaluation.seed_groups
        ],
    )


def _modes(evaluation: Evaluation) -> Table:
    systems = [result.system for result in evaluation.systems]
    rows = [[each.name, each.mode or "not recorded", each.replaced] for each in systems]
    return Table(
        "modes",
        "How the summaries were made",
        [SYSTEM, Column("Mode"), Column("Replaced, %", ".1f")],
        rows if any(each.mode for each in systems) else [],
        "Replaced is the share of a system's sentences that verification replaced or dropped.",
    )


def _differences(evaluation: Evaluation) -> Table:
    return Table(
        "differences",
        f"Gain over {evaluation.baseline.name}, with paired 95% intervals",
        [SYSTEM, Column("Score"), Column("Gain", "+.2f", ends=True), Column("p", ".4f")],
        [
            [name, evaluation.columns[key], *gain]
            for name, gains in evaluation.differences.items()
            for key, gain in gains.items()
        ],
    )


def _precision_and_recall(evaluation: Evaluation) -> Table:
    names = [f"{label.removeprefix('ROUGE-')} {measure}" for measure in "PR" for label in LABELS]
    return Table(
        "precision-recall",
        "ROUGE precision (P) and recall (R)",
        [SYSTEM, *(Column(name, ".2f") for name in names)],
        [
            [r.name, *r.mean("precision").values(), *r.mean("recall").values()]
            for r in evaluation.scored
            if evaluation.corpus.has_references
        ],
    )


def _by_density(evaluation: Evaluation) -> Table:
    scores = (Column(label, ".2f") for label in LABELS)
    return Table(
        "by-density",
        "ROUGE F1 by how much the reference copies",
        [SYSTEM, Column("References"), Column("Articles", ","), *scores],
        [
            [result.name, name, len(evaluation.bins[name]), *f1]
            for result in evaluation.scored
            for name, f1 in evaluation.binned(result).items()
        ],
    )


def _traits(evaluation: Evaluation) -> Table:
    numbers = Column("Keywords", ".1f"), Column("Used", ".1f"), Column("Unsupported, %", ".1f")
    analyses = ((result.name, result.analysis) for result in evaluation.analyzed)
    return Table(
        "traits",
        "Repetition, keywords and unsupported facts, per summary",
        [SYSTEM, REPEATS, *numbers],
        [[n, a.repeated_trigrams, a.keywords, a.keywords_used, a.unsupported] for n, a in analyses],
        "Unsupported: summaries with a name or number that their article lacks.",
    )


def _spans(evaluation: Evaluation) -> Table:
    return Table(
        "spans",
        "Words by the length of the copied span that they lie in, %",
        SPAN_COLUMNS,
        [[result.name, *result.analysis.spans.values()] for result in evaluation.analyzed],
        "From left to right, a span is the longest run of words that the article has too.",
    )
