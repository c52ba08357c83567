"""Summarize and evaluate with several settings of the search, loading the model once."""

import argparse

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared
from catjax.cli.summaries.flags import SEARCH_FLAGS, add_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax sweep`."""
    parser.add_argument("pairs", metavar="FILE", help="validation articles with their summaries")
    shared.add_model(parser)
    add_flags(parser, ["style"])
    parser.add_argument("--sample", type=options.positive, metavar="N", help="evenly spaced ones")
    parser.add_argument("--out", metavar="FOLDER", help="keep each setting's summaries")
    search = parser.add_argument_group("search (values with commas between are each tried)")
    add_flags(search, SEARCH_FLAGS, lists=True)
    shared.add_scoring(parser)
    options.add_reading(parser, shared.FIELDS)


def run(args: argparse.Namespace) -> None:
    """Evaluates every combination of the search flags' values, and prints the tables or JSON."""
    shared.use_device(args.device)
    given = options.given(args, "device", "format")
    grid = {name: given.pop(name) for name in SEARCH_FLAGS if name in given}
    shared.print_scores(catjax.sweep(grid=grid, **given), args.format)
