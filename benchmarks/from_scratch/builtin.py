"""Builds and measures the built-in model. docs/benchmarks.md has the figures.

`build` trains it and replaces its folder. `test` scores a --model on the test files, beside the
baselines, and keeps its summaries in --out. `recite` looks for training text in its summaries.
"""

import argparse
import json
import pathlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

import catjax
from benchmarks.datasets import read_records
from benchmarks.from_scratch import methods
from benchmarks.pretrained.shared import print_header, print_row
from benchmarks.publishing import reading
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.evaluation.words import words_of
from catjax.models import exported

#: Each style's test file, and its Lead baseline.
_TESTS = {"bullets": ("cnndm-test/cased", "lead-3"), "long": ("long/test", "lead-1")}
_TRAINING = "cnndm-train/train", "cnndm-train/train-detokenized", "long/train-00", "long/train-01"
_READ, _RECITED_WORDS = 100, 6


def build(args: argparse.Namespace) -> None:
    """Runs the recipe's stages that are not finished, and exports the last into the package."""
    methods.export(methods.Stages(args.data, args.out).distilled(), exported.BUILTIN_FOLDER)


def summaries(
    args: argparse.Namespace, records: Sequence[Record], style: str, raw: bool
) -> tuple[list[str], float]:
    """Returns the model's summaries and the CPU seconds that each took, which --out keeps."""
    file = args.out / f"{args.model.split('/')[-1]}-{style}-{len(records)}{'-raw' * raw}.json"
    if not file.exists():
        model = catjax.load(args.model, precision=args.precision)
        options: dict[str, Any] = {"style": style}
        if style == "long" and model.generator.revision:  # A pretrained model has no such style.
            options = {"sentences": 1}
        start = time.process_time()
        texts = model.summarize([x.article for x in records], raw=raw, keep_going=True, **options)
        args.out.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([texts, (time.process_time() - start) / len(texts)]))
    texts, seconds = json.loads(file.read_text())
    return texts, seconds


def test(args: argparse.Namespace) -> None:
    """Prints each system's ROUGE with its change from Lead, and the model's from the ranker."""
    for style in args.styles:
        name, lead_name = _TESTS[style]
        records = read_records(args.data, name)[:: args.every]
        articles = [record.article for record in records]
        lead = catjax.load(lead_name).summarize(articles, raw=True)
        print_header(style, "CPU seconds")
        print_row([lead_name, ""], records, lead)
        for raw in (True, False) if args.raw else (False,):
            texts, seconds = summaries(args, records, style, raw)
            print_row([args.model + " --raw" * raw, f"{seconds:.3f}"], records, texts, lead)
        extracted = _as_long_as(texts, articles, style)
        print_row(["extractive, as long", ""], records, extracted, lead)
        print_row([f"{args.model} against that", ""], records, texts, extracted)
        whole = methods.whole_share(articles, texts)
        print(f"\nFailed records: {texts.count('')}. Whole sentences: {whole:.0%}\n")
        if args.sheets:
            read = [(n + args.offset) % len(texts) for n in spread(range(len(texts)), _READ)]
            row = reading.Row([articles[n] for n in read], {"default": [texts[n] for n in read]})
            reading.write(row, style, args.sheets)


def _as_long_as(texts: list[str], articles: list[str], style: str) -> list[str]:
    """Returns the ranker's whole sentences, with a mean length that is near that of `texts`."""

    def mean_words(each: list[str]) -> float:
        return sum(len(text.split()) for text in each) / len(each)

    ranker, words, found = catjax.load("extractive"), mean_words(texts), texts
    for _ in range(2):  # The first pass shows how far the length is from what was asked for.
        words *= mean_words(texts) / mean_words(found)
        found = ranker.summarize(articles, style, chosen_words=round(words), raw=True)
    return found


def recite(args: argparse.Namespace) -> None:
    """Counts the runs of words in summaries that the input lacks and a training text has.

    The inputs are the openings of training articles, which invite the model to go on. The free
    search has no cost for leaving the input, and has a minimum length.
    """
    training = [record for name in _TRAINING for record in read_records(args.data, name)]
    openings = [" ".join(record.article.split()[:60]) for record in spread(training, 300)]
    free: dict[str, Any] = {"splice_cost": 0, "beta": 0, "min_length": 60, "no_repeat_ngram": 3}
    searches: dict[str, dict[str, Any]] = {"Default": {}, "Free": free | {"raw": True}}
    model, novel = catjax.load(args.model), {}
    for name, options in searches.items():
        novel[name] = [
            set(_runs(summary)).difference(_runs(opening))
            for style in _TESTS
            for opening, summary in zip(
                openings, model.summarize(openings, style, keep_going=True, **options), strict=True
            )
        ]
    wanted = set().union(*novel["Default"], *novel["Free"])
    texts = (text for record in training for text in (record.article, record.summary))
    recited = set().union(*(wanted.intersection(_runs(text)) for text in texts))
    for name, each in novel.items():
        found = sorted(" ".join(run) for own in each for run in own & recited)
        print(f"{name}: {len(found)} of {sum(map(len, each))} new runs, in {len(each)} summaries")
        print(*found, sep="\n")


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = words_of(text)
    return zip(*(words[i:] for i in range(_RECITED_WORDS)), strict=False)


def main() -> None:
    """Runs one of the jobs."""
    jobs = {job.__name__: job for job in (build, test, recite)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--out", type=pathlib.Path, default="runs/builtin")
    parser.add_argument("--model", default=exported.BUILTIN)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--styles", nargs="+", choices=_TESTS, default=list(_TESTS))
    parser.add_argument("--every", type=int, default=1, help="takes every Nth test article")
    parser.add_argument("--raw", action="store_true", help="adds a row for the raw summaries")
    parser.add_argument("--sheets", type=pathlib.Path, help="a folder for the reading sheets")
    parser.add_argument("--offset", type=int, default=0, help="shifts the sample that is read")
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
