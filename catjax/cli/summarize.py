"""Summarize articles with an exported model, a pretrained one or a baseline."""

import argparse
import dataclasses
import itertools
import sys
from typing import TYPE_CHECKING, Any

import catjax
from catjax.cli import options
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.data.sources.reader import Reader
    from catjax.decoding.summarizer import Summarizer

_FIELDS = ("article",)
_SEARCH_OPTIONS = {
    "beam": (int, "beams per article"),
    "beta": (float, "the reward for each keyword used; 0 turns keywords off"),
    "given_beta": (float, "the reward for a keyword of yours, where it differs"),
    "alpha": (float, "scores are divided by length to this power"),
    "length_offset": (int, "5 makes that divisor the length penalty of Wu et al."),
    "coverage_penalty": (float, "the cost of attending to a token more than once"),
    "mask_threshold": (float, "copy only what the model's selector scores above this"),
    "summary_words": (int, "the length to ask a controllable model for"),
    "source": (str, "the publisher whose manner to ask it for"),
    "entity": (str, "the name to ask it for"),
    "num_keywords": (int, "how many keywords to pick by TF-IDF"),
    "keyword_source": (str, "pick them from the part 'seen' or the 'whole' article"),
    "min_length": (int, "in tokens"),
    "max_length": (int, "in tokens"),
    "no_repeat_ngram": (int, "never repeat this many words in a row"),
    "ngram_unit": (str, "count those repeats in 'words' or 'tokens'"),
    "max_copy_words": (int, "copy at most this many words in a row"),
    "stopping": (str, "'exact', or Transformers' rules 'early' and 'heuristic'"),
    "n_best": (int, "summaries per article; --output lists the runners-up"),
    "batch_size": (int, "articles in a batch; each device runs one, and a CPU two"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an article, a saved page, a folder of them, "
        "or any source that `prepare` reads (default: standard input)",
    )
    add_model(parser)
    parser.add_argument(
        "--keywords",
        metavar='"a,b c"',
        help="words and phrases for every article (default: each record's own, else by TF-IDF)",
    )
    parser.add_argument(
        "--require", metavar='"a,b c"', help="keywords to insist on; a failure is reported"
    )
    parser.add_argument(
        "--shard",
        type=options.part,
        default=(0, 1),
        metavar="I/N",
        help="take every Nth record, from the Ith on; I runs from 0 to N-1",
    )
    parser.add_argument(
        "--output",
        metavar="OUT",
        help="a .jsonl, .csv, .tsv or .txt file, or that and .gz; - prints JSON Lines",
    )
    add_search(parser)
    options.add_reading(parser, _FIELDS)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        required=True,
        help="a folder that `export` wrote, a BART or T5 by its folder or hub name, or lead-N",
    )
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("auto", "float32", "bfloat16", "int8"),
        default="auto",
        help="of the weights (default: bfloat16 on an accelerator that has it, else float32)",
    )
    options.add_device(parser)
    options.add_style(parser, "for every article (default: each record's own, else bullets)")
    parser.add_argument(
        "--keyword-corpus", metavar="SOURCE", help="articles to fit the automatic keywords' IDF on"
    )


def load_model(args: argparse.Namespace, reader: "Reader") -> "Summarizer":
    if args.device:
        from catjax import devices

        devices.require(args.device)
    corpus = (r.article for r in reader.read(args.keyword_corpus)) if args.keyword_corpus else None
    return catjax.load(args.model, precision=args.precision, keyword_corpus=corpus)


def add_search(parser: argparse.ArgumentParser, several: bool = False) -> None:
    lists = "; values with commas between are each tried" * several
    search = parser.add_argument_group(f"search (default: the model's own settings{lists})")
    for name, (kind, about) in _SEARCH_OPTIONS.items():
        flag, metavar = "--" + name.replace("_", "-"), {int: "N", float: "X", str: "WORD"}[kind]
        parse = options.several(kind) if several else kind
        search.add_argument(flag, type=parse, metavar=metavar, help=about)


def search_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SEARCH_OPTIONS if (value := vars(args)[name]) is not None}


def run(args: argparse.Namespace) -> None:
    from catjax import storage
    from catjax.cli import summarizing_job
    from catjax.data import outputs
    from catjax.data.records import parse_keywords
    from catjax.data.sources.reader import files_in

    if not args.files and sys.stdin.isatty():
        raise CatjaxError("name a FILE, or pipe an article in")
    reader, sources = options.reader(args, _FIELDS, tolerant=True), args.files or ["-"]
    if args.output not in (None, "-"):
        storage.protect(files_in([*sources, args.keyword_corpus]), args.output, "--output")
        outputs.check_name(storage.path(args.output))
    changes = {"style": args.style} if args.style else {}
    if args.keywords is not None:
        changes["keywords"] = parse_keywords(args.keywords, "--keywords") or ()
    if args.require is not None:
        changes["required"] = parse_keywords(args.require, "--require") or ()
    read = itertools.chain(*(reader.read(source, "test") for source in sources))
    changed = (dataclasses.replace(record, **changes) for record in read)
    records = summarizing_job.select(changed, args.shard, ", ".join(sources))

    model = load_model(args, options.reader(args, _FIELDS))
    summarizing_job.summarize(model, records, search_settings(args), args.output)
