"""Describe corpora: their lengths, and how much their summaries copy."""

import argparse
import json

import catjax
from catjax.cli import options

_FORMATS = {"pairs": ",", "sentences": ".2f", "words": ".1f", "coverage": ".2f", "density": ".2f"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax stats`."""
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="each gets a row")
    options.add_printing(parser)
    options.add_reading(parser, ("summary", "article"))


def run(args: argparse.Namespace) -> None:
    """Prints the statistics as JSON, or as a table with a row for each source."""
    from catjax.evaluation.report.table import Column, Table

    reading = options.given(args, "sources", "format")
    found = {source: catjax.stats(source, **reading) for source in args.sources}
    if args.format == "json":
        print(json.dumps({"corpora": [{"name": name, **row} for name, row in found.items()]}))
        return
    columns = [Column(key.capitalize(), _FORMATS.get(key, ".1f")) for key in found[args.sources[0]]]
    rows = [[name, *row.values()] for name, row in found.items()]
    title = "Means by summary, and the percentage of pairs in each bin of density"
    print(Table("stats", title, [Column("Corpus"), *columns], rows).render(args.format), end="")
