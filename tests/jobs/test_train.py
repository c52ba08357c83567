import dataclasses
import hashlib
import json
import logging
import pathlib
import re
import shutil
import sys

import numpy as np
import orbax.checkpoint as ocp
import pytest
import yaml
from rouge_score.rouge_scorer import RougeScorer

import catjax
from catjax.data.folder import DataFolder
from catjax.io import paths
from catjax.jobs.validation import validation_sample
from catjax.models.families import load_config, parse_config
from catjax.training.run import Run

TINY = ["model.width=8", "model.decoder_layers=1", "train.steps=2", "train.rouge_articles=0"]


def test_a_dry_run_needs_no_data(cli):
    out = cli("train", "--config", "cat-joint", "--dry-run", "train.seed=4").out
    assert parse_config(yaml.safe_load(out), "") == load_config("cat-joint", ["train.seed=4"])
    # 10,000 x 512 embeddings, 5 encoder layers of 3,152,384 and 5 decoder layers of 4,204,032.
    assert out.endswith("# 41,902,080 parameters\n")


def test_a_run_is_resumed_followed_and_exported(cli, small_data, tmp_path):
    out = tmp_path / "my job"
    train = ["train", "--config", "quickstart", "--data", small_data, "--workdir", out / "run"]
    train += [*TINY, "decode.max_length=4", "decode.beam=2", "train.batch_size=8"]
    assert re.search(r"on 1 x cpu\nthe largest step takes \d+ MiB", cli(*train).err)
    assert "model.width=8, not 12" in cli(*train, "model.width=12", fails=True)
    assert "a GPU was asked for" in cli(*train, "--device", "gpu", fails=True)
    follow = ["follow", out / "run", "--data", small_data, "--articles", 4, "--wait", 0]
    assert cli(*follow).out.startswith("step 2, validation: rouge1")
    assert "--threshold needs --checker" in cli(*follow, "--threshold", 0.5, fails=True)
    more = "train.steps=3", "train.rouge_articles=4", "train.checker=overlap"
    assert "resuming from step 2" in cli(*train, *more).err
    assert [line[:7] for line in cli(*follow).out.splitlines()] == ["step 3,"]
    assert vars(cli(*follow)) == {"out": "", "err": ""}
    trainer, follower = (
        json.loads((out / folder / "metrics.jsonl").read_text().splitlines()[-1])
        for folder in ("run", "run/follow")
    )
    assert follower == {key: x for key, x in trainer.items() if key != "validation/loss"}
    assert (
        0 <= trainer["validation/supported_summaries"] <= trainer["validation/supported_sentences"]
    )

    export = ["export", out / "run", "--out", out / "model"]
    assert "only decode.*" in cli(*export, "model.width=4", fails=True)
    assert "has only the steps [2, 3]" in cli(*export, "--average", 3, fails=True)
    assert "the mean of steps 2, 3" in cli(*export, "--average", 2).err
    cli(*export, "--step", 2, "decode.beam=3")
    manifest = json.loads((out / "model" / "manifest.json").read_text())
    assert (manifest["step"], manifest["config"]["decode"]["beam"]) == (2, 3)


