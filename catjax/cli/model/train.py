"""Train a model, or resume its run."""

import argparse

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
    options.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    """Joins any other hosts and trains, or with --dry-run prints the resolved config."""
    from catjax.io import paths
    from catjax.jobs.train import describe
    from catjax.models import devices
    from catjax.models.families import load_config

    config = load_config(args.config, args.overrides)
    if not args.dry_run and not (args.data and args.workdir):
        raise CatjaxError("train needs --data and --workdir, or --dry-run")
    if args.dry_run:
        print(describe(config, paths.path(args.data) if args.data else None))
        return
    options.join_hosts(args)
    devices.require(args.device)
    catjax.train(config, data=args.data, workdir=args.workdir, profile=args.profile)
