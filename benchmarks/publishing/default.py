"""Compares a model's default summaries with its raw ones, and writes sheets for a blind reading.

Half of the articles are from CNN/DailyMail, and half from the Guardian.
"""

import argparse
import pathlib
import time
from collections.abc import Sequence
from typing import Any

import catjax
from benchmarks.datasets import read_records
from benchmarks.pretrained.shared import print_header, print_row
from benchmarks.publishing import reading
from benchmarks.publishing.searches import cached_searches
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.text.sentences import split_sentences

FILES = {
    "test": ("cnndm-test/cased", "long/test"),
    "dev": ("cnndm-test/dev-cased", "long/validation"),
}


def sample(data: str, split: str, count: int, number: int = 1) -> list[Record]:
    """Returns evenly spaced records of the split's two files, alternately.

    The sample of each `number` leaves out the records of the samples before it.
    """
    halves = []
    for records in (read_records(data, name) for name in FILES[split]):
        for _ in range(number - 1):
            used = {record.article for record in spread(records, count // 2)}
            records = [record for record in records if record.article not in used]
        halves.append(spread(records, count // 2))
    return [record for pair in zip(*halves, strict=False) for record in pair]


def replaced_share(summaries: Sequence[Summary]) -> str:
    """Returns how many of the sentences that the model wrote were replaced or dropped."""
    rejected = sum(len(each.rejected) for each in summaries)
    kept = sum(len(split_sentences(each.summary)) - len(each.replaced) for each in summaries)
    return f"{rejected / (rejected + kept):.1%} ({rejected} of {rejected + kept})"


def compare(model: Summarizer, records: list[Record], options: dict[str, Any]) -> reading.Row:
    """Prints ROUGE and the replaced share, and returns the summaries of both modes."""
    articles = [record.article for record in records]
    raw = model.decode(articles, raw=True, keep_going=True, **options)
    default = model.decode(articles, keep_going=True, **options)
    texts = {"raw": [x.summary for x in raw], "default": [x.summary for x in default]}
    print_header("Articles", "Mode")
    for name, part in {
        "All": slice(None),
        "CNN/DM": slice(0, None, 2),
        "Guardian": slice(1, None, 2),
    }.items():
        print_row([name, "raw"], records[part], texts["raw"][part])
        print_row([name, "default"], records[part], texts["default"][part], texts["raw"][part])
    print(f"Replaced or dropped: {replaced_share(default)}")
    print(f"Unchanged summaries: {sum(map(reading.same, *texts.values()))}")
    print(f"Failed records: {sum(bool(each.error) for each in default)}")
    return reading.Row(articles, texts)


def time_modes(
    model: Summarizer, records: list[Record], count: int, options: dict[str, Any]
) -> None:
    """Prints the CPU time of both modes on articles that fit the window, after a warm-up."""
    requests = model.requests(records, {"style": options["style"]})
    fitting = [x.document.text for x in requests if not model.generator.overflow(x)]
    if len(fitting) < 2 * count:
        raise SystemExit(f"error: only {len(fitting)} articles fit the window; raise --articles")
    warm_up, articles = fitting[:count], fitting[count : 2 * count]
    seconds = dict.fromkeys((True, False), 0.0)
    for raw in seconds:
        model.decode(warm_up, raw=raw, keep_going=True, **options)
    for raw in (True, False, False, True):  # In this order, a drift affects both alike.
        start = time.process_time()
        model.decode(articles, raw=raw, keep_going=True, **options)
        seconds[raw] += (time.process_time() - start) / (2 * count)
    change = seconds[False] / seconds[True] - 1
    print(
        f"CPU s per article: raw {seconds[True]:.3f}, default {seconds[False]:.3f} ({change:+.1%})"
    )


def main() -> None:
    """Runs the comparison, or with --time only the timing."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--name", required=True, help="names the model's cache and sheets")
    parser.add_argument("--style", default="bullets")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--split", choices=FILES, default="test")
    parser.add_argument("--articles", type=int, default=100)
    parser.add_argument("--sample", type=int, default=1, help="2 takes other articles than 1")
    parser.add_argument("--time", type=int, metavar="N", help="time N articles, without the cache")
    parser.add_argument("--sheets", type=pathlib.Path, help="a folder for the reading sheets")
    parser.add_argument("--cache", type=pathlib.Path, default="runs/publishing")
    args = parser.parse_args()
    model = catjax.load(args.model, precision=args.precision)
    records = sample(args.data, args.split, args.articles, args.sample)
    options = {"style": args.style, "batch_size": args.batch_size}
    if args.time:
        time_modes(model, records, args.time, options)
        return
    with cached_searches(args.cache / f"{args.name}-{args.precision}"):
        row = compare(model, records, options)
    if args.sheets:
        reading.write(row, args.name, args.sheets)


if __name__ == "__main__":
    main()
