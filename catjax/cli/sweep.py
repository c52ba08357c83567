"""Summarize and evaluate with several settings of the search, loading the model once."""

import argparse
import dataclasses
import itertools
import logging
import math
import tempfile

from catjax.cli import options, scoring, summarize
from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

_MOST_SETTINGS = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="validation articles with their summaries")
    summarize.add_model(parser)
    parser.add_argument("--sample", type=options.positive, metavar="N", help="evenly spaced ones")
    parser.add_argument("--out", metavar="FOLDER", help="keep each setting's summaries")
    summarize.add_search(parser, several=True)
    scoring.add_scoring(parser)
    options.add_reading(parser, scoring.FIELDS)


def run(args: argparse.Namespace) -> None:
    from catjax import storage
    from catjax.cli import summarizing_job
    from catjax.evaluation.corpus import Corpus

    values = summarize.search_settings(args)
    if not 1 < math.prod(map(len, values.values())) <= _MOST_SETTINGS:
        raise CatjaxError(f"give 2 to {_MOST_SETTINGS} settings to try, as in --beta 0,0.5,1,2")
    grid = [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]
    varied = [key for key in values if len(values[key]) > 1]
    names = [",".join(f"{key}={_short(search[key])}" for key in varied) for search in grid]
    scoring.baseline(args, names)
    scoring.check_outputs(args, [args.file])

    for name in names if args.out else ():
        storage.protect([args.file], storage.path(args.out) / f"{name}.jsonl", "--out")
    reader = options.reader(args, scoring.FIELDS)
    corpus = Corpus.read(reader, [args.file], needs_articles=True, split="validation")
    corpus = corpus.sample(args.sample or len(corpus.records))
    records = [dataclasses.replace(r, style=args.style or r.style) for r in corpus.records]
    model = summarize.load_model(args, options.reader(args, ["article"]))
    for search in grid:
        model.check(**search)
    with tempfile.TemporaryDirectory() as scratch:
        systems = []
        for name, search in zip(names, grid, strict=True):
            log.info("%s", name)
            file = str(storage.path(args.out or scratch) / f"{name}.jsonl")
            summarizing_job.summarize(model, iter(records), search, file)
            systems.append(dataclasses.replace(corpus.systems([f"_={file}"])[0], name=name))
    scoring.score(args, corpus, systems, analyze=True)


def _short(value: object) -> str:
    return str(value).removesuffix(".0")
