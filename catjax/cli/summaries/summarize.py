"""Summarize articles with an exported model, a pretrained one or a baseline."""

import argparse
import itertools
import json
import sys
from typing import Any

import catjax
from catjax.cli import options
from catjax.cli.summaries import check, shared
from catjax.errors import CatjaxError

_FIELDS = ("article",)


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
    options.add_style(parser, "for every article (default: each record's own, else bullets)")
    parser.add_argument(
        "--keywords",
        action="append",
        metavar='"a,b c"',
        help="words and phrases to write about (default: each record's own, else by TF-IDF)",
    )
    parser.add_argument(
        "--require",
        dest="required",
        action="append",
        metavar='"a,b c"',
        help="keywords that come first if not all fit; a failure is reported",
    )
    _add_order(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        default=None,
        help="choose the best supported summary, and flag what is still unsupported",
    )
    options.add_checker(parser)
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
    shared.add_search(parser)
    parser.add_argument(
        "--constraint",
        dest="constraints",
        action="append",
        metavar="NAME=VALUE",
        help="switch on a constraint that has no flag of its own; may be repeated",
    )
    options.add_reading(parser, _FIELDS)


def _add_order(parser: argparse.ArgumentParser) -> None:
    order = parser.add_argument_group("order (default: each record's own; a failure is reported)")
    order.add_argument(
        "--ban",
        dest="banned",
        action="append",
        metavar='"a,b c"',
        help="words, phrases and names to keep out, besides each record's own; may be repeated",
    )
    options.add_lengths(order, "write {}")
    order.add_argument(
        "--whole",
        action="store_true",
        default=None,
        help="summarize an article past the model's window from all of it",
    )


def run(args: argparse.Namespace) -> None:
    """Summarizes the files or standard input, and prints the summaries or writes --output."""
    from catjax.config.files import with_overrides
    from catjax.data.records import parse_keywords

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
    for name in given.keys() & {"keywords", "required", "banned"}:
        given[name] = [word for text in given[name] for word in parse_keywords(text, name) or ()]
    output = show if args.output in (None, "-") else args.output
    catjax.summarize(args.files or ["-"], output=output, **given)


def _text(row: dict[str, Any], article: str) -> str:
    """Formats an output row's summary and runners-up, each above its flagged sentences."""
    return "\n\n".join(
        _marked(each) + (check.flagged(each, article) if "sentences" in each else "")
        for each in (row, *row["alternatives"])
    )


def _marked(row: dict[str, Any]) -> str:
    """Returns a summary with a mark after each quoted sentence, and at its end if it was cut."""
    from catjax.text.sentences import sentence_spans

    text = "[no summary]" if row["error"] else row["summary"]
    for number in reversed(row["quoted"]):
        end = sentence_spans(row["summary"])[number][1]
        text = f"{text[:end]} [quoted]{text[end:]}"
    return text + " […]" * row["truncated"]
