"""ROUGE of a joint model on real news. docs/benchmarks.md has the method and figures.

`tune` varies one search setting at a time around the model's own, on validation data.
`test` scores the model and its sentence ranker beside the baselines, on test data.
"""

import argparse
import dataclasses
import json
import pathlib
import statistics
from typing import Any

import catjax
from benchmarks.datasets import read_records
from catjax.data.records import Record
from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.decoding.summarizer import Summarizer
from catjax.evaluation.metrics.rouge import Scorer, rouge
from catjax.text.lengths import count_words

# The file starts with all its CNN articles, so a prefix would be no fair sample.
_CNNDM_STRIDE = 11
_RELEASED = ("pointer-gen", "pointer-gen-cov")
# Most test articles are the Daily Mail's. This is 1.4 times the words of its training references.
_DAILY_MAIL_WORDS = 70
_GRIDS: dict[str, dict[str, list[Any]]] = {
    "cnndm-train": {"chosen_words": [55], "splice_cost": [0], "keyword_source": ["seen"]},
    "long": {"chosen_words": [0, 90], "splice_cost": [0], "keyword_source": ["seen"], "beta": [6]},
}


def tune(name: str, data: pathlib.Path, articles: int) -> None:
    """Prints ROUGE on each corpus's first validation articles for each value of each setting."""
    model = catjax.load(name)
    for folder, grid in _GRIDS.items():
        records = read_records(data, f"{folder}/validation")[:articles]
        references = [record.summary for record in records]
        print(f"\n| {folder}, {len(records)} articles | ROUGE-1 | ROUGE-2 | ROUGE-Lsum | Words |")
        print("|---|---:|---:|---:|---:|")
        print(f"| The references | | | | {statistics.mean(map(count_words, references)):.0f} |")
        for change in [{}, *({key: value} for key, values in grid.items() for value in values)]:
            texts = [found.summary for found in model.stream(records, raw=True, **change)]
            scores = rouge(references, texts, Scorer(split=False))
            cells = [str(change or "The model's own"), *(f"{x:.2f}" for x in scores.values())]
            words = statistics.mean(map(count_words, texts))
            print(f"| {' | '.join(cells)} | {words:.0f} |", flush=True)


def test(name: str, data: pathlib.Path, out: pathlib.Path) -> None:
    """Prints the test scores with paired intervals, and writes the model's summaries to `out`."""
    out.mkdir(parents=True, exist_ok=True)
    model, extractive = catjax.load(name), catjax.load(f"extractive:{name}")
    for folder, stride, leads in (("cnndm-test", _CNNDM_STRIDE, [3]), ("long", 1, [1, 2])):
        records = read_records(data, f"{folder}/test")[::stride]
        (file := out / f"{folder}.jsonl").write_text(
            "".join(record.to_json() + "\n" for record in records), "utf-8"
        )
        rows: dict[str, Any] = {f"lead-{n}": f"lead-{n}" for n in leads}
        ours: dict[str, tuple[Summarizer, dict[str, Any]]] = {"CaT": (model, {})}
        if is_bullets := folder == "cnndm-test":
            rows |= {each: _released(f"{data}/{folder}/{each}", records) for each in _RELEASED}
        else:
            ours["CaT-free-splices"] = model, {"splice_cost": 0}
        ours["extractive"] = extractive, {"chosen_words": _DAILY_MAIL_WORDS if is_bullets else None}
        for row, (system, options) in ours.items():
            rows[row] = out / f"{folder}-{row.lower()}.jsonl"
            found = zip(records, system.stream(records, raw=True, **options), strict=True)
            lines = (json.dumps({"id": r.id, **dataclasses.asdict(each)}) for r, each in found)
            rows[row].write_text("".join(line + "\n" for line in lines))
        for baseline in [f"lead-{leads[0]}", *_RELEASED[1:] * is_bullets]:
            print(f"\n# {folder}, {len(records):,} articles, against {baseline}\n")
            print(catjax.evaluate(file, rows, split=False, baseline=baseline).render("markdown"))


def _released(stem: str, records: list[Record]) -> list[str]:
    """Returns another system's released summaries of the records."""
    by_id = {x.id: x.summary for x in Reader(Columns(("summary",))).read(f"{stem}.jsonl.gz")}
    return [by_id[record.id] for record in records]


def main() -> None:
    """Runs `tune` or `test`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("tune", "test"))
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--out", type=pathlib.Path, default="runs/news/test", help="for test")
    parser.add_argument("--articles", type=int, default=250, help="of each style, for tune")
    args = parser.parse_args()
    try:
        if args.job == "tune":
            tune(args.model, args.data, args.articles)
        else:
            test(args.model, args.data, args.out)
    except catjax.CatjaxError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
