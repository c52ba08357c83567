"""Train a model, or resume its run."""

import argparse
import re

import catjax
from catjax.cli import options
from catjax.errors import CatjaxError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax train`."""
    options.add_config(parser)
    parser.add_argument("--data", metavar="DATA", help="the folder that `prepare` wrote")
    parser.add_argument("--workdir", metavar="RUN", help="the folder for checkpoints and logs")
    parser.add_argument(
        "--dry-run", action="store_true", help="print the config and the parameter count, and stop"
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as in train.steps=1000")
    options.add_device(parser)
    parser.add_argument(
        "--profile",
        type=options.whole,
        default=0,
        metavar="N",
        help="record a profiler trace of N steps, after the first 10, in RUN/tensorboard",
    )
    hosts = parser.add_argument_group("several hosts, each of which runs the same command")
    hosts.add_argument(
        "--distributed", action="store_true", help="find the others through Slurm or Cloud TPU"
    )
    hosts.add_argument(
        "--coordinator", type=_address, metavar="NAME:PORT", help="or else, where host 0 listens"
    )
    hosts.add_argument(
        "--host", type=options.part, metavar="I/N", help="with it, this host's number from 0"
    )


def _address(text: str) -> str:
    if not re.fullmatch(r"\S+:\d{1,5}", text):
        raise argparse.ArgumentTypeError(f"expected NAME:PORT, as in node1:7700, not '{text}'")
    return text


def run(args: argparse.Namespace) -> None:
    """Joins any other hosts and trains, or with --dry-run prints the resolved config."""
    from catjax.io import paths
    from catjax.jobs.train import describe
    from catjax.models import devices
    from catjax.models.families import load_config
    from catjax.training import hosts

    config = load_config(args.config, args.overrides)
    if not args.dry_run and not (args.data and args.workdir):
        raise CatjaxError("train needs --data and --workdir, or --dry-run")
    if (args.coordinator is None) != (args.host is None):
        raise CatjaxError("--coordinator and --host need each other")
    if args.dry_run:
        print(describe(config, paths.path(args.data) if args.data else None))
        return
    if args.distributed or args.coordinator:
        hosts.join(args.coordinator, args.host)
    devices.require(args.device)
    catjax.train(config, data=args.data, workdir=args.workdir, profile=args.profile)
