"""Serve a model over an HTTP API, with a web page to request and check summaries."""

import argparse

import catjax
from catjax.cli import options
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax serve`."""
    shared.add_model(parser)
    parser.add_argument(
        "--host",
        metavar="ADDRESS",
        help="a non-loopback address needs a token in $CATJAX_TOKEN (default: 127.0.0.1)",
    )
    parser.add_argument("--port", type=options.port, help="default: 8000; 0 picks a free port")
    options.add_checker(parser, threshold=False)
    for flag, about in (
        ("--batch-size", "articles per batch (default: 8)"),
        ("--queue", "maximum number of requests in progress (default: 64)"),
        ("--programs", "how many compiled searches to keep (default: 32)"),
    ):
        parser.add_argument(flag, type=options.positive, metavar="N", help=about)


def run(args: argparse.Namespace) -> None:
    """Serves until it is stopped."""
    shared.use_device(args.device)
    catjax.serve(**options.given(args, "device"))
