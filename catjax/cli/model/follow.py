"""Decode each new checkpoint of a run and log its scores, beside the trainer."""

import argparse

import catjax
from catjax.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax follow`."""
    parser.add_argument("run", metavar="RUN", help="the --workdir of `train`")
    parser.add_argument("--data", required=True, help="a folder that `prepare` wrote")
    parser.add_argument(
        "--articles",
        type=options.positive,
        default=500,
        metavar="N",
        help="of its validation set (default: 500)",
    )
    parser.add_argument(
        "--wait",
        type=options.whole,
        default=60,
        metavar="MINUTES",
        help="give up after this long without a new checkpoint (default: 60)",
    )
    options.add_checker(parser, "the run's train.checker")
    options.add_device(parser, default="cpu")


def run(args: argparse.Namespace) -> None:
    """Follows the run, and prints a line of scores for each checkpoint."""
    from catjax.models import devices
    from catjax.training.logs import headline

    devices.require(args.device)
    catjax.follow(
        **options.given(args, "device"), on_step=lambda *x: print(headline(*x), flush=True)
    )
