"""ROUGE of a joint model on real news. docs/benchmarks.md has the method and figures.

`tune` varies one search setting at a time around the model's own, on validation data.
`test` scores the model with and without keyword coverage beside the baselines, on test data.
"""

import argparse
import dataclasses
import json
import pathlib
import statistics
import time
from collections.abc import Sequence
from typing import Any

import catjax
from catjax.data.records import Record
from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.decoding.summarizer import Summarizer
from catjax.evaluation.metrics.rouge import Scorer, rouge

# The file starts with all its CNN articles, so a prefix would be no fair sample.
_CNNDM_STRIDE = 11
_RELEASED = ("pointer-gen", "pointer-gen-cov")
_SHARED_GRID: dict[str, list[Any]] = {
    "beta": [0.0, 1.0, 2.0, 3.0],
    "keyword_source": ["seen", "whole"],
    "no_repeat_ngram": [0, 2, 3],
}
_GRIDS = {
    "cnndm-train": _SHARED_GRID | {"min_length": [55, 70, 85, 100]},
    "long": _SHARED_GRID | {"min_length": [35, 42, 46, 50, 58]},
}


def heading(title: str) -> None:
    """Prints the header of a Markdown table of ROUGE scores."""
    print(f"\n| {title} | ROUGE-1 | ROUGE-2 | ROUGE-Lsum | Words |\n|---|---:|---:|---:|---:|")


def row(name: str, records: Sequence[Record], summaries: Sequence[str]) -> None:
    """Prints a table row with the summaries' ROUGE against the records, and their mean length."""
    scores = rouge([record.summary for record in records], summaries, Scorer(split=False))
    words = statistics.mean(len(summary.split()) for summary in summaries)
    cells = [name, *(f"{score:.2f}" for score in scores.values()), f"{words:.0f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def tune(model: Summarizer, data: pathlib.Path, articles: int) -> None:
    """Prints ROUGE on each corpus's first validation articles for each value of each setting."""
    for folder, grid in _GRIDS.items():
        records = list(Reader().read(f"{data}/{folder}/validation.jsonl.gz"))[:articles]
        heading(f"{folder}, {len(records)} validation articles")
        for key, values in grid.items():
            for value in values:
                summaries = [found.summary for found in model.stream(records, **{key: value})]
                row(f"{key}={value}", records, summaries)


def test(model: Summarizer, data: pathlib.Path, out: pathlib.Path) -> None:
    """Prints test ROUGE for the baselines and the model, whose summaries it writes to `out`."""
    out.mkdir(parents=True, exist_ok=True)
    for folder, stride, leads in (("cnndm-test", _CNNDM_STRIDE, [3]), ("long", 1, [1, 2])):
        records = list(Reader().read(f"{data}/{folder}/test.jsonl.gz"))[::stride]
        (out / f"{folder}.jsonl").write_text("".join(r.to_json() + "\n" for r in records), "utf-8")
        heading(f"{folder}, {len(records):,} articles")
        for sentences in leads:
            lead = catjax.load(f"lead-{sentences}")
            row(f"Lead-{sentences}", records, [found.summary for found in lead.stream(records)])
        for name in _RELEASED if folder == "cnndm-test" else ():
            outputs = Reader(Columns(("summary",))).read(f"{data}/{folder}/{name}.jsonl.gz")
            by_id = {output.id: output.summary for output in outputs}
            row(f"{name}, released outputs", records, [by_id[record.id] for record in records])

        start = time.monotonic()
        for name, options in (("CaT", {"beta": 0}), ("CaT with keyword coverage", {})):
            found = list(model.stream(records, **options))
            with open(out / f"{folder}-{name.lower().replace(' ', '-')}.jsonl", "w") as file:
                for record, summary in zip(records, found, strict=True):
                    print(json.dumps({"id": record.id, **dataclasses.asdict(summary)}), file=file)
            row(name, records, [summary.summary for summary in found])
        print(f"\nDecoding and scoring CaT twice took {time.monotonic() - start:.0f} s.")


def main() -> None:
    """Loads the model, and runs `tune` or `test`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("tune", "test"))
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--out", type=pathlib.Path, default="runs/news/test", help="for test")
    parser.add_argument("--articles", type=int, default=500, help="of each style, for tune")
    args = parser.parse_args()
    try:
        if args.job == "tune":
            tune(catjax.load(args.model), args.data, args.articles)
        else:
            test(catjax.load(args.model), args.data, args.out)
    except catjax.CatjaxError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
