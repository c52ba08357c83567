"""Score, compare and analyze systems' summaries."""

import argparse

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax evaluate`."""
    shared.add_inputs(parser, required=True)
    parser.add_argument(
        "--analyze",
        action="store_true",
        help="add support, repetition, copied spans, keywords, unsupported facts and the oracle",
    )
    parser.add_argument(
        "--by-density",
        action="store_true",
        help="also score the articles with abstractive, mixed and extractive references apart",
    )
    shared.add_scoring(parser)
    options.add_reading(parser, shared.FIELDS_WITH_PREDICTION)


def run(args: argparse.Namespace) -> None:
    """Evaluates the systems, and prints their tables or JSON."""
    scores = catjax.evaluate(**options.given(args, "format") | shared.inputs(args))
    shared.print_scores(scores, args.format)
