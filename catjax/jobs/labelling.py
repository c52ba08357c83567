"""Writes training pairs from a model's summaries, and keeps them so that none is made twice."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from catjax.data.records import Record
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.io import atomic, paths, progress
from catjax.io.journal import open_journal
from catjax.jobs.summarize import job_key

#: Turns each request and its summary into a training record, in the same order.
Label = Callable[[Iterator[tuple[Request, Summary]]], Iterable[Record]]


def write_labelled(
    model: Summarizer,
    records: Iterable[Record],
    options: Mapping[str, Any],
    label: Label,
    file: paths.Path,
    key: str = "",
) -> None:
    """Summarizes the records with the parsed `options`, and writes their labels as JSON Lines.

    The journal beside the file is kept, so a later call summarizes only the records that are new.
    `key` identifies any settings of `label`.
    """

    def lines(requests: Iterator[Request]) -> Iterator[str]:
        requests, inputs = itertools.tee(requests)
        summaries = progress.bar(model.run(inputs), "summarizing", unit=" articles")
        pairs = ((request, found) for found, request in zip(summaries, requests, strict=True))
        return map(Record.to_json, label(pairs))

    with open_journal(file, job_key(model, options) + key, keep=True) as journal:
        journal.complete(
            model.requests(records, options),
            lambda request: request.record.identity(model.method_key(request)),
            lines,
            "summaries",
        )
        write_lines(file, journal.lines())


def write_lines(file: paths.Path, lines: Iterable[str]) -> None:
    """Writes a file of JSON Lines, whole or not at all."""
    with atomic.new_file(file) as stream:
        stream.writelines(f"{line}\n" for line in lines)
