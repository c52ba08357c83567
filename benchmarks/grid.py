"""Trains and decodes many small models on real news, and skips whatever is finished."""

import argparse
import glob
import os
import pathlib
import queue
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any, TypeVar

import yaml

from catjax.data.sources.reader import Reader
from catjax.models.families import load_config

Result = TypeVar("Result")

#: Each style's test folder and stride. The first file starts with all its CNN articles.
_TESTS = {"bullets": ("cnndm-test", 11), "long": ("long", 1)}


def add_arguments(parser: argparse.ArgumentParser, out: str) -> None:
    parser.add_argument("--data", required=True)
    parser.add_argument("--out", type=pathlib.Path, default=out)
    parser.add_argument("--cores", type=int, default=1, help="for each model; several run at once")


def catjax(*words: object) -> None:
    if status := subprocess.call([sys.executable, "-m", "catjax", *map(str, words)]):
        raise SystemExit(status)


def base_config() -> dict[str, Any]:
    """cat-cpu, with less to compile and to validate, as suits a short run."""
    config = load_config("cat-cpu").to_dict()
    config["data"]["test_size"] = 0
    config["train"] |= {"rouge_articles": 0, "validate_every": 500, "summary_buckets": [56]}
    config["decode"]["beta"] = 0.0
    return config


class Grid:
    def __init__(self, args: argparse.Namespace) -> None:
        self._data, self._cores, self.out = args.data, args.cores, args.out
        self.out.mkdir(parents=True, exist_ok=True)
        for style, (folder, stride) in _TESTS.items():
            records = list(Reader().read(f"{self._data}/{folder}/test.jsonl.gz"))[::stride]
            self.test(style).write_text("".join(r.to_json() + "\n" for r in records), "utf-8")

    def test(self, style: str) -> pathlib.Path:
        return self.out / f"test-{style}.jsonl"

    def prepare(self, name: str, config: dict[str, Any]) -> None:
        if (data := self.out / "data" / name).exists():
            return
        folders = [f"{self._data}/{style}" for style in ("cnndm-train", "long")]
        train = [file for f in folders for file in sorted(glob.glob(f"{f}/train*.jsonl.gz"))]
        validation = [f"--validation={folder}/validation.jsonl.gz" for folder in folders]
        catjax("prepare", *train, *validation, "--config", self._save(name, config), "--out", data)

    def train(self, name: str, config: dict[str, Any], data: str) -> None:
        if (model := self.out / "models" / name).exists():
            return
        run, file = self.out / "runs" / name, self._save(name, config)
        catjax("train", "--config", file, "--data", self.out / "data" / data, "--workdir", run)
        catjax("export", run, "--out", model)

    def decode(self, name: str, test: str, flags: Iterable[str], *unnamed: str) -> str:
        """Gives the row's NAME=FILE. `unnamed` are flags that the name leaves out."""
        row = " ".join([name, *flags]).replace("=", " ")
        if not (file := self.out / "summaries" / test / f"{row}.jsonl").exists():
            model = self.out / "models" / name
            catjax(
                "summarize", self.test(test), "--model", model, "--output", file, *flags, *unnamed
            )
        return f"{row}={file}"

    def evaluate(self, title: str, test: str, rows: Iterable[str], *flags: str) -> None:
        print(f"\n# {title}\n", flush=True)
        outputs = "--format=markdown", "--report", self.out / f"{title}.html"
        catjax(
            "evaluate", *outputs, *flags, "--references", self.test(test), "--predictions", *rows
        )

    def map(self, job: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """Each job has cores of its own."""
        cores = sorted(os.sched_getaffinity(0))
        shares: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
        workers = max(1, len(cores) // self._cores)
        for i in range(workers):
            shares.put(cores[i * self._cores :][: self._cores])
        # A process inherits the cores of the thread that starts it.
        with futures.ThreadPoolExecutor(
            workers, initializer=lambda: os.sched_setaffinity(0, shares.get())
        ) as pool:
            return list(pool.map(job, items))

    def _save(self, name: str, config: dict[str, Any]) -> pathlib.Path:
        (file := self.out / f"{name}.yaml").write_text(yaml.safe_dump(config))
        return file
