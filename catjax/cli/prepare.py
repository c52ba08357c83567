"""Turn articles and summaries into a tokenized data folder."""

import argparse
import contextlib
import itertools
import re

from catjax.cli import options, overlap
from catjax.errors import CatjaxError

_FIELDS = ("article", "summary")
_OVERRIDE = re.compile(r"(data|model|train|decode)\.[\w.]+=")


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    from catjax import hub, storage
    from catjax.config import load_config
    from catjax.data.beam import open_cluster
    from catjax.data.prepare import prepare
    from catjax.data.sources.reader import files_in
    from catjax.text.tokenizer import Tokenizer
    from catjax.text.vocabulary import Vocabulary

    config = load_config(args.config, [word for word in args.sources if _OVERRIDE.match(word)])
    sources = [word for word in args.sources if not _OVERRIDE.match(word)]
    if not sources:
        raise CatjaxError("name at least one SOURCE")
    named = [*sources, *(args.validation or []), *(args.test or []), *(args.exclude or [])]
    storage.protect(files_in(named), args.out, "--out")
    tokenizer: Tokenizer | None = None
    if args.tokenizer and hub.is_pretrained(args.tokenizer):
        from catjax.decoding.pretrained import Pretrained

        tokenizer = Pretrained(args.tokenizer).tokenizer().for_training()
    elif args.tokenizer:
        folder = storage.path(args.tokenizer)
        manifest = storage.read_manifest(folder, "data", "run", "model")
        tokenizer = Vocabulary.load(folder, manifest).tokenizer

    reader = options.reader(args, _FIELDS)
    splits = {"train": sources}
    for split in ("validation", "test"):
        splits[split] = vars(args)[split] or [s for s in sources if reader.has_split(s, split)]
    records = {
        split: itertools.chain(*(reader.read(source, split) for source in names))
        for split, names in splits.items()
        if names
    }
    out = storage.path(args.out)
    with open_cluster(args.beam, out) if args.beam else contextlib.nullcontext() as cluster:
        report = prepare(
            records.pop("train"),
            records,
            config.data,
            out,
            default_style=args.style or "bullets",
            tokenizer=tokenizer,
            workers=args.workers,
            cluster=cluster,
            excluded=args.exclude and overlap.index(args, args.exclude),
        )
    for split, counts in report.items():
        print(f"{split}: {counts.pop('pairs', 0):,} pairs")
        for what, count in counts.items():
            print(f"  {count:>9,}  {what}")
