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

from benchmarks.datasets import read_records
from catjax.models.families import load_config

Result = TypeVar("Result")

#: Each style's test folder, and the stride at which it is sampled. The CNN/DailyMail file starts
#: with all its CNN articles, so a prefix would be no fair sample.
_TESTS = {"bullets": ("cnndm-test", 11), "long": ("long", 1)}


def add_arguments(parser: argparse.ArgumentParser, out: str) -> None:
    """Adds the options that `Grid` reads, with `out` as the default output folder."""
    parser.add_argument("--data", required=True)
    parser.add_argument("--out", type=pathlib.Path, default=out)
    parser.add_argument("--cores", type=int, default=1, help="for each model; several run at once")


def catjax(*words: object) -> None:
    """Runs a catjax command in a new process, and exits with its status if it fails."""
    if status := subprocess.call([sys.executable, "-m", "catjax", *map(str, words)]):
        raise SystemExit(status)


def base_config() -> dict[str, Any]:
    """Returns the cat-cpu config with less to compile and to validate, as suits a short run."""
    config = load_config("cat-cpu").to_dict()
    config["data"]["test_size"] = 0
    config["train"] |= {"rouge_articles": 0, "validate_every": 500, "summary_buckets": [56]}
    config["decode"]["beta"] = 0.0
    return config


class Grid:
    """The data folders, runs, models and summaries of one experiment, all kept under --out."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._data, self._cores, self.out = args.data, args.cores, args.out
        self.out.mkdir(parents=True, exist_ok=True)
        for style, (folder, stride) in _TESTS.items():
            records = read_records(self._data, f"{folder}/test")[::stride]
            self.test(style).write_text("".join(r.to_json() + "\n" for r in records), "utf-8")

    def test(self, style: str) -> pathlib.Path:
        """Returns the path of the sampled test set of a style."""
        return self.out / f"test-{style}.jsonl"

    def prepare(self, name: str, config: dict[str, Any]) -> None:
        """Prepares both corpora as the data folder `name`, unless it exists."""
        if (data := self.out / "data" / name).exists():
            return
        folders = [f"{self._data}/{style}" for style in ("cnndm-train", "long")]
        train = [file for f in folders for file in sorted(glob.glob(f"{f}/train*.jsonl.gz"))]
        validation = [f"--validation={folder}/validation.jsonl.gz" for folder in folders]
        catjax("prepare", *train, *validation, "--config", self._save(name, config), "--out", data)

    def train(self, name: str, config: dict[str, Any], data: str) -> None:
        """Trains and exports the model `name` on the data folder `data`, unless it exists."""
        if (model := self.out / "models" / name).exists():
            return
        run, file = self.out / "runs" / name, self._save(name, config)
        catjax("train", "--config", file, "--data", self.out / "data" / data, "--workdir", run)
        catjax("export", run, "--out", model)

    def decode(self, name: str, test: str, flags: Iterable[str], *unnamed: str) -> str:
        """Summarizes a test set with a model, unless that is done, and returns NAME=FILE.

        NAME is the model's name and `flags`. The `unnamed` flags are passed too, but left out of
        it.
        """
        row = " ".join([name, *flags]).replace("=", " ")
        if not (file := self.out / "summaries" / test / f"{row}.jsonl").exists():
            model = self.out / "models" / name
            catjax(
                "summarize",
                "--raw",
                self.test(test),
                "--model",
                model,
                "--output",
                file,
                *flags,
                *unnamed,
            )
        return f"{row}={file}"

    def evaluate(self, title: str, test: str, rows: Iterable[str], *flags: str) -> None:
        """Prints the tables for systems given as NAME=FILE or lead-N, and writes their report."""
        print(f"\n# {title}\n", flush=True)
        outputs = "--format=markdown", "--report", self.out / f"{title}.html"
        catjax(
            "evaluate", *outputs, *flags, "--references", self.test(test), "--predictions", *rows
        )

    def map(self, job: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """Calls `job` on the items in parallel threads, each pinned to --cores cores of its own."""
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
