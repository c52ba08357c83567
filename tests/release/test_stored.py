"""What users stored with a release opens, resumes and gives the same output."""

import json
import pathlib

import pytest

import catjax
from catjax.evaluation.judging.study import Study

MODELS = ["cat", "controllable", "pointer-generator", "bottom-up", "rewriting", "bart", "t5"]


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def read(file):
    return rows(pathlib.Path(file).read_text())


@pytest.mark.parametrize("name", [*MODELS, "t5-transformers"])
def test_a_model_writes_and_scores_as_it_did(release, cli, name):
    expected = release["models"][name]
    done = cli("summarize", "--raw", "--model", f"models/{name}", "articles.jsonl", "--output", "-")
    for now, then in zip(rows(done.out), expected["lines"], strict=True):
        assert now.keys() >= then.keys()
        assert now["score"] == pytest.approx(then["score"], abs=1e-3)
        for key in ("id", "summary", "keywords", "keywords_used", "truncated", "error"):
            assert now[key] == then[key]
    if "scores" in expected:
        texts = [[row[key] for row in read("articles.jsonl")] for key in ("article", "summary")]
        scores = catjax.load(f"models/{name}").score(*texts)
        assert scores == pytest.approx(expected["scores"], abs=1e-3)


def test_a_run_resumes_on_its_data_with_the_losses_of_an_unbroken_one(release, cli):
    run = release["run"]
    cli("export", "run", "--out", "early")
    assert catjax.load("early").score("Rain fell.", "Rain fell")[0] < 0
    done = cli("train", *run["argv"], "--data", "data", "--workdir", "run")
    assert f"resuming from step {run['step']}" in done.err
    losses = [row["train/loss"] for row in read("run/metrics.jsonl") if "train/loss" in row]
    assert len(losses) == 200
    assert losses[run["step"] :][:8] == pytest.approx(run["losses"], rel=1e-3)


def test_a_data_folder_lends_its_tokenizer_and_is_replaced_by_its_command(release, cli):
    stored = {file.name: file.read_bytes() for file in pathlib.Path("data").glob("*.jsonl")}
    argv = ["pairs.jsonl", *release["run"]["argv"], "--tokenizer", "data", "--workers", 1]
    assert "train: 65 pairs" in cli("prepare", *argv, "--out", "data").out
    assert {name: pathlib.Path("data", name).read_bytes() for name in stored} == stored


def test_a_partial_output_is_taken_up_where_it_stopped(release, cli):
    stored = pathlib.Path("out.jsonl.partial").read_text().splitlines()[1:]
    argv = ["--model", "models/cat", "articles.jsonl", "--beta", 0.5, "--output", "out.jsonl"]
    assert "resuming after 2 summaries" in cli("summarize", "--raw", *argv).err
    lines = read("out.jsonl")
    assert [line["id"] for line in lines] == [row["id"] for row in read("articles.jsonl")]
    for now, then in zip(lines, stored, strict=False):
        assert now.items() >= json.loads(then.partition("\t")[2]).items()


def test_a_study_keeps_its_votes_and_takes_more(release, cli):
    texts = ["--references", "articles.jsonl", "--predictions", "lead-1", "lead-2"]
    for argv in [], texts:
        results = json.loads(cli("judge", "study.sqlite", *argv, "--json").out)
        assert {key: results[key] for key in release["study"]} == release["study"]
    study = Study(pathlib.Path("study.sqlite"))
    assert study.vote("ana", study.next_task("ana").token, "a")
    assert len(study.votes()) == 8
