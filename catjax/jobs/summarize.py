"""Summarizes files of any size, in a job that can resume and continues after a bad record."""

import collections
import dataclasses
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from catjax.data import outputs
from catjax.data.options import SEARCH_OPTIONS, parse_arguments
from catjax.data.outputs import Row, to_json, write_rows
from catjax.data.records import Record
from catjax.data.sources import several
from catjax.data.sources.reader import Source, listed, name_of_source, reserve_output
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summarizer, Summary, not_empty
from catjax.errors import CatjaxError
from catjax.io import migrations, paths, progress
from catjax.io.journal import open_journal
from catjax.jobs.load import load
from catjax.jobs.shared import Reading, job, pop_options

log = logging.getLogger(__name__)


# If this many records at the start are all bad, the file or an option is wrong, and the job stops.
_BAD_START = 20
_FOR_SPEED = ("batch_size", "draft_tokens")  # These options do not change a summary.
# For each field of a `Summary` that flags a problem, the end of the notice that counts them.
_NOTICES = {
    "truncated": "were truncated by --max-length",
    "keywords_missing": "lack a required keyword",
    "unsupported": "have a name or number that their article lacks",
    "unmet": "do not meet their requirements",
}


@dataclasses.dataclass(frozen=True)
class Summarized:
    """How many summaries a job wrote, and how many of them have each kind of notice."""

    count: int
    truncated: int
    keywords_missing: int
    unsupported: int
    unmet: int = 0


@job
def summarize(
    sources: Source | Sequence[Source],
    *,
    model: paths.PathLike | None = None,
    output: paths.PathLike | Callable[[Row], None],
    together: bool = False,
    shard: tuple[int, int] = (0, 1),
    precision: str = "auto",
    keyword_corpus: Source | None = None,
    **options: Any,
) -> Summarized:
    """Summarizes every record of the sources into a file. For texts in memory, use `load`.

    The same call resumes a job that was stopped. If any record is bad, it writes the others and
    then raises `CatjaxError`.

    Args:
        sources: As for `prepare`. Articles, saved pages and folders of them are sources too.
        model: As for `load`, and so is `precision`.
        output: A .jsonl, .csv, .tsv or .txt file, or a function that is called with each row.
        together: Whether all the sources' articles are one story, which gets one summary.
        shard: (i, n) takes every nth record, from the ith on.
        keyword_corpus: A source of articles on which to fit the automatic keywords.
        **options: The fields of `Reading`, and any summary option, such as `required`, `max_words`,
            `check` or `beam`. Each replaces the records' own value, but bans add up. With `check`,
            a function as `output` also gets each row's `article`, or a story's `articles`.
    """
    if not 0 <= shard[0] < shard[1]:
        raise CatjaxError(f"shard must be (i, n) with i from 0 to n - 1, not {shard}")
    reading, sources = pop_options(Reading, options, last=False), listed(sources)
    changes = parse_job_options(options)
    if not callable(output):
        n_best, verdicts = changes.get("n_best", 1), changes.get("check", False)
        outputs.check_name(paths.path(output), n_best, verdicts)
        reserve_output([*sources, keyword_corpus, changes.get("checker")], output, "--output")
        if shard[1] > 1 and paths.suffix(paths.path(output)) == ".txt":
            log.warning("a .txt output has no ids, so joined shards cannot be matched to articles")
    reader = reading.reader("article", reads_style=True, tolerant=True)
    reader = dataclasses.replace(reader, columns=reader.columns.with_options(changes))
    read: Iterator[Record] = itertools.chain(*(reader.read(source, "test") for source in sources))
    if together:
        if shard[1] > 1:
            raise CatjaxError("--together makes one story, so there is nothing to --shard")
        read = iter([several.together(read)])
    records = select_shard(read, shard, ", ".join(name_of_source(s, "records") for s in sources))
    summarizer = load_with_corpus(model, precision, keyword_corpus, reading)
    return summarize_records(summarizer, records, changes, output)


def parse_job_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Validates the summary options for all of a job's records. Blank keywords mean none."""
    changes = parse_arguments(options)
    return changes | {"keywords": changes["keywords"] or ()} if "keywords" in changes else changes


def load_with_corpus(
    model: paths.PathLike | None, precision: str, corpus: Source | None, reading: Reading
) -> Summarizer:
    """Calls `load`, with the keyword corpus read from a source such as a file."""
    texts = None if corpus is None else (r.article for r in reading.reader("article").read(corpus))
    return load(model, precision=precision, keyword_corpus=texts)


def select_shard(
    records: Iterable[Record], shard: tuple[int, int], sources: str
) -> Iterator[Record]:
    """Returns the records of shard (i, n): every n-th one, from the i-th on.

    A record without an id gets its number in the whole input. `sources` is as for `usable`.
    """
    numbered = enumerate(usable(records, sources), 1)
    return (
        dataclasses.replace(record, id=record.id or str(number))
        for number, record in itertools.islice(numbered, shard[0], None, shard[1])
    )


