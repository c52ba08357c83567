"""Fit the checker to your own labels of faithful and unfaithful summaries."""

import argparse

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax calibrate`."""
    parser.add_argument(
        "labels", metavar="LABELS", help="articles and summaries, with true or false in `faithful`"
    )
    parser.add_argument("--out", required=True, metavar="OUT.json", help="for --checker to take")
    options.add_checker(parser, threshold=False)
    parser.add_argument(
        "--false-alarms",
        type=float,
        metavar="X",
        help="the share of faithful summaries that may be flagged (default: as bad as a miss)",
    )
    options.add_device(parser)
    options.add_reading(parser, ("article", "summary", "prediction"))


def run(args: argparse.Namespace) -> None:
    """Fits the checker, and writes its file."""
    shared.use_device(args.device)
    catjax.calibrate(**options.given(args, "device"))
