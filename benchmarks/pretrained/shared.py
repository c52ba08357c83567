"""The flags, cached summaries and ROUGE tables of the benchmarks of pretrained models."""

import argparse
import dataclasses
import json
import pathlib
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

import catjax
from catjax.data.records import Record
from catjax.decoding.summarizer import Summary
from catjax.evaluation import uncertainty
from catjax.evaluation.metrics.rouge import F1, KINDS, USUAL_KINDS, Scorer
from catjax.io import paths

BART = "facebook/bart-large-cnn"


def make_parser(description: str | None, articles: int) -> argparse.ArgumentParser:
    """Returns a parser with the common flags. `articles` is the default of --articles."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", default=BART)
    parser.add_argument("--articles", type=int, default=articles)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument(
        "--out",
        type=pathlib.Path,
        default="runs/pretrained",
        help="where summaries are cached; delete it after a change to catjax",
    )
    return parser


class CachedModel:
    """The model of --model. Its summaries are cached in --out, so a stopped run resumes."""

    def __init__(self, args: argparse.Namespace, precision: str = "float32") -> None:
        self.summarizer = catjax.load(args.model, precision=precision)
        self.folder = args.out / args.model.replace("/", "--")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._batch_size, self._file = args.batch_size, self.folder / f"{precision}.jsonl"
        self._file.touch()
        self._cache = dict(map(json.loads, self._file.read_text().splitlines()))

    def decode(self, records: Sequence[Record], **options: Any) -> list[Summary]:
        """Returns each record's raw summary. `options` are those of `Summarizer.decode`."""
        options = {"raw": True, **options}
        keys = [paths.sha256(f"{record.to_json()}{options}".encode()) for record in records]
        new = {key: r for key, r in zip(keys, records, strict=True) if key not in self._cache}
        found = self.summarizer.stream(new.values(), batch_size=self._batch_size, **options)
        for key, summary in zip(new, found, strict=True):
            if summary.error:
                raise SystemExit(f"error: {summary.error}")
            self._cache[key] = dataclasses.asdict(summary)
            with self._file.open("a") as file:
                print(json.dumps([key, self._cache[key]]), file=file)
        return [Summary(**self._cache[key]) for key in keys]

    def summarize(self, records: Sequence[Record], **options: Any) -> list[str]:
        """Returns the text of each record's summary."""
        return [found.summary for found in self.decode(records, **options)]


def print_header(*columns: str) -> None:
    """Prints the header of a table whose rows `print_row` prints."""
    columns += ("ROUGE-1", "ROUGE-2", "ROUGE-Lsum", "Words")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def print_row(
    cells: Sequence[object],
    records: Sequence[Record],
    summaries: Sequence[str],
    baseline: Sequence[str] = (),
) -> None:
    """Prints the cells, then ROUGE with its change from `baseline` and a paired 95% interval."""

    def scores(texts: Sequence[str]) -> np.ndarray:
        each = Scorer().score_all([[record.summary] for record in records], texts)
        return each[:, list(map(KINDS.index, USUAL_KINDS)), F1]

    own = scores(summaries)
    rouge = [f"{mean:.2f}" for mean in own.mean(0)]
    changes = uncertainty.means(own - scores(baseline)) if baseline else ()
    for i, (change, interval) in enumerate(changes):
        rouge[i] += " ({:+.2f}; {:+.2f} to {:+.2f})".format(change, *interval or (np.nan, np.nan))
    words = statistics.mean(len(summary.split()) for summary in summaries)
    print(f"| {' | '.join(map(str, [*cells, *rouge]))} | {words:.0f} |", flush=True)