def usable(records: Iterable[Record], sources: str) -> Iterator[Record]:
    """Returns the records, but raises at once if there are none or the first are all bad.

    `sources` names the input in that message.
    """
    records = map(not_empty, records)
    start = list(itertools.islice(records, _BAD_START))
    if not start:
        raise CatjaxError(
            f"no articles in {sources}: it is empty, or has only a header. Save it again"
        )
    if all(record.error for record in start):
        more = f" (the first {len(start)} records are all bad)" if len(start) > 1 else ""
        raise CatjaxError(f"{start[0].error}{more}")
    return itertools.chain(start, records)


def summarize_records(
    model: Summarizer,
    records: Iterator[Record],
    options: dict[str, Any],
    output: paths.PathLike | Callable[[Row], None],
) -> Summarized:
    """Summarizes the records, writes an output row for each, and logs how many have problems.

    A row is the record's id with the fields of its `Summary`, and `options` are the parsed
    ones for all records. A file is written through a journal, so that a stopped job resumes. If any
    record failed, it raises `CatjaxError` once all rows are written.
    """
    requests = model.requests(records, options)
    tally: collections.Counter[str] = collections.Counter()
    first_error, is_written = "", True

    def counted(row: Row) -> Row:
        nonlocal first_error
        first_error = first_error or row["error"]
        tally.update(["all", *filter(row.get, ["error", "conflicts", *_NOTICES])])
        return row

    if callable(output):
        for request, row in _rows(model, requests, bar=False):
            article = request.record.texts if request.options.check else {}
            output(counted(row) | article)
    elif not paths.is_stream(file := paths.path(output)):
        with open_journal(file, job_key(model, options)) as journal:
            journal.complete(
                requests,
                lambda request: request.record.identity(model.method_key(request)),
                lambda left: (to_json(row) for _, row in _rows(model, left, bar=True)),
                "summaries",
            )
            defaults = vars(Summary(""))
            rows = (migrations.upgrade_summary(json.loads(x), defaults) for x in journal.lines())
            is_written = write_rows(file, map(counted, rows))
    else:  # A pipe or a device, such as /dev/stdout, has no place for a journal.
        write_rows(file, (counted(row) for _, row in _rows(model, requests, bar=True)))

    if tally["conflicts"]:
        log.warning("%d of %d stories have conflicting figures", tally["conflicts"], tally["all"])
    for key, notice in _NOTICES.items():
        if tally[key]:
            log.warning("%d of %d summaries %s", tally[key], tally["all"], notice)
    if tally["error"]:
        others = ", and the others are summarized" * (tally["error"] < tally["all"])
        outcome = others if is_written else f", so the earlier {output} is kept"
        raise CatjaxError(
            f"{tally['error']} of {tally['all']} records failed{outcome}. The first: {first_error}"
        )
    if not is_written:
        raise CatjaxError(f"this shard has no records, so the earlier {output} is kept")
    return Summarized(tally["all"], *(tally[key] for key in _NOTICES))


def job_key(model: Summarizer, options: Mapping[str, Any]) -> str:
    """Returns the text that identifies a model and its search's settings in a journal."""
    # Partial outputs store a hash of this text, so its keys keep their order.
    settings = {k: options[k] for k in SEARCH_OPTIONS if k in options and k not in _FOR_SPEED}
    return model.generator.fingerprint + json.dumps(settings)


def _rows(
    model: Summarizer, requests: Iterator[Request], bar: bool
) -> Iterator[tuple[Request, Row]]:
    """Yields each request with its output row, and logs the problems of each summary.

    `bar` shows a progress bar, and is set when the rows go to a file.
    """
    requests, inputs = itertools.tee(requests)
    shown = progress.bar(model.run(inputs), "summarizing", unit=" articles", hidden=not bar)
    for summary, request in zip(shown, requests, strict=True):
        record = request.record
        if summary.error:
            log.warning("%s", summary.error)
        if summary.keywords_missing:
            missing = ", ".join(summary.keywords_missing)
            log.warning("%s: the summary lacks the required %s", record.where, missing)
        if summary.unmet:
            log.warning("%s: requirements not met: %s", record.where, ", ".join(summary.unmet))
        # An output file lists the unsupported names and numbers in a field, so it needs no notice.
        if summary.unsupported and not bar:
            log.warning("%s: not in the article: %s", record.where, "; ".join(summary.unsupported))
        for conflict in () if bar else summary.conflicts:
            figures = (f"{each.figure} (article {each.article})" for each in conflict.passages)
            log.warning("%s: the articles' figures differ: %s", record.where, "; ".join(figures))
        yield request, {"id": record.id, **dataclasses.asdict(summary)}
