"""Turn articles and summaries into a tokenized data folder."""

import argparse

import catjax
from catjax.cli import options

_FIELDS = ("article", "summary")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax prepare`."""
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a .jsonl, .json, .csv, .tsv, .xlsx, .parquet or .source file, "
        "a folder of .story files, lines:ARTICLES,SUMMARIES or tfds:NAME; "
        "long=SOURCE or bullets=SOURCE gives its style. "
        "Overrides such as data.vocab_size=8000 also go here",
    )
    options.add_config(parser)
    parser.add_argument("--out", required=True, metavar="DATA", help="the folder to write")
    for split in ("validation", "test"):
        parser.add_argument(
            f"--{split}",
            action="append",
            metavar="SOURCE",
            help=f"{split} pairs; may be repeated (default: the sources' own, or drawn)",
        )
    parser.add_argument(
        "--exclude",
        action="append",
        metavar="SOURCE",
        help="drop the training pairs that `overlap` finds in these articles; may be repeated",
    )
    options.add_style(parser, "for records that have none (default: bullets)")
    parser.add_argument(
        "--tokenizer",
        metavar="FROM",
        help="reuse the tokenizer of a data folder, run, model or pretrained model",
    )
    options.add_workers(parser)
    options.add_reading(parser, _FIELDS)


def run(args: argparse.Namespace) -> None:
    """Writes the data folder, and prints each split's counts of pairs by outcome."""
    sources, overrides = options.split_overrides(args.sources)
    data = catjax.prepare(sources, overrides=overrides, **options.given(args, "sources"))
    for split, counts in data.counts.items():
        print(f"{split}: {counts.pop('pairs', 0):,} pairs")
        for what, count in counts.items():
            print(f"  {count:>9,}  {what}")
