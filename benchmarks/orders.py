"""How often ordered lengths are met, at what ROUGE and cost. docs/benchmarks.md has the figures.

Summaries are kept in --out, so a stopped job resumes and a finished one only prints.
"""

import argparse
import dataclasses
import functools
import itertools
import json
import pathlib
import statistics
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

import catjax
from catjax.data.records import Record
from catjax.data.sources.reader import Reader
from catjax.evaluation import uncertainty
from catjax.evaluation.metrics.rouge import F1, KINDS, USUAL_KINDS, Scorer
from catjax.jobs.summarize import summarize_records
from catjax.text.lengths import Lengths, count_words, has_end_mark
from catjax.text.sentences import split_sentences

#: The orders, as a number of sentences and the most words in each.
_ORDERS = ((3, 20), (1, 30))
_TOKENS_PER_WORD = 4 / 3  # What a user might assume, to turn an order into --max-length.
_TURNS = 2


class Bench:
    """The measurements of one model. Each job on the command line is a method."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.out = args, args.out / args.model
        self.load = functools.cache(lambda: catjax.load(args.model))
        read = itertools.islice(Reader().read(f"{args.data}/{args.file}.jsonl.gz"), args.articles)
        self.records = [dataclasses.replace(record, keywords=()) for record in read]

    def decode(self, name: str, records: Sequence[Record], **search: Any) -> list[str]:
        """Returns the records' summaries, from --out if it has them."""
        file = self.out / f"{pathlib.Path(self.args.file).name}-{self.args.articles}-{name}.jsonl"
        if not file.exists():
            model, start = self.load(), time.monotonic()
            search["batch_size"] = self.args.batch_size
            summarize_records(model, iter(records), search, str(file))
            print(f"{name}: {time.monotonic() - start:.0f} s of wall time, with compiling")
        return _summaries(file)

    def plain(self) -> list[str]:
        """Returns the summaries without an order."""
        if self.args.plain:
            return _summaries(self.args.plain)[: len(self.records)]
        return self.decode("plain", self.records)

    def quality(self) -> None:
        """Prints each order's results, beside the plain summary cut to it in two ways."""
        # An article that comes twice in succession is encoded only once.
        pairs = [_ordered(record, *order) for record in self.records for order in _ORDERS]
        found, plain = self.decode("ordered", pairs), self.plain()
        for number, (sentences, words) in enumerate(_ORDERS):
            ordered, lengths = found[number :: len(_ORDERS)], Lengths(sentences, words)
            each = [
                "\n".join(_first_words(x, words) for x in split_sentences(text)[:sentences])
                for text in plain
            ]
            in_all = [_first_words(text, sentences * words) for text in plain]
            self.show("ordered", lengths, ordered)
            self.show("plain, each sentence cut", lengths, each, ordered)
            self.show(f"plain, cut to {sentences * words} words", lengths, in_all, ordered)
            self.show("plain", lengths, plain, ordered)

    def limit(self) -> None:
        """Prints how well --max-length alone meets each order."""
        for sentences, words in _ORDERS:
            tokens = round(sentences * words * _TOKENS_PER_WORD)
            found = self.decode(f"max_length{tokens}", self.records, max_length=tokens)
            self.show(f"--max-length {tokens}", Lengths(sentences, words), found)

    def cost(self) -> None:
        """Prints the wall time with each order and with a ban, and its ratio to the plain time.

        The settings take turns, so that changes in the machine's load affect all alike.
        """
        model, settings = self.load(), {"plain": self.records}
        for order in _ORDERS:
            settings["{} x {}".format(*order)] = [_ordered(each, *order) for each in self.records]
        settings["ban"] = [
            dataclasses.replace(record, banned=(max(text.split(), key=len),))
            for record, text in zip(self.records, self.plain(), strict=True)
        ]
        seconds = np.zeros((1 + _TURNS, len(settings)))  # The first turn compiles.
        for turn, (number, records) in itertools.product(
            range(1 + _TURNS), enumerate(settings.values())
        ):
            start = time.monotonic()
            list(model.stream(records, batch_size=self.args.batch_size))
            seconds[turn, number] = time.monotonic() - start
        means = seconds[1:].mean(0)
        for name, mean in zip(settings, means, strict=True):
            print(f"| {name} | {mean:.1f} s | {mean / means[0]:.2f} |")

    def show(
        self, name: str, lengths: Lengths, texts: list[str], ordered: list[str] | None = None
    ) -> None:
        """Prints a row: how many texts meet the order, their ROUGE-1, and the lead of `ordered`."""

        def rouge(summaries: list[str]) -> np.ndarray:
            each = Scorer().score_all([[record.summary] for record in self.records], summaries)
            return each[:, [KINDS.index(USUAL_KINDS[0])], F1]

        # Here even a bullet must end with its full stop.
        met = sum(
            not lengths.unmet(x) and all(map(has_end_mark, split_sentences(x))) for x in texts
        )
        lead = ""
        for change, interval in uncertainty.means(rouge(ordered) - rouge(texts)) if ordered else ():
            lead = "{:+.2f} ({:+.2f} to {:+.2f})".format(change, *interval or (np.nan, np.nan))
        order = f"{lengths.sentences} x {lengths.sentence_words}"
        words = statistics.mean(map(count_words, texts))
        cells = order, name, f"{met} of {len(texts)}", f"{rouge(texts).mean():.2f}", lead
        print(f"| {' | '.join(cells)} | {words:.0f} |", flush=True)


def _ordered(record: Record, sentences: int, words: int) -> Record:
    return dataclasses.replace(record, sentences=sentences, sentence_words=words)


def _first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def _summaries(file: pathlib.Path) -> list[str]:
    return [json.loads(line)["summary"] for line in file.read_text().splitlines()]


def main() -> None:
    """Runs the jobs that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=("quality", "limit", "cost"))
    parser.add_argument("--data", required=True)
    parser.add_argument("--file", default="cnndm-train/test-cased", help="in the data folder")
    parser.add_argument("--model", default="facebook/bart-large-cnn")
    parser.add_argument("--out", type=pathlib.Path, default="runs/orders")
    parser.add_argument("--articles", type=int, default=100, help="the first so many")
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--plain", type=pathlib.Path, help="their summaries without keywords")
    args = parser.parse_args()
    bench = Bench(args)
    for job in args.jobs:
        getattr(bench, job)()


if __name__ == "__main__":
    main()
