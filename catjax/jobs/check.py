"""Checks summaries against their articles, sentence by sentence."""

import dataclasses
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pydantic

from catjax.checking.checker import Checked, Checker, open_checker
from catjax.data import outputs
from catjax.data.outputs import Row
from catjax.data.records import Record
from catjax.data.sources import several
from catjax.data.sources.formats import BY_SUFFIX, TEXT_SUFFIXES
from catjax.data.sources.reader import Source, name_of_source, names_in, reserve_output
from catjax.errors import CatjaxError
from catjax.evaluation.inputs import check_articles, checked_summary, is_same, read_predictions
from catjax.evaluation.matching import match
from catjax.io import paths, progress
from catjax.io.journal import open_journal
from catjax.jobs.shared import Reading, job, pop_options

log = logging.getLogger(__name__)


@job
def check(
    articles: Source,
    summaries: Source | None = None,
    *,
    checker: paths.PathLike | None = None,
    threshold: float | None = None,
    together: bool = False,
    output: paths.PathLike | Callable[[Row], None] | None = None,
    **reading: Any,
) -> list[Checked]:
    """Gives each sentence of each summary its evidence in the article, its support and a verdict.

    Args:
        articles: A file or folder, one text, a list or Series of texts, or records.
        summaries: In the same forms, matched by id, or by position where there are none. None
            takes them from another column of `articles`.
        checker: "overlap", which needs no download, a model's folder or hub name, or what
            `calibrate` wrote. The default is "tuned-flan-t5-base".
        threshold: The minimum support, from 0 to 1, of a supported sentence. A higher one misses
            fewer errors and flags more true sentences.
        together: Whether all of `articles` are one story, of which `summaries` has the summary.
        output: A .jsonl, .csv or .tsv file, with which a stopped job resumes, or a function that
            is called with each row and its `article`, or a story's `articles`.
        **reading: The fields of `Reading`.
    """
    options = pop_options(Reading, reading)
    articles, summaries = _as_source(articles), _as_source(summaries)
    file = None if output is None or callable(output) else paths.path(output)
    if file is not None:
        outputs.check_name(file, verdicts=True)
        reserve_output([articles, summaries, checker], file, "--output")
    if together:
        if summaries is None:
            raise CatjaxError("--together needs the story's summary in --summaries")
        story = several.together(options.reader("article").read(articles, "test", "articles"))
        articles = [{"articles": story.articles}]
        options = dataclasses.replace(options, article_column=None, id_column=None)
    records = read_pairs(articles, summaries, options)
    opened = open_checker(checker, threshold)
    if file is None or paths.is_stream(file):
        rows: list[Row] = []
        for row, record in zip(_rows(opened, records, not callable(output)), records, strict=True):
            rows.append(row)
            if callable(output):
                output(row | record.texts)
        if file is not None:
            outputs.write_rows(file, rows)
    else:
        with open_journal(file, f"check {opened.fingerprint}") as journal:
            journal.complete(
                records,
                Record.identity,
                lambda left: map(outputs.to_json, _rows(opened, list(left), bar=True)),
                "summaries",
            )
            outputs.write_rows(file, rows := list(map(json.loads, journal.lines())))
    results = pydantic.TypeAdapter(list[Checked]).validate_python(rows)
    _log_counts(results)
    return results


def read_pairs(
    articles: Source, summaries: Source | None, reading: Reading, *wanted: str
) -> list[Record]:
    """Returns a record for each article, with its text as given, its summary and an id.

    `wanted` names further fields to read, from a source that has both.
    """
    # The summary to check is a system's if there is one, and otherwise the reference.
    named = reading.prediction_column or reading.summary_column
    reading = dataclasses.replace(reading, prediction_column=named, summary_column=None)
    reader = reading.reader("article", "prediction")
    columns = reader.columns.for_predictions(flexible=False)
    if summaries is None or summaries is articles or is_same(articles, summaries):
        both = dataclasses.replace(
            columns, needed=("article", "prediction", *wanted), flexible=("summary",)
        )
        reader = dataclasses.replace(reader, columns=both)
        found = texts = check_articles(list(reader.read(articles, "test", "articles")), articles)
    else:
        found = list(reading.reader("article").read(articles, "test", "articles"))
        check_articles(found, articles)
        # With a file for each article, a plain file is one summary. Otherwise each line is one.
        by_line = len(found) > (len(list(names_in([summaries]))) or 1)
        reader = dataclasses.replace(reader, columns=columns, by_line=by_line)
        encoding = reading.prediction_encoding
        texts = read_predictions(reader, summaries, "summaries", encoding, len(found))
        if not by_line:  # A file that holds one text has its own name for an id.
            texts = [
                dataclasses.replace(text, id=None)
                if len(found) == 1 or text.id == text.where
                else text
                for text in texts
            ]
        texts = match(found, texts, name_of_source(summaries, "summaries"), of="article")
    return [
        dataclasses.replace(
            record,
            article=record.article_as_given,
            summary=checked_summary(text.prediction or text.summary, text.where),
            id=record.id or text.id or str(number),
        )
        for number, (record, text) in enumerate(zip(found, texts, strict=True), 1)
    ]


def _as_source(source: Any) -> Any:
    """Puts a string that is a text, and not the name of a file, in a list."""
    if not isinstance(source, str) or (source and len(source.split()) == 1):
        return source
    suffixes = (*BY_SUFFIX, *TEXT_SUFFIXES, ".gz")
    is_name = "\n" not in source and (source.lower().endswith(suffixes) or os.path.exists(source))
    return source if is_name else [source]


def _rows(checker: Checker, records: Sequence[Record], bar: bool) -> Iterator[Row]:
    found = checker.check(
        (record.analyzed() if record.articles else record.article, record.summary)
        for record in records
    )
    shown = progress.bar(found, "checking", len(records), unit=" summaries", hidden=not bar)
    for checked, record in zip(shown, records, strict=True):
        yield {"id": record.id, "summary": record.summary, **dataclasses.asdict(checked)}


def _log_counts(results: Iterable[Checked]) -> None:
    verdicts = [[sentence.supported for sentence in each.sentences] for each in results]
    if empty := verdicts.count([]):
        log.warning("%d of %d summaries are empty, and have a support of 0", empty, len(verdicts))
    log.info(
        "%d of %d sentences are not supported, in %d of %d summaries",
        *(sum(each.count(False) for each in verdicts), sum(map(len, verdicts))),
        *(sum(False in each for each in verdicts), len(verdicts)),
    )
