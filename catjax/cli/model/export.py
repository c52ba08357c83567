"""Write a run's best checkpoint as a self-contained model folder."""

import argparse

import catjax
from catjax.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax export`."""
    parser.add_argument("run", metavar="RUN", help="the --workdir of `train`")
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--step", type=options.positive, help="a kept checkpoint (default: lowest validation loss)"
    )
    which.add_argument(
        "--average", type=options.positive, metavar="N", help="the mean of the last N checkpoints"
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("catjax", "transformers"),
        default="catjax",
        help="transformers needs a run that started from a pretrained model",
    )
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="the model's defaults, as in decode.beam=4",
    )


def run(args: argparse.Namespace) -> None:
    """Exports the checkpoint, using only the CPU."""
    from catjax.models import devices

    devices.require("cpu")  # A trainer may hold the accelerator.
    catjax.export(**options.given(args))
