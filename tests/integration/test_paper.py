"""The paper's whole grid, with real commands and tiny models."""

import os
import pathlib
import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.integration

SCRIPT = pathlib.Path(__file__).parents[2] / "launch/paper.sh"
TINY = """model.width=8 model.heads=1 model.mlp_width=8 model.encoder_layers=1
    model.decoder_layers=1 train.steps=2 train.rouge_articles=0 train.shuffle=global
    train.summary_buckets=[] decode.beam=2 decode.min_length=4 decode.max_length=6"""


def test_the_grid_prints_its_plan_and_both_tables(small_data, corpus, tmp_path):
    argv = [SCRIPT, "--data", small_data, "--out", tmp_path / "out", "--no-doctor", *TINY.split()]
    for style in "bullets", "long":
        records = [record for record in corpus["test"] if record.style == style][:2]
        (tmp_path / f"{style}.jsonl").write_text("".join(r.to_json() + "\n" for r in records))
        argv += [f"--{style}", tmp_path / f"{style}.jsonl"]
    path = f"{pathlib.Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(argv, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    plan, bullets, long = re.split(r"# Table \d", done.stdout)
    assert plan.startswith("# Plan: 3 runs, 1 at a time") and plan.count("for 2 steps") == 3
    for table, leads, own in (bullets, ["lead-3"], "cnndm"), (long, ["lead-3", "lead-2"], "ls"):
        scores = dict(re.findall(r"^(\S+) +(\d+\.\d\d) ±", table, re.MULTILINE))
        assert list(scores) == [*leads, f"cat-{own}", f"cat-{own}+kc", "cat-joint", "cat-joint+kc"]
        assert float(scores["lead-3"]) > float(scores["cat-joint"])
