"""Turn saved news pages into articles with summaries."""

import argparse

import catjax
from catjax.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax extract`."""
    parser.add_argument(
        "pages", nargs="+", metavar="PAGES", help="HTML or WARC files, or folders of them"
    )
    parser.add_argument("--out", required=True, metavar="OUT.jsonl", help="the file to write")
    parser.add_argument("--language", type=str.lower, default="en", help="to keep (default: en)")
    options.add_workers(parser)


def run(args: argparse.Namespace) -> None:
    """Extracts the pairs, and prints how many pages were kept and why the others were dropped."""
    found = catjax.extract(**options.given(args))
    print(f"{found.pairs + sum(found.dropped.values()):,} pages: {found.pairs:,} pairs")
    for reason, count in found.dropped.items():
        print(f"  {count:>9,}  dropped: {reason}")
