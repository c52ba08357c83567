"""The options and helpers that `summarize`, `evaluate`, `sweep` and `judge` share."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from catjax.cli import options
from catjax.cli.summaries.flags import add_flags
from catjax.text.lengths import Lengths

if TYPE_CHECKING:
    from catjax.jobs.evaluate import Scores

#: The fields that get a --FIELD-column option, without and with a column of predictions.
FIELDS = ("summary", "article")
FIELDS_WITH_PREDICTION = (*FIELDS, "prediction")


def add_model(parser: argparse.ArgumentParser) -> None:
    """Adds --model, and the options for its precision, device and keyword corpus."""
    parser.add_argument(
        "--model",
        required=True,
        help="a folder that `export` wrote, a pretrained model's folder or hub name, lead-N, "
        "or extractive:FOLDER for the sentence ranker of a data folder, run or model",
    )
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("auto", "float32", "bfloat16", "int8"),
        default="auto",
        help="of the products (default: bfloat16 on an accelerator that has it, else float32)",
    )
    options.add_device(parser)
    parser.add_argument(
        "--keyword-corpus",
        action=options.AppendSource,
        metavar="SOURCE",
        help="articles to fit the automatic keywords' IDF on",
    )


def use_device(kind: str | None) -> None:
    """Makes JAX use that kind of device, or fails. With no kind, it does not even import JAX."""
    if kind:
        from catjax.models import devices

        devices.require(kind)


def add_inputs(parser: argparse.ArgumentParser, required: bool) -> None:
    """Adds --references, --articles and --predictions, which may be `required`."""
    parser.add_argument(
        "--references",
        action="extend",
        nargs="+",
        metavar="FILE",
        help="the true summaries; each further file adds one for every article",
    )
    parser.add_argument(
        "--predictions",
        required=required,
        action="extend",
        nargs="+",
        metavar="[NAME=]FILE",
        help="one system's summaries, or lead-N; may be repeated",
    )
    parser.add_argument(
        "--articles",
        action=options.AppendSource,
        metavar="FILE",
        help="if no file of references holds them; may be repeated",
    )


def add_scoring(parser: argparse.ArgumentParser) -> None:
    """Adds the options for what is measured, and for how it is printed and saved."""
    group = parser.add_argument_group("scoring")
    group.add_argument(
        "--preset",
        type=str.lower,
        choices=("cnndm", "newsroom"),
        default="cnndm",
        help="score as papers on that data set do (default: cnndm)",
    )
    for flag, about in ("--stem", "stem words"), ("--split", "split one-line summaries"):
        action = argparse.BooleanOptionalAction
        group.add_argument(flag, action=action, help=f"{about} (default: as the preset does)")
    group.add_argument("--baseline", metavar="NAME", help="to compare with (default: the first)")
    group.add_argument(
        "--metrics",
        action="extend",
        type=options.several(str),
        metavar="A,B",
        help="to add to ROUGE, such as support and bertscore",
    )
    options.add_checker(group, "the model of `check` with --metrics support, else overlap")
    group.add_argument(
        "--bertscore-model",
        metavar="NAME",
        help="a RoBERTa, BART or T5 (default: FacebookAI/roberta-large)",
    )
    group.add_argument(
        "--bertscore-layer",
        type=options.positive,
        metavar="N",
        help="of that model (default: the one that the bert-score package takes)",
    )
    lengths = parser.add_argument_group("lengths to measure (default: each record's own)")
    add_flags(lengths, vars(Lengths()))
    options.add_printing(parser)
    parser.add_argument("--report", metavar="OUT.html", help="write the report, with the analyses")
    parser.add_argument(
        "--examples",
        type=options.whole,
        default=100,
        metavar="N",
        help="articles in the report (default: 100)",
    )
    parser.add_argument("--tables", metavar="FOLDER", help="write Markdown, LaTeX and CSV tables")


def inputs(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the references and the predictions as a Python call takes them."""
    from catjax.evaluation.inputs import name_systems

    first, *more = args.references or [None]
    named = args.predictions and name_systems(args.predictions)
    return {"references": first, "more_references": more, "predictions": named}


def print_scores(scores: "Scores", kind: str) -> None:
    """Prints the scores as "json", or as tables in the format `kind`."""
    print(json.dumps(scores.to_json()) + "\n" if kind == "json" else scores.render(kind), end="")
