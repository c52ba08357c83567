"""Summarize articles with an exported model, a pretrained one or a baseline."""

import argparse
import itertools
import json
import sys
from typing import Any

import catjax
from catjax.cli import options
from catjax.cli.summaries import check, shared
from catjax.cli.summaries.flags import SEARCH_FLAGS, add_flags
from catjax.data.options import OPTIONS, SEARCH_OPTIONS
from catjax.errors import CatjaxError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax summarize`."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an article, a saved page, a folder of them, "
        "or any source that `prepare` reads (default: standard input)",
    )
    shared.add_model(parser)
    parser.add_argument(
        "--shard",
        type=options.part,
        default=(0, 1),
        metavar="I/N",
        help="take every Nth record, from the Ith on; I runs from 0 to N-1",
    )
    parser.add_argument(
        "--output",
        metavar="OUT",
        help="a .jsonl, .csv, .tsv or .txt file, or that and .gz; - prints JSON Lines",
    )
    summary = parser.add_argument_group("summary (default: each record's own)")
    add_flags(summary, OPTIONS)
    options.add_reading(parser, ["article"])
    search = parser.add_argument_group("search, for research (default: the model's own settings)")
    add_flags(search, SEARCH_FLAGS)
    search.add_argument(
        "--constraint",
        dest="constraints",
        action="append",
        metavar="NAME=VALUE",
        help=SEARCH_OPTIONS["constraints"].help,
    )


def run(args: argparse.Namespace) -> None:
    """Summarizes the files or standard input, and prints the summaries or writes --output."""
    from catjax.config.files import with_overrides

    if not args.files and sys.stdin.isatty():
        raise CatjaxError("name a FILE, or pipe an article in")
    printed = itertools.count()

    def show(row: dict[str, Any]) -> None:
        article = row.pop("article", "")
        if args.output:
            print(json.dumps(row, ensure_ascii=False))
        else:
            print("\n" * bool(next(printed)) + _text(row, article))

    shared.use_device(args.device)
    given = options.given(args, "files", "device", "output")
    if args.constraints:
        given["constraints"] = with_overrides({}, args.constraints)
    output = show if args.output in (None, "-") else args.output
    catjax.summarize(args.files or ["-"], output=output, **given)


def _text(row: dict[str, Any], article: str) -> str:
    """Formats an output row's summary and alternatives, each above its flagged sentences."""
    return "\n\n".join(
        _marked(each) + (check.flagged(each, article) if "sentences" in each else "")
        for each in (row, *row["alternatives"])
    )


def _marked(row: dict[str, Any]) -> str:
    """Returns a summary with a mark after each quoted sentence, and at its end if truncated."""
    from catjax.text.sentences import sentence_spans

    text = "[no summary]" if row["error"] else row["summary"]
    for number in reversed(row["quoted"]):
        end = sentence_spans(row["summary"])[number][1]
        text = f"{text[:end]} [quoted]{text[end:]}"
    return text + " […]" * row["truncated"]