def test_a_folder_of_other_files_is_no_workdir(cli, small_data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    argv = ["--config", "quickstart", "--data", small_data, "--workdir", tmp_path, *TINY]
    assert "is not a run" in cli("train", *argv, fails=True)


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Moves into a copy of what the release stored, and gives the command that made its run."""
    stored = pathlib.Path(__file__).parents[1] / "release" / "4df2e10"
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "release"))
    return ["train", *read("expected.json")["run"]["argv"], "--data", "data"]


def read(file):
    return json.loads(pathlib.Path(file).read_text())


def rows(file):
    return [json.loads(line) for line in pathlib.Path(file).read_text().splitlines()]


def unreachable(*args, **options):
    raise TimeoutError


def change(file, edit):
    edit(fields := read(file))
    pathlib.Path(file).write_text(json.dumps(fields))


def test_validation_and_follow_weigh_the_styles_as_training_does(cli, train, monkeypatch):
    weights = {"bullets": 1, "long": 4}
    train += ["--workdir", "new", f"train.style_weights={weights}", "train.rouge_articles=8"]
    cli(*train, "train.steps=20")
    cli("export", "new", "--out", "model")
    model, data = catjax.load("model"), DataFolder(paths.path("data"))
    scorer = RougeScorer(["rouge1"], use_stemmer=True)
    nats = tokens = rouge = 0
    for style, weight in weights.items():
        pairs = [row for row in rows("data/validation.jsonl") if row["style"] == style]
        articles, summaries = ([row[key] for row in pairs] for key in ("article", "summary"))
        nats -= weight * np.mean(model.score(articles, summaries, style))
        tokens += weight * np.mean(
            [len(data.vocabulary.tokenizer.encode(s)) + 1 for s in summaries]
        )
        scores = map(scorer.score, summaries, model.summarize(articles, style, raw=True))
        rouge += weight * np.mean([100 * score["rouge1"].fmeasure for score in scores])
    rouge /= sum(weights.values())

    logged = rows("new/metrics.jsonl")[-1]
    assert logged["validation/loss"] == pytest.approx(nats / tokens, rel=1e-4)
    assert read("new/checkpoints/20/metrics/metrics")["loss"] == logged["validation/loss"]
    assert logged["validation/rouge1"] == pytest.approx(rouge) and rouge > 0

    follow = ["follow", "new", "--data", "data", "--wait", 0]
    with monkeypatch.context() as patch:  # Such an error is no reason to skip the checkpoint.
        patch.setattr("catjax.training.checkpoints._PAUSES", ())
        patch.setattr(ocp.CheckpointManager, "restore", unreachable)
        assert "cannot read" in cli(*follow, fails=True)
    cli(*follow)
    assert rows("new/follow/metrics.jsonl")[-1]["validation/rouge1"] == pytest.approx(rouge)


def test_the_rouge_sample_is_divided_by_the_shares(small_data):
    data = DataFolder(paths.path(small_data))

    def sample(count, **weights):
        parts = validation_sample(data, count, data.validation_shares(weights))
        return {records[0].style: (share, len(records)) for share, records in parts}

    assert sample(8, bullets=3, long=1) == {"bullets": (0.75, 6), "long": (0.25, 2)}
    assert sample(1, bullets=1, long=3) == {"long": (1, 1)}
    assert sample(0, bullets=1) == {}
    bullets = sum(record.style == "bullets" for record in data.validation_records())
    assert data.validation_shares({"bullets": 2, "long": 0}) == {"bullets": 1}
    assert sample(999, bullets=2, long=0) == {"bullets": (1, bullets)}


def test_a_trained_style_that_validation_lacks_gets_a_notice(small_data, caplog, monkeypatch):
    data = DataFolder(paths.path(small_data))
    data.validation.counts[:, 1] = 0
    monkeypatch.setattr(logging.getLogger("catjax"), "propagate", True)
    assert data.validation_shares({"bullets": 1}) == {}
    assert "no validation pair in the style bullets" in caplog.text


def test_init_from_refuses_what_gives_its_weights_another_meaning(cli, train):
    train += ["train.init_from=models/cat", "--workdir", "new"]
    other = ["model.heads=1", "model.activation=gelu", "model.rotary=false"]
    remedy = "model.heads=2 model.activation=relu model.rotary=true"
    for dry in [], ["--dry-run"]:
        assert f"Add {remedy}\n" in cli(*train, *other, *dry, fails=True)
        message = cli(*train, "train.init_from=models/controllable", *dry, fails=True)
        assert "data has another tokenizer" in message
    assert not pathlib.Path("new").exists()
    cli(*train, *other, *remedy.split(), "model.dropout=0.3", "--dry-run")


def test_a_released_run_goes_on_from_a_model_that_would_now_be_refused(cli, train):
    change("models/cat/manifest.json", lambda fields: fields["config"]["model"].update(heads=1))
    done = cli(*train, "train.init_from=models/cat", "train.steps=22", "--workdir", "run")
    assert "resuming from step 22" in done.err
    assert "To start from models/cat, choose another --workdir" in done.err


def start(run, *overrides):
    """Opens the run as a job does that is killed before its first step."""
    config = load_config(run.config, overrides)
    with dataclasses.replace(run, config=config).start():
        pass


def test_a_released_runs_budget_stays_on_record(train):
    for steps in 300, 400:
        start(Run.load(paths.path("run")), f"train.steps={steps}")
        assert read("run/manifest.json")["first_budget"]["steps"] == 200


def test_a_changed_keyword_table_is_refused_once_its_hash_is_stored(cli, train, small_data):
    def shift(fields):
        fields["idf"] = [1.0, *fields["idf"][:-1]]

    run = Run.load(paths.path("run"))
    # The release stored no hash, and a run keeps its own table whatever the data's is.
    pathlib.Path("run/keywords.json").write_text(json.dumps(read("run/keywords.json"), indent=1))
    start(run)
    cli("export", "run", "--out", "model")
    shutil.copytree(small_data, "new-data")
    for name, load in ("run", Run.load), ("model", catjax.load), ("new-data", DataFolder):
        file = pathlib.Path(name, "keywords.json")
        manifest = read(f"{name}/manifest.json")
        assert manifest["keywords_sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
        assert manifest["format_version"] == 1
        change(file, shift)
        with pytest.raises(catjax.CatjaxError, match=r"keywords.json is the wrong .* Restore"):
            load(paths.path(name))
        file.unlink()
        with pytest.raises(catjax.CatjaxError, match=r"keywords.json is missing"):
            load(paths.path(name))


def test_logging_to_wandb_without_the_extra_is_refused_at_once(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "wandb", None)
    argv = "--config", "quickstart", "--data", "d", "--workdir", tmp_path, "train.wandb_project=p"
    assert 'pip install ".[wandb]"' in cli("train", *argv, fails=True)
