"""Score, compare and analyze systems' summaries."""

import argparse

from catjax.cli import options, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scoring.add_inputs(parser, required=True)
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
    scoring.add_scoring(parser)
    options.add_reading(parser, scoring.BOTH_ROLES)


def run(args: argparse.Namespace) -> None:
    from catjax.evaluation.corpus import baseline

    scoring.check_outputs(args, [*args.references, *args.predictions, args.articles or ""])
    analyze = args.analyze or bool(args.report)
    needs_articles = analyze or args.by_density or any(map(baseline, args.predictions))
    scoring.score(args, *scoring.read_inputs(args, needs_articles), analyze, args.by_density)
