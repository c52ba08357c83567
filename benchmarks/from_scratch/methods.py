"""Adds pretraining, distillation and contrastive fine-tuning to a small model, one at a time.

Everything is kept in --out, so a stopped command resumes. docs/benchmarks.md has the method.
"""

import argparse
import dataclasses
import functools
import pathlib
from typing import Any

import catjax
from benchmarks.datasets import read_records, read_rows
from benchmarks.pretrained.shared import BART, print_header, print_row
from catjax.config.files import Overrides
from catjax.data.sampling import spread
from catjax.io import paths
from catjax.models import exported
from catjax.models.families import load_config
from catjax.text.sentences import split_sentences

CONFIG = "cat-builtin"
#: The teacher reads selected sentences and searches greedily, which halves its time.
_TEACHER: dict[str, Any] = {"precision": "int8", "input_tokens": 256, "beam": 1, "batch_size": 8}
_LABELLED = 2048
#: The model reads the article's start and may write anything, so this measures it alone.
_ALONE: dict[str, Any] = {
    "raw": True,
    "chosen_words": 0,
    "splice_cost": 0,
    "beta": 0,
    "num_keywords": 0,
}
_ALONE |= {"min_length": 70, "no_repeat_ngram": 3}


class Stages:
    """Each method writes one model into `out`, unless it exists, and returns its folder."""

    def __init__(self, data: pathlib.Path, out: pathlib.Path) -> None:
        self._data, self._out = data, out
        folders = data / "cnndm-train", data / "long"
        self._pairs = [file for each in folders for file in sorted(each.glob("train*.jsonl.gz"))]
        self._validation = [each / "validation.jsonl.gz" for each in folders]

    @functools.cached_property
    def _prepared(self) -> pathlib.Path:
        if not (out := self._out / "data").exists():
            catjax.prepare(self._pairs, validation=self._validation, config=CONFIG, out=out)
        return out

    def pairs_only(self) -> pathlib.Path:
        """Trains from scratch on the real pairs."""
        return self._train("pairs-only", CONFIG, self._prepared)

    def language_model(self) -> pathlib.Path:
        """Pretrains on half of the Guardian's articles, each of which it then sees about once."""
        same = {"data.max_article_tokens": 320, "data.test_size": 0, "train.steps": 3000}
        if not (data := self._out / "articles").exists():
            articles, held_out = self._data / "long/train-00.jsonl.gz", self._validation[1]
            options: dict[str, Any] = {"overrides": same, "tokenizer": self._prepared}
            catjax.prepare(
                articles, validation=held_out, config="cat-pretrain", out=data, **options
            )
        return self._train("language-model", "cat-pretrain", data, same)

    def pretrained(self) -> pathlib.Path:
        """Trains the pretrained model on the real pairs."""
        start = {"train.init_from": str(self.language_model())}
        return self._train("pretrained", CONFIG, self._prepared, start)

    def distilled(self) -> pathlib.Path:
        """Goes on with BART's bullets for Guardian articles, and as many real pairs a style."""
        if not (out := self._out / "distilled").exists():
            catjax.distill(
                self._data / "long/train-01.jsonl.gz",
                limit=_LABELLED,
                teacher=BART,
                student=self.pretrained(),
                config=CONFIG,
                overrides={"train.steps": 500, "train.learning_rate": 1e-3},
                pairs=self._real_pairs(_LABELLED, "cnndm-train/train", "long/train-00"),
                validation=self._validation,
                out=out,
                **_TEACHER,
            )
        return out

    def contrasted(self) -> pathlib.Path:
        """Goes on to order its own summaries by ROUGE."""
        if not (out := self._out / "contrasted").exists():
            overrides = {"data.candidates": 4, "train.validations": 1, "train.accumulation": 1}
            catjax.finetune(
                self._real_pairs(1200, "cnndm-train/train", "long/train-01"),
                model=self.distilled(),
                contrastive="rouge",
                epochs=2,
                articles=0,
                overrides=overrides,
                out=out,
            )
        return out

    def _real_pairs(self, count: int, *names: str) -> list[dict[str, Any]]:
        return [row for name in names for row in spread(read_rows(self._data, name), count)]

    def _train(
        self, name: str, config: str, data: pathlib.Path, overrides: Overrides = ()
    ) -> pathlib.Path:
        if not (out := self._out / name).exists():
            run = catjax.train(config, data=data, workdir=f"{out}-run", overrides=overrides)
            catjax.export(run, out=out)
        return out


def export(model: pathlib.Path, out: pathlib.Path) -> None:
    """Copies a model, with the config's search and without the path that it started from."""
    trained = exported.load(paths.path(model))
    train = dataclasses.replace(trained.config.train, init_from=None)
    config = dataclasses.replace(trained.config, train=train, decode=load_config(CONFIG).decode)
    exported.save(dataclasses.replace(trained, config=config), paths.path(out))


def whole_share(articles: list[str], summaries: list[str]) -> float:
    """Returns the share of the summaries' sentences that are whole sentences of their articles."""

    def letters(text: str) -> list[str]:
        return ["".join(filter(str.isalnum, each.lower())) for each in split_sentences(text)]

    pairs = zip(map(letters, articles), map(letters, summaries), strict=True)
    # A dateline is no part of its sentence.
    found = [
        any(x.endswith(own) and len(x) < len(own) + 12 for x in a) for a, s in pairs for own in s
    ]
    return sum(found) / len(found)


def main() -> None:
    """Prints each stage's ROUGE on validation articles, with its change from the stage before."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--out", type=pathlib.Path, default="runs/builtin")
    args = parser.parse_args()
    stages = Stages(args.data, args.out)
    models = [stages.pairs_only(), stages.pretrained(), stages.distilled(), stages.contrasted()]
    records = read_records(args.data, "cnndm-test/dev-cased")
    records += spread(read_records(args.data, "cnndm-train/validation"), 181)
    articles = [record.article for record in records]
    print_header("Search", "Stage", "Whole sentences")
    for search, options in {"Alone": _ALONE, "Default": {}}.items():
        earlier: list[str] = []
        for folder in models:
            export(folder, args.out / "scored")
            texts = catjax.load(args.out / "scored").summarize(articles, keep_going=True, **options)
            print_row(
                [search, folder.name, f"{whole_share(articles, texts):.0%}"],
                records,
                texts,
                earlier,
            )
            earlier = texts


if __name__ == "__main__":
    main()
