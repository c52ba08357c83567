"""Scores, compares and analyzes systems' summaries."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.data.sources.reader import Source, is_named, reserve_output
from catjax.errors import CatjaxError
from catjax.evaluation.inputs import Corpus, System, lead_named, name_systems
from catjax.evaluation.metrics import METRICS, Metric, MetricOptions
from catjax.evaluation.report import notices, published, table, tables
from catjax.evaluation.report.page import report
from catjax.evaluation.results import Evaluation
from catjax.io import atomic, paths
from catjax.jobs.shared import Positive, Reading, Whole, job, pop_options
from catjax.text.lengths import Lengths


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scoring(MetricOptions):
    """The options of `evaluate` and `sweep` for what is measured and written."""

    #: The names of further metrics beside ROUGE, such as "support" and "bertscore".
    metrics: str | Sequence[str] = ()
    #: The lengths that each summary should meet, in place of its record's own.
    sentences: Positive | None = None
    sentence_words: Positive | None = None
    max_words: Positive | None = None
    #: The system that the others are compared with. The default is the first.
    baseline: str | None = None
    #: An .html file for the report, and the number of articles that it shows.
    report: paths.PathLike | None = None
    examples: Whole = 100
    #: A folder for each table as Markdown, LaTeX and CSV.
    tables: paths.PathLike | None = None

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.sentences, self.sentence_words, self.max_words)

    def check(
        self,
        systems: Sequence[str],
        inputs: Sequence[Source | None],
        analyze: bool,
        has_references: bool = True,
    ) -> dict[str, Metric]:
        """Refuses bad options before any work is done, and returns the metrics by name."""
        if self.baseline and self.baseline not in systems:
            raise CatjaxError(f"--baseline {self.baseline} is none of {', '.join(systems)}")
        if self.report:
            if paths.suffix(paths.path(self.report)) not in (".html", ".htm"):
                raise CatjaxError(f"--report {self.report}: the name must end in .html")
            reserve_output(inputs, self.report, "--report")
        if self.tables and (folder := paths.path(self.tables)).exists() and not folder.is_dir():
            raise CatjaxError(f"--tables {self.tables} is a file; give a folder")
        asked = [self.metrics] if isinstance(self.metrics, str) else list(self.metrics)
        checks = self.checker or "support" in asked
        copies = analyze or not has_references or self.threshold is not None
        implied = {
            "rouge": has_references or self.stem is not None or self.split is not None,
            "support": checks,
            "copying": copies and not checks,  # A checker's model runs only on request.
            "bertscore": self.bertscore_model or self.bertscore_layer is not None,
        }
        names = [*(name for name, is_on in implied.items() if is_on), *asked]
        kinds = {name: METRICS[name] for name in names}
        for name, kind in kinds.items():
            if not has_references and getattr(kind, "needs_references", True):
                raise CatjaxError(f"the metric {name} needs --references")
        return {name: kind(self) for name, kind in kinds.items()}

    def with_lengths(
        self, corpus: Corpus, metrics: Mapping[str, Metric]
    ) -> tuple[Corpus, dict[str, Metric]]:
        """Gives the records these lengths, and adds their metric if any record has a length."""
        corpus = corpus.with_lengths(self.lengths)
        if any(record.options.lengths for record in corpus.records):
            return corpus, {**metrics, "lengths": METRICS["lengths"](self)}
        if "lengths" in metrics:
            raise CatjaxError(
                "the metric lengths needs --sentences, --sentence-words or --max-words, or columns "
                "of those names with the references or the articles"
            )
        return corpus, dict(metrics)


@dataclasses.dataclass(frozen=True)
class Scores:
    """The result of an evaluation. It prints as its tables, in a notebook too."""

    _evaluation: Evaluation

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """Each system's mean scores, as in `means["mine"]["rouge1"]`."""
        each = self._evaluation.estimates.items()
        return {result.name: {key: e.value for key, e in own.items()} for result, own in each}

    def to_json(self) -> dict[str, Any]:
        """Returns what `--json` prints, with intervals, paired tests and analyses."""
        return self._evaluation.to_json()

    def render(self, kind: str = "text") -> str:
        """Returns the tables as "text", "markdown" or "latex", or the first one as "csv"."""
        if kind not in ("text", *table.SUFFIXES):
            raise CatjaxError(f"unknown format {kind!r}; use text, {', '.join(table.SUFFIXES)}")
        return table.render(tables.of(self._evaluation), kind)

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


