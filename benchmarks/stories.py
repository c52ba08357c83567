"""Summaries of several articles: their ROUGE, their conflicts, and the time that they take.

`tune` changes one constant at a time on training stories. `validate` scores a model against the
first article's Lead-3. `read` and `conflicts` print what a review needs.
"""

import argparse
import time
from collections.abc import Sequence
from unittest import mock

import catjax
from benchmarks.datasets import read_records
from benchmarks.pretrained import shared
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.text.conflicts import find_conflicts
from catjax.text.ranking import stories
from catjax.text.story import Story

_TRAIN, _VALIDATION = "tasks/several-train", "tasks/several-validation"
_TUNED = (
    (stories, "BASE_AGREEMENT", (0, 1e6)),
    (stories, "REPEATED_SHARE", (0.25, 0.5)),
    (stories, "REPEATED_OWN_SHARE", (0.5, 0.9)),
    (stories, "SURNAME_PENALTY", (1,)),
    (stories, "MAX_SHARE", (0.28, 1)),
    (stories, "LENGTH_FACTOR", (1, 1.4)),
)
_SIZES = (3, 6, 15, 30)


def tune(args: argparse.Namespace) -> None:
    """Prints ROUGE with the shipped constants, and with each one changed."""
    records = spread(read_records(args.data, _TRAIN), args.stories or 600)
    lead = _print_lead(records)
    shared.print_row([args.model], records, _summaries(args.model, records), lead)
    for module, name, values in _TUNED:
        for value in values:
            with mock.patch.object(module, name, value):
                found = _summaries(args.model, records)
            shared.print_row([f"{name}={value}"], records, found, lead)


def validate(args: argparse.Namespace) -> None:
    """Prints the model's ROUGE on the validation stories, with its change from Lead-3."""
    records = read_records(args.data, _VALIDATION)
    records = spread(records, args.stories or len(records))
    lead = _print_lead(records)
    shared.print_row([args.model], records, found := _summaries(args.model, records), lead)
    words = (sum(len(text.split()) for text in each) / len(records) for each in (found, lead))
    print("\nMean words: {:.1f}, against Lead-3's {:.1f}".format(*words))


def read(args: argparse.Namespace) -> None:
    """Prints validation stories' articles and their summaries."""
    records = spread(read_records(args.data, _VALIDATION), args.stories or 50)
    for record, summary in zip(records, _summaries(args.model, records), strict=True):
        articles = (f"Article {number}: {text}" for number, text in enumerate(record.articles))
        print(record.id, *articles, f"Summary: {summary}\n", sep="\n")


def conflicts(args: argparse.Namespace) -> None:
    """Prints the passages of every conflict, in the validation stories and then in the others."""
    for record in (*read_records(args.data, _VALIDATION), *read_records(args.data, _TRAIN)):
        for conflict in find_conflicts(Story(record.articles)):
            print(f"\n{record.id}")
            for x in conflict.passages:
                print(f"{x.article} [{x.figure}] {record.articles[x.article][x.start : x.end]}")


def measure_time(args: argparse.Namespace) -> None:
    """Prints the CPU time per story, for stories made of more and more whole articles."""
    model = catjax.load(args.model)
    texts = [record.article for record in read_records(args.data, "long/validation")[:90]]
    print("| Articles | Seconds | Milliseconds per article |\n|---:|---:|---:|")
    for size in _SIZES:
        batch = [{"articles": texts[at : at + size]} for at in range(0, len(texts), size)]
        model.decode(batch, keep_going=True)  # Compiles the search, and fills the caches of words.
        start = time.process_time()
        model.decode(batch, keep_going=True)
        seconds = (time.process_time() - start) / len(batch)
        print(f"| {size} | {seconds:.2f} | {1000 * seconds / size:.0f} |", flush=True)


def _print_lead(records: Sequence[Record]) -> list[str]:
    shared.print_header("System")
    lead = [each.summary for each in catjax.load("lead-3").stream(records, raw=True)]
    shared.print_row(["lead-3"], records, lead)
    return lead


def _summaries(model: str, records: Sequence[Record]) -> list[str]:
    return [each.summary for each in catjax.load(model).stream(records)]


def main() -> None:
    """Runs one of the jobs."""
    jobs = {job.__name__: job for job in (tune, validate, read, conflicts)} | {"time": measure_time}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--stories", type=int, help="how many, evenly spaced")
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
