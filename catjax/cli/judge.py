"""Serve a blind study of which summaries people prefer, or print its results."""

import argparse
import json
import logging
import pathlib
import random
from typing import TYPE_CHECKING

from catjax.cli import options, scoring
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.evaluation.judging.study import Item

log = logging.getLogger(__name__)

_MOST_SYSTEMS = 12  # An article then has 66 pairs.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="the SQLite file of texts and votes")
    scoring.add_inputs(parser, required=False)
    parser.add_argument(
        "--sample",
        type=options.positive,
        default=100,
        metavar="N",
        help="articles to draw at random (default: 100)",
    )
    parser.add_argument("--seed", type=options.whole, default=0, metavar="N", help="of that draw")
    parser.add_argument("--no-reference", action="store_true", help="do not judge the references")
    parser.add_argument(
        "--port", type=options.port, default=8765, help="default: 8765; 0 takes a free one"
    )
    parser.add_argument("--results", action="store_true", help="print the results, and stop")
    scoring.add_printing(parser)
    options.add_reading(parser, scoring.BOTH_ROLES)


def run(args: argparse.Namespace) -> None:
    from catjax.evaluation import table
    from catjax.evaluation.judging.study import Study
    from catjax.evaluation.judging.tally import Tally

    if bool(args.references) != bool(args.predictions):
        raise CatjaxError("a new study needs both --references and --predictions")
    if "://" in args.study:
        raise CatjaxError(f"{args.study}: a study must be a local file")
    file = pathlib.Path(args.study).expanduser()
    study = Study.of(file, _items(args)) if args.references else Study(file)
    votes = study.votes()
    log.info("%d of %d votes are in", len(votes), study.size)
    if args.results or args.format != "text":
        tally = Tally.of(study.systems, votes)
        if args.format == "json":
            print(json.dumps(tally.to_json()))
        else:
            tables = tally.tables()[: 1 if args.format == "csv" else None]
            print(table.render(tables, args.format), end="")
        return
    try:
        from catjax.evaluation.judging.server import serve
    except ModuleNotFoundError as error:
        raise CatjaxError(f'the page needs {error.name}: run pip install ".[judge]"') from None
    serve(study, args.port)


def _items(args: argparse.Namespace) -> list["Item"]:
    from catjax.evaluation.judging.study import Item

    corpus, systems = scoring.read_inputs(args, needs_articles=True)
    systems += [corpus.as_system()] * (not args.no_reference)
    if len({system.name for system in systems}) < len(systems):
        raise CatjaxError("a system is called 'reference'; name it otherwise, as NAME=FILE")
    if not 2 <= len(systems) <= _MOST_SYSTEMS:
        raise CatjaxError(f"a study takes 2 to {_MOST_SYSTEMS} systems, not {len(systems)}")
    ids, articles = corpus.ids, corpus.articles
    drawn = random.Random(args.seed).sample(range(len(ids)), min(args.sample, len(ids)))
    return [Item(ids[i], articles[i], {s.name: s.summaries[i] for s in systems}) for i in drawn]
