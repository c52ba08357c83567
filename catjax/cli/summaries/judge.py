"""Serve a blind study of which summaries people prefer, or print its results."""

import argparse
import json

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax judge`."""
    parser.add_argument("study", metavar="STUDY", help="the SQLite file of texts and votes")
    shared.add_inputs(parser, required=False)
    parser.add_argument(
        "--sample",
        type=options.positive,
        default=100,
        metavar="N",
        help="articles to draw at random (default: 100)",
    )
    parser.add_argument("--seed", type=options.whole, default=0, metavar="N", help="of that draw")
    parser.add_argument("--no-reference", action="store_true", help="do not judge the references")
    parser.add_argument(
        "--port", type=options.port, default=8765, help="default: 8765; 0 takes a free one"
    )
    parser.add_argument("--results", action="store_true", help="print the results, and stop")
    options.add_printing(parser)
    options.add_reading(parser, shared.FIELDS_WITH_PREDICTION)


def run(args: argparse.Namespace) -> None:
    """Serves the study, or prints its results if --results or a format other than text is given."""
    from catjax.evaluation.report import table

    serves = not args.results and args.format == "text"
    given = options.given(args, "format", "results", "no_reference", "port") | shared.inputs(args)
    tally = catjax.judge(
        **given, with_reference=not args.no_reference, port=args.port if serves else None
    )
    if args.format == "json":
        print(json.dumps(tally.to_json()))
    elif not serves:
        print(table.render(tally.tables(), args.format), end="")