@job
@notices.recording()
def evaluate(
    references: Source | None = None,
    predictions: Source | Mapping[str, Source] | None = None,
    *,
    more_references: Sequence[Source] = (),
    articles: Source | None = None,
    analyze: bool = False,
    by_density: bool = False,
    **options: Any,
) -> Scores:
    """Scores each system against the references or the articles, and compares it with the first.

    Args:
        references: A file or folder, a list or Series of summaries, or records. An article's
            several references are a list. With None, all that needs only `articles` is measured.
        predictions: Each system's summaries by its name, in the same forms or as "lead-N". They
            are matched by id, or by position where there are none. One system needs no name.
        more_references: Further sources, each with one more reference for every article.
        articles: The articles, if the references do not come with them.
        analyze: Adds copying, repetition, copied spans, keywords, unsupported facts and the oracle.
        by_density: Also scores abstractive, mixed and extractive references separately.
        **options: The fields of `Scoring` and of `Reading`.
    """
    scoring, reading = pop_options(Scoring, options, last=False), pop_options(Reading, options)
    sources = [source for source in (references, *more_references) if source is not None]
    if predictions is None or (not sources and articles is None):
        raise CatjaxError("give --predictions, and --references, --articles or both")
    if by_density and not sources:
        raise CatjaxError("--by-density needs --references")
    named, analyze = by_name(predictions), analyze or bool(scoring.report)
    inputs = [*sources, articles, *named.values()]
    metrics = scoring.check(list(named), inputs, analyze, bool(sources))
    needs_articles = analyze or by_density or any(m.needs_articles for m in metrics.values())
    # Unless lengths are requested, a column such as `sentences` may be the user's own.
    is_asked = "lengths" in metrics or scoring.lengths
    lengths = [name for name, given in vars(scoring.lengths).items() if is_asked and not given]
    corpus, systems = read_inputs(sources, named, articles, reading, needs_articles, lengths)
    corpus, metrics = scoring.with_lengths(corpus, metrics)
    return score(corpus, systems, metrics, scoring, inputs, analyze, by_density)


def by_name(predictions: Source | Mapping[str, Source]) -> dict[str, Source]:
    """Returns each system's source by its name.

    A lone file, folder or lead-N is named after itself, and a lone list is called "predictions".
    """
    if is_named(predictions):
        return name_systems([os.fspath(predictions)])
    if isinstance(predictions, Mapping) and not predictions:
        raise CatjaxError("predictions names no system")
    return dict(predictions) if isinstance(predictions, Mapping) else {"predictions": predictions}


def read_inputs(
    references: Sequence[Source],
    predictions: Mapping[str, Source],
    articles: Source | None,
    reading: Reading,
    needs_articles: bool,
    lengths: Sequence[str] = (),
) -> tuple[Corpus, list[System]]:
    """Reads the references, and each system's summaries in the references' order."""
    reader = reading.reader("summary", "article", "prediction")
    needs_articles |= any(map(lead_named, predictions.values()))
    corpus = Corpus.read(reader, references, articles, needs_articles, predictions, options=lengths)
    return corpus, corpus.systems(predictions, reading.prediction_encoding)


def score(
    corpus: Corpus,
    systems: Sequence[System],
    metrics: Mapping[str, Metric],
    scoring: Scoring,
    inputs: Sequence[Source | None],
    analyze: bool,
    by_density: bool = False,
) -> Scores:
    """Evaluates the systems, and writes the report and the tables that `scoring` asks for.

    It raises `CatjaxError` before writing anything if a table would replace one of the `inputs`.
    """
    first = [system.name for system in systems].index(scoring.baseline or systems[0].name)
    evaluation = Evaluation.run(corpus, systems, metrics, first, analyze)
    evaluation = evaluation.by_density() if by_density else evaluation
    all_tables, files = published.beside(tables.of(evaluation), scoring.preset), {}
    if scoring.tables:
        folder = paths.path(scoring.tables)
        files[folder / "summaries.csv"] = tables.by_summary(evaluation).render("csv")
        for kind, suffix in table.SUFFIXES.items():
            files |= {folder / f"{each.name}.{suffix}": each.render(kind) for each in all_tables}
    for name in files:
        reserve_output(inputs, name, "--tables")
    if scoring.report:
        files[paths.path(scoring.report)] = report(evaluation, all_tables, scoring.examples)
    for name, content in files.items():
        with atomic.new_file(name) as file:
            file.write(content)
    return Scores(evaluation)
