"""What `evaluate` and `sweep` share: the options of an evaluation, and its outputs."""

import argparse
import dataclasses
import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from catjax.cli import options
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.evaluation.corpus import Corpus, System

FIELDS = ("summary", "article")
BOTH_ROLES = (*FIELDS, "prediction")
_TABLES = (
    "rouge",
    "differences",
    "precision-recall",
    "by-density",
    "traits",
    "spans",
    "beta",
    "summaries",
)


def add_inputs(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--references",
        required=required,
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
    parser.add_argument("--articles", metavar="FILE", help="if the references' file lacks them")


def read_inputs(args: argparse.Namespace, needs_articles: bool) -> tuple["Corpus", list["System"]]:
    from catjax.evaluation.corpus import Corpus

    reader = options.reader(args, BOTH_ROLES)
    corpus = Corpus.read(reader, args.references, args.articles, needs_articles, args.predictions)
    return corpus, corpus.systems(args.predictions, args.prediction_encoding)


def add_printing(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--format",
        type=str.lower,
        choices=("text", "markdown", "latex", "csv", "json"),
        default="text",
        help="of what is printed",
    )
    group.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )


def add_scoring(parser: argparse.ArgumentParser) -> None:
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
    add_printing(parser)
    parser.add_argument("--report", metavar="OUT.html", help="write the report, with the analyses")
    parser.add_argument(
        "--examples",
        type=options.whole,
        default=100,
        metavar="N",
        help="articles in the report (default: 100)",
    )
    parser.add_argument("--tables", metavar="FOLDER", help="write Markdown, LaTeX and CSV tables")


def check_outputs(args: argparse.Namespace, inputs: Sequence[str]) -> None:
    """Fails before the work, not after it."""
    from catjax import storage
    from catjax.data.sources.reader import files_in
    from catjax.evaluation import table
    from catjax.evaluation.corpus import split_name

    if args.report and not args.report.lower().endswith((".html", ".htm")):
        raise CatjaxError(f"--report {args.report}: the name must end in .html")
    if args.tables and os.path.isfile(args.tables):
        raise CatjaxError(f"--tables {args.tables} is a file; give a folder")
    outputs = [("--report", args.report)] * bool(args.report)
    if args.tables and (folder := storage.path(args.tables)).is_dir():
        names = [f"{name}.{suffix}" for name in _TABLES for suffix in table.SUFFIXES.values()]
        outputs += [
            ("--tables", folder / f"{p}{name}") for name in names for p in ("", "published-")
        ]
    for option, output in outputs:
        storage.protect(files_in(split_name(source)[1] for source in inputs), output, option)


def baseline(args: argparse.Namespace, names: Sequence[str]) -> int:
    if args.baseline and args.baseline not in names:
        raise CatjaxError(f"--baseline {args.baseline} is none of {', '.join(names)}")
    return names.index(args.baseline) if args.baseline else 0


def score(
    args: argparse.Namespace,
    corpus: "Corpus",
    systems: Sequence["System"],
    analyze: bool,
    by_density: bool = False,
) -> None:
    from catjax import storage
    from catjax.evaluation import published, table, tables
    from catjax.evaluation.report import report
    from catjax.evaluation.results import Evaluation
    from catjax.evaluation.rouge import PRESETS

    changes = {key: value for key in ("stem", "split") if (value := vars(args)[key]) is not None}
    scorer = dataclasses.replace(PRESETS[args.preset], **changes)
    first = baseline(args, [system.name for system in systems])
    evaluation = Evaluation.run(corpus, systems, scorer, first, analyze)
    evaluation = evaluation.by_density() if by_density else evaluation
    measured = tables.of(evaluation)
    everything, files = published.beside(measured, args.preset), {}
    if args.report:
        files[storage.path(args.report)] = report(evaluation, everything, args.examples)
    if args.tables:
        folder = storage.path(args.tables)
        files[folder / "summaries.csv"] = tables.by_summary(evaluation).render("csv")
        for kind, suffix in table.SUFFIXES.items():
            files |= {folder / f"{each.name}.{suffix}": each.render(kind) for each in everything}
    for name, text in files.items():
        with storage.new_file(name) as file:
            file.write(text)
    if args.format == "json":
        print(json.dumps(evaluation.to_json()))
    else:  # A CSV file holds one table.
        print(table.render(measured[:1] if args.format == "csv" else measured, args.format), end="")
