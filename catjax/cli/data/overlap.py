"""List the training articles that a test set has too, by URL, text or nearly the same text."""

import argparse
import json

import catjax
from catjax.cli import options

_FIELDS = ("article",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax overlap`."""
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="the training articles")
    parser.add_argument(
        "--test",
        required=True,
        action="append",
        metavar="SOURCE",
        help="the held-out articles; may be repeated",
    )
    options.add_reading(parser, _FIELDS)


def run(args: argparse.Namespace) -> None:
    """Prints a line of JSON for each training article that matches a held-out one."""
    for record, match in catjax.overlap(**options.given(args)):
        row = {"id": record.id, "where": record.where, **match._asdict()}
        print(json.dumps(row, ensure_ascii=False))
