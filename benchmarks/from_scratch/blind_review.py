"""Sets up a blind review of several models' bullets, and counts its labels.

`sample` has each model summarize 100 CNN/DailyMail test articles, and prints `check`'s scores. It
writes OUT/blind.jsonl, with each article and one random bullet of each model, and OUT/key.json.
A reader writes OUT/labels.json, which gives each bullet's id one of `LABELS`. `count` adds them up.
"""

import argparse
import collections
import json
import pathlib
import random

import catjax
from benchmarks.datasets import read_records
from catjax.data.sampling import spread

LABELS = ("sound", "false", "not a sentence")
_ARTICLES = 100


def sample(data: str, models: list[str], out: pathlib.Path) -> None:
    """Writes the bullets to read and their key, and prints the models' support."""
    records = spread(read_records(data, "cnndm-test/test"), _ARTICLES)
    articles, rng, key = [record.article for record in records], random.Random(0), {}
    summaries = {
        name: catjax.load(name).summarize(articles, "bullets", raw=True) for name in models
    }
    out.mkdir(parents=True, exist_ok=True)
    with open(out / "blind.jsonl", "w") as file:
        for number, article in enumerate(articles):
            bullets = {}
            for place, name in enumerate(rng.sample(models, len(models))):
                key[id_ := f"{number}.{place}"] = name
                bullets[id_] = rng.choice(summaries[name][number].split("\n"))
            print(json.dumps({"article": article, "bullets": bullets}), file=file)
    (out / "key.json").write_text(json.dumps(key))
    print(catjax.evaluate(None, summaries, articles=articles, metrics=["support"]))


def count(out: pathlib.Path) -> None:
    """Prints how many bullets of each model have each label."""
    key, labels = (json.loads((out / name).read_text()) for name in ("key.json", "labels.json"))
    if lacking := [id_ for id_ in key if labels.get(id_) not in LABELS]:
        raise SystemExit(f"error: the bullet {lacking[0]} has none of the labels {LABELS}")
    counts = collections.Counter((name, labels[id_]) for id_, name in key.items())
    for name in sorted(set(key.values())):
        print(name, {label: counts[name, label] for label in LABELS})


def main() -> None:
    """Runs `sample` or `count`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("sample", "count"))
    parser.add_argument("--data", help="for sample")
    parser.add_argument("--models", nargs="+", default=[], help="for sample")
    parser.add_argument("--out", type=pathlib.Path, default="runs/blind-review")
    args = parser.parse_args()
    if args.job == "count":
        count(args.out)
    elif args.data and args.models:
        sample(args.data, args.models, args.out)
    else:
        parser.error("sample needs --data and --models")


if __name__ == "__main__":
    main()
