"""Check each sentence of summaries against its article, and show the evidence."""

import argparse
import json
from typing import Any

import catjax
from catjax.cli import options
from catjax.cli.options import printable
from catjax.cli.summaries import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax check`."""
    parser.add_argument(
        "--articles",
        required=True,
        action=options.AppendSource,
        metavar="FILE",
        help="any source that `summarize` reads; may be repeated",
    )
    parser.add_argument(
        "--summaries",
        action=options.AppendSource,
        metavar="FILE",
        help="matched by id, or else by position; may be repeated "
        "(default: a column of the articles' file)",
    )
    options.add_checker(parser)
    parser.add_argument(
        "--output", metavar="OUT", help="a .jsonl, .csv or .tsv file; - prints JSON Lines"
    )
    options.add_device(parser)
    options.add_reading(parser, ("article", "summary", "prediction"))


def run(args: argparse.Namespace) -> None:
    """Checks the summaries, and prints the flagged sentences or writes --output."""

    def show(row: dict[str, Any]) -> None:
        article = row.pop("article")
        if args.output:
            print(json.dumps(row, ensure_ascii=False))
        else:
            print(f"{printable(row['id'])}: support {row['support']:.2f}{flagged(row, article)}")

    shared.use_device(args.device)
    output = show if args.output in (None, "-") else args.output
    catjax.check(output=output, **options.given(args, "device", "output"))


def flagged(row: dict[str, Any], article: str) -> str:
    """Formats each flagged sentence of a row above its evidence. A break starts each line."""
    lines = []
    for sentence in row["sentences"]:
        if not sentence["supported"]:
            evidence = [article[start:end] for start, end in sentence["evidence"]]
            lines.append(
                f"  not supported ({sentence['support']:.2f}): {printable(sentence['text'])}"
            )
            lines += [f"    why: {printable(reason)}" for reason in sentence["reasons"]]
            lines += [f"    evidence: {printable(text)}" for text in evidence or ["none"]]
    return "".join(f"\n{line}" for line in lines)
