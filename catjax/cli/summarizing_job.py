"""Joins reader, model and output for `catjax summarize`."""

import collections
import dataclasses
import itertools
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

from catjax import storage
from catjax.data.outputs import Row, to_json, write_rows
from catjax.data.records import Record
from catjax.data.sources.formats import suffix
from catjax.decoding.summarizer import Summarizer, not_empty
from catjax.errors import CatjaxError
from catjax.journal import open_journal

log = logging.getLogger(__name__)


_BAD_START = 20  # This many bad records and no good one mean that the file or an option is wrong.
_NOTICES = {
    "truncated": "were cut by --max-length",
    "keywords_missing": "lack a required keyword",
    "unsupported": "have a name or number that their article lacks",
}


def select(records: Iterable[Record], shard: tuple[int, int], sources: str) -> Iterator[Record]:
    """The shard's records, numbered within the whole input where they have no id."""
    records = map(not_empty, records)
    start = list(itertools.islice(records, _BAD_START))
    if not start:
        raise CatjaxError(
            f"no articles in {sources}: it is empty, or has only a header. Save it again"
        )
    if all(record.error for record in start):
        more = f" (the first {len(start)} records are all bad)" if len(start) > 1 else ""
        raise CatjaxError(f"{start[0].error}{more}")
    numbered = enumerate(itertools.chain(start, records), 1)
    return (
        dataclasses.replace(record, id=record.id or str(number))
        for number, record in itertools.islice(numbered, shard[0], None, shard[1])
    )


def summarize(
    model: Summarizer, records: Iterator[Record], search: dict[str, Any], output: str | None
) -> None:
    tally: collections.Counter[str] = collections.Counter()

    first_error = ""

    def counted(row: Row) -> Row:
        nonlocal first_error
        first_error = first_error or row["error"]
        tally.update(["all", *filter(row.get, ["error", *_NOTICES])])
        return row

    if output and suffix(storage.path(output)) == ".txt" and search.get("n_best", 1) > 1:
        raise CatjaxError(f"--output {output} has no room for --n-best; use .jsonl or .csv")
    if output in (None, "-"):
        for _, row in _rows(model, records, search, bar=False):
            print(to_json(counted(row)) if output else _text(counted(row), first=tally["all"] == 1))
    elif storage.is_local(file := storage.path(str(output))) and not storage.is_stream(file):
        settings = {key: value for key, value in search.items() if key != "batch_size"}
        with open_journal(file, model.fingerprint + json.dumps(settings)) as journal:
            records = journal.skip_finished(records, "summaries")
            for record, row in _rows(model, records, search, bar=True):
                journal.add(record, to_json(row))
            write_rows(file, (counted(json.loads(line)) for line in journal.lines()))
    else:  # A bucket and a device, such as /dev/stdout, have no place for a journal.
        write_rows(file, (counted(row) for _, row in _rows(model, records, search, bar=True)))

    for key, notice in _NOTICES.items():
        if tally[key]:
            log.warning("%d of %d summaries %s", tally[key], tally["all"], notice)
    if tally["error"]:
        raise CatjaxError(
            f"{tally['error']} of {tally['all']} records failed, and the others are summarized. "
            f"The first: {first_error}"
        )


def _rows(
    model: Summarizer, records: Iterator[Record], search: dict[str, Any], bar: bool
) -> Iterator[tuple[Record, Row]]:
    records, inputs = itertools.tee(records)
    found = model.stream(inputs, **search)
    shown = tqdm(found, "summarizing", unit=" articles", disable=None if bar else True)
    for summary, record in zip(shown, records, strict=True):
        if summary.error:
            log.warning("%s", summary.error)
        if summary.keywords_missing:
            missing = ", ".join(summary.keywords_missing)
            log.warning("%s: the summary lacks the required %s", record.where, missing)
        if summary.unsupported and not bar:  # A file has them in a field.
            log.warning("%s: not in the article: %s", record.where, "; ".join(summary.unsupported))
        yield record, {"id": record.id, **dataclasses.asdict(summary)}


def _text(row: Row, first: bool) -> str:
    texts = [
        "[no summary]" if each["error"] else each["summary"] + " […]" * each["truncated"]
        for each in (row, *row["alternatives"])
    ]
    return "\n" * (not first) + "\n\n".join(texts)
