"""Score, compare and analyze systems' summaries."""

import argparse

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_inputs(parser, required=True)
    parser.add_argument(
        "--analyze",
        action="store_true",
        help="add repetition, copied spans, keywords, unsupported facts and the extractive oracle",
    )
    parser.add_argument(
        "--by-density",
        action="store_true",
        help="also score the articles with abstractive, mixed and extractive references apart",
    )
    shared.add_scoring(parser)
    options.add_reading(parser, shared.BOTH_ROLES)


def run(args: argparse.Namespace) -> None:
    scores = catjax.evaluate(**options.given(args, "format") | shared.inputs(args))
    shared.print_scores(scores, args.format)
