"""The commands that write summaries, check them and serve a model."""

import itertools
import json
import re
import sys
from collections.abc import Callable
from typing import Any

import catjax
from catjax.cli import flags
from catjax.cli.parsing import AppendSource, Flag, Group, command, part, port, positive
from catjax.data.options import OPTIONS, SEARCH_OPTIONS
from catjax.errors import CatjaxError

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")  # A terminal would act on these.
_TOGETHER = Flag(
    "--together", "read all the articles as one story", action="store_true", default=None
)


@command(
    Flag(
        "files FILE",
        "an article, a saved page, a folder of them, "
        "or any source that `prepare` reads (default: standard input)",
        nargs="*",
    ),
    *flags.MODEL,
    _TOGETHER,
    Flag("--shard I/N", "take every Nth record, from the Ith on; I runs from 0 to N-1", part),
    Flag("--output OUT", "a .jsonl, .csv, .tsv or .txt file, or that and .gz; - prints JSON Lines"),
    Group("summary (default: each record's own)", *flags.for_options(OPTIONS)),
    flags.reading("article"),
    Group(
        "search, for research (default: the model's own settings)",
        *flags.for_options(flags.SEARCH_FLAGS),
        Flag("--constraint NAME=VALUE", SEARCH_OPTIONS["constraints"].help, action="append"),
    ),
)
def summarize(files: list[str], output: str | None = None, **options: Any) -> None:
    """Summarize articles with the built-in model, an exported or pretrained one, or a baseline."""
    from catjax.config.files import with_overrides

    if not files and sys.stdin.isatty():
        raise CatjaxError("name a FILE, or pipe an article in")
    printed = itertools.count()

    def show(row: dict[str, Any]) -> None:
        print("\n" * bool(next(printed)) + _text(row))

    flags.use_device(options.pop("device", None))
    if "constraint" in options:
        options["constraints"] = with_overrides({}, options.pop("constraint"))
    catjax.summarize(files or ["-"], output=_destination(output, show), **options)


@command(
    Flag(
        "--articles FILE",
        "any source that `summarize` reads; may be repeated",
        required=True,
        action=AppendSource,
    ),
    Flag(
        "--summaries FILE",
        "matched by id, or else by position; may be repeated "
        "(default: a column of the articles' file)",
        action=AppendSource,
    ),
    _TOGETHER,
    flags.checker(),
    flags.THRESHOLD,
    Flag("--output OUT", "a .jsonl, .csv or .tsv file; - prints JSON Lines"),
    flags.DEVICE,
    flags.reading("article", "summary", "prediction"),
)
def check(output: str | None = None, device: str | None = None, **options: Any) -> None:
    """Check each sentence of summaries against its article, and show the evidence."""

    def show(row: dict[str, Any]) -> None:
        flagged = _flagged(row, row)
        print(f"{printable(row['id'])}: support {row['support']:.2f}{flagged}")

    flags.use_device(device)
    catjax.check(output=_destination(output, show), **options)


@command(
    Flag("labels LABELS", "articles and summaries, with true or false in `faithful`"),
    Flag("overrides KEY=VALUE", "settings for --tune, as in train.epochs=2", nargs="*"),
    Flag("--out OUT", "the .json file to write, or the folder with --tune", required=True),
    Flag("--tune", "also train the checker's model on the labels", action="store_true"),
    Flag("--validation LABELS", "held out from --tune (default: a fifth of the articles)"),
    Flag("--workdir DIR", "for the checkpoints of --tune (default: OUT-work)"),
    flags.checker(),
    Flag(
        "--false-alarms X",
        "the share of faithful summaries that may be flagged (default: as bad as a miss)",
        float,
    ),
    flags.DEVICE,
    flags.reading("article", "summary", "prediction"),
)
def calibrate(device: str | None = None, **options: Any) -> None:
    """Fit the checker to your own labels of faithful and unfaithful summaries."""
    flags.use_device(device)
    catjax.calibrate(**options)


@command(
    *flags.MODEL,
    Flag(
        "--host ADDRESS",
        "a non-loopback address needs a token in $CATJAX_TOKEN (default: 127.0.0.1)",
    ),
    Flag("--port", "default: 8000; 0 picks a free port", port),
    flags.checker(),
    Flag("--batch-size N", "articles per batch (default: 8)", positive),
    Flag("--queue N", "maximum number of requests in progress (default: 64)", positive),
    Flag("--programs N", "how many compiled searches to keep (default: 32)", positive),
    Flag(
        "--stall-seconds N",
        "/health fails after this long without progress (default: 300)",
        positive,
    ),
)
def serve(device: str | None = None, **options: Any) -> None:
    """Serve a model over an HTTP API, with a web page to request and check summaries."""
    flags.use_device(device)
    catjax.serve(**options)


def printable(text: str) -> str:
    """Returns a user's text on one line, without the characters that control a terminal."""
    return " ".join(_CONTROL.sub(" ", text).split())


def _destination(output: str | None, show: Callable[[dict[str, Any]], None]) -> Any:
    """Returns a job's `output`: the named file, a printer of JSON Lines for "-", or else `show`."""

    def print_json(row: dict[str, Any]) -> None:
        for name in "article", "articles":
            row.pop(name, None)
        print(json.dumps(row, ensure_ascii=False))

    return {None: show, "-": print_json}.get(output, output)


def _text(row: dict[str, Any]) -> str:
    """Formats an output row's summary and alternatives, each above its flagged sentences."""
    return "\n\n".join(
        _marked(each) + (_flagged(each, row) if "sentences" in each else "")
        for each in (row, *row["alternatives"])
    )


def _marked(row: dict[str, Any]) -> str:
    """Returns a summary with a mark after each quoted or replaced sentence, and if truncated."""
    from catjax.text.sentences import sentence_spans

    text = "[no summary]" if row["error"] else row["summary"]
    marks = {number: field for field in ("replaced", "quoted") for number in row[field]}
    for number in sorted(marks, reverse=True):
        end = sentence_spans(row["summary"])[number][1]
        text = f"{text[:end]} [{marks[number]}]{text[end:]}"
    return text + " […]" * row["truncated"]


def _flagged(row: dict[str, Any], source: dict[str, Any]) -> str:
    """Formats each flagged sentence of a row above its evidence. A break starts each line.

    `source` has the `article`, or a story's `articles`.
    """

    def passage(at: Any) -> str:
        if "articles" not in source:
            return source["article"][slice(*at)]
        text = source["articles"][at["article"]][at["start"] : at["end"]]
        return f"(article {at['article']}) {text}"

    lines = []
    for sentence in row["sentences"]:
        if not sentence["supported"]:
            evidence = list(map(passage, sentence["evidence"]))
            lines.append(
                f"  not supported ({sentence['support']:.2f}): {printable(sentence['text'])}"
            )
            lines += [f"    why: {printable(reason)}" for reason in sentence["reasons"]]
            lines += [f"    evidence: {printable(text)}" for text in evidence or ["none"]]
    return "".join(f"\n{line}" for line in lines)
