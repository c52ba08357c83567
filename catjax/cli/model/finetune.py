"""Fine-tune a model on a file of articles and summaries, and export it."""

import argparse
import textwrap

import catjax
from catjax.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `catjax finetune`."""
    parser.add_argument(
        "pairs",
        nargs="+",
        metavar="PAIRS",
        help="any source that `prepare` reads. "
        "Overrides such as train.learning_rate=1e-4 also go here",
    )
    parser.add_argument(
        "--model",
        required=True,
        metavar="BASE",
        help="a pretrained model by its folder or hub name, or a folder that `export` wrote",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write")
    budget = parser.add_argument_group(
        "budget (it ends at the first limit; default: 60 minutes or 3 epochs)"
    )
    budget.add_argument("--minutes", type=float, metavar="X", help="of training")
    budget.add_argument("--epochs", type=float, metavar="X", help="passes over the pairs")
    budget.add_argument("--steps", type=options.positive, metavar="N", help="updates")
    parser.add_argument(
        "--validation",
        action="append",
        metavar="SOURCE",
        help="validation pairs; may be repeated (default: up to 64 of the pairs)",
    )
    options.add_style(parser, "for records that have none (default: bullets)")
    parser.add_argument(
        "--adapter-rank",
        type=options.whole,
        metavar="R",
        help="train only low-rank adapters, or with 0 all weights "
        "(default: 16 for a model of over 200 million parameters, else 0)",
    )
    parser.add_argument(
        "--articles",
        type=options.whole,
        metavar="N",
        help="validation articles to summarize before and after (default: 50)",
    )
    options.add_checker(parser, "overlap", threshold=False)
    parser.add_argument(
        "--workdir", metavar="FOLDER", help="for the data, checkpoints and logs (default: DIR-work)"
    )
    options.add_device(parser)
    options.add_reading(parser, ("article", "summary"))


def run(args: argparse.Namespace) -> None:
    """Fine-tunes, and prints the scores and examples from before and after."""
    from tabulate import tabulate

    from catjax.models import devices

    devices.require(args.device)
    pairs, overrides = options.split_overrides(args.pairs)
    tuned = catjax.finetune(pairs, overrides=overrides, **options.given(args, "pairs", "device"))
    for example in tuned.examples:
        print(options.printable(example["id"]))
        for part in ("reference", "before", "after"):
            text = "\n".join(map(options.printable, example[part].splitlines()))
            print(f"  {part:<10} {textwrap.indent(text, ' ' * 13).lstrip()}")
        print()
    if rows := [(name, score, tuned.after[name]) for name, score in tuned.before.items()]:
        print(tabulate(rows, ("", "before", "after"), floatfmt=".1f"))
