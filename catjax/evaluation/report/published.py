"""The CaT paper's results, to show beside ours. None of them was measured with catjax."""

import functools

from catjax.evaluation.report.table import Column, Table
from catjax.evaluation.report.tables import REPEATS, SPAN_COLUMNS, SYSTEM

_published = functools.partial(Table, published=True)
_ROUGE = [Column(name, ".1f") for name in ("ROUGE-1", "ROUGE-2", "ROUGE-Lsum")]

_CNNDM = _published(
    "published-rouge",
    "Published: the CaT paper's Table 1, on the CNN/DailyMail test set",
    [SYSTEM, *_ROUGE],
    [
        ["Lead-3", 40.3, 17.7, 36.6],
        ["Pointer-generator", 36.4, 15.7, 33.4],
        ["Pointer-generator with coverage", 39.5, 17.3, 36.4],
        ["Controllable summarization", 40.4, 17.4, 37.1],
        ["Sentence Rewriting", 40.9, 17.8, 38.5],
        ["Bottom-Up", 41.2, 18.7, 38.3],
        ["Bottom-Up with a Transformer", 40.9, 18.4, 38.2],
        ["CaT CNNDM", 39.7, 17.6, 36.4],
        ["CaT CNNDM with keywords", 40.2, 17.7, 37.0],
        ["CaT Joint", 41.1, 18.8, 37.6],
        ["CaT Joint with keywords", 41.6, 19.0, 38.4],
    ],
    "The paper's ROUGE-L is ROUGE-Lsum. The Perl scorer of papers also matches irregular forms, "
    "such as 'held' and 'hold', which catjax does not.",
)
_NEWSROOM = _published(
    "published-rouge",
    "Published: the CaT paper's Table 2, on the Newsroom test set",
    [SYSTEM, *(column._replace(format=".2f") for column in _ROUGE)],
    [
        ["Lead-3", 32.48, 22.37, 29.61],
        ["Lead-2", 33.54, 22.76, 30.44],
        ["Pointer-N", 26.02, 13.25, 22.43],
        ["CaT LS", 27.84, 14.11, 24.05],
        ["CaT LS with keywords", 29.20, 15.12, 25.27],
        ["CaT Joint", 29.07, 15.87, 25.24],
        ["CaT Joint with keywords", 30.14, 16.79, 26.25],
    ],
)
_SWEEP = _published(
    "published-beta",
    "Published: the CaT paper's Table 4, on the keyword reward",
    [Column("beta"), Column("Keywords used", ".1f"), *_ROUGE[:2]],
    [
        ["0", 7.5, 40.7, 18.7],
        ["0.5", 7.6, 41.3, 18.9],
        ["1", 7.8, 41.6, 19],
        ["2", 8.3, 41.3, 18.6],
    ],
)
_REPEATS = _published(
    "published-traits",
    "Published: the CaT paper's Figure 3, on the CNN/DailyMail test set",
    [SYSTEM, REPEATS],
    [["Gold", 0.15], ["Pointer-generator", 6], ["CaT", 1.25], ["CaT with keywords", 0.33]],
    "With coverage, the pointer-generator is under 1.",
)
_SPANS = _published(
    "published-spans",
    "Published: the CaT paper's Figure 4, on the CNN/DailyMail test set",
    SPAN_COLUMNS,
    [
        ["Gold", 19.0, 28.0, 17.0, 18.7, 10.0, 7.3],
        ["Pointer-generator with coverage", 2.5, 3.0, 2.0, 4.0, 9.0, 79.5],
        ["CaT", 1.8, 2.7, 3.9, 8.3, 4.0, 69.3],
        ["Bottom-Up", 2.7, 4.9, 4.7, 11.2, 18.7, 57.8],
        ["CaTA", 3.5, 5.0, 7.0, 19.0, 43.7, 20.8],
    ],
    "As printed, the CaT row adds up to 90%. The paper's text gives 10% for Gold's novel words.",
)


def beside(tables: list[Table], preset: str) -> list[Table]:
    """Returns `tables`, each followed by the paper's matching tables for the preset's data set."""
    found = {"rouge": [_NEWSROOM]}
    if preset == "cnndm":
        found = {"rouge": [_CNNDM], "traits": [_REPEATS, _SWEEP], "spans": [_SPANS]}
    return [each for table in tables for each in (table, *found.get(table.name, ()))]
