import dataclasses
import json
import logging
import pathlib
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy
from flax import traverse_util
from rouge_score import rouge_scorer

import catjax
from catjax.io import paths, progress
from catjax.jobs.finetune import recipe
from catjax.models.families import load_config
from catjax.pretrained.loading import for_training, open_model
from catjax.text.ranking.stored import SentenceRankers
from catjax.training.run import Run

RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
PAIRS, T5 = RELEASE / "pairs.jsonl", RELEASE / "models/t5-transformers"
SMALL = ["train.summary_buckets=[]", "train.batch_size=4", "model.dropout=0"]


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def flat(model):
    return traverse_util.flatten_dict(model.params, sep="/")


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A worker process takes seconds to start.


def test_one_command_trains_exports_and_compares(cli, tmp_path):
    command = "finetune", PAIRS, "--model", T5, "--out", tmp_path / "new", "--steps", 8, *SMALL
    shown = cli(*command, "--articles", 3, "--style", "bullets")
    assert re.findall(r"^(\d)/5 ", shown.err, re.MULTILINE) == list("12345")
    logged = rows(tmp_path / "new-work/run/metrics.jsonl")
    losses = {row["step"]: row["validation/loss"] for row in logged if "validation/loss" in row}
    assert list(losses) == [0, 2, 4, 6, 8] and losses[8] < losses[0]

    validation = rows(tmp_path / "new-work/data/validation.jsonl")
    sample = [row for row in validation if f"{row['id']}\n  reference" in shown.out]
    scorer = rouge_scorer.RougeScorer(["rouge1"], use_stemmer=True)
    expected = [
        np.mean(
            [
                100 * scorer.score(row["summary"], text)["rouge1"].fmeasure
                for row, text in zip(
                    sample, catjax.load(model).summarize(sample, raw=True), strict=True
                )
            ]
        )
        for model in (T5, tmp_path / "new")
    ]
    assert len(sample) == 3
    assert re.search(r"rouge1 +{:.1f} +{:.1f}\n".format(*expected), shown.out)
    assert open_model(str(tmp_path / "new")).config.decode.resolve("bullets").min_length > 3
    again = cli(*command, "--articles", 0, "--style", "bullets", "decode.min_length=3")
    assert "8 steps already, so nothing was trained" in again.err
    assert "train: " in shown.err and "train: " not in again.err  # The pairs are prepared once.
    assert open_model(str(tmp_path / "new")).config.decode.resolve("bullets").min_length == 3


def test_adapters_change_only_kernels_by_their_rank_and_are_merged(tmp_path):
    base, out = RELEASE / "models/bart", tmp_path / "new"
    overrides = [
        *SMALL,
        "train.learning_rate=0.01",
        "train.validations=1",
        "train.validation_pairs=2",
    ]
    options = {"steps": 4, "adapter_rank": 2, "articles": 0, "overrides": overrides}
    tuned = catjax.finetune(PAIRS, model=base, out=out, **options)
    before, after = flat(for_training(open_model(str(base)))), flat(open_model(str(out)))
    assert before.keys() == after.keys()
    for name, old in before.items():
        rank = np.linalg.matrix_rank(np.atleast_2d(after[name] - old), tol=1e-5)
        assert rank == (2 if name.endswith("kernel") else 0), name

    # The merged model has the validation loss that the run measured with its adapters apart.
    validation = rows(tmp_path / "new-work/data/validation.jsonl")
    validation = validation[:: (step := len(validation) // 2)][:2]
    index = np.load(next((tmp_path / "new-work/data").glob("validation*.index.npy")))
    log_p = catjax.load(tuned).score(validation, [row["summary"] for row in validation])
    last = rows(tmp_path / "new-work/run/metrics.jsonl")[-1]
    assert -sum(log_p) / index[[0, step], 1].sum() == pytest.approx(
        last["validation/loss"], abs=1e-4
    )
    with pytest.raises(catjax.CatjaxError, match="adapter_rank=2, not 3"):
        catjax.finetune(PAIRS, model=base, out=out, **options | {"adapter_rank": 3})


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The command that resumes a work folder of release 2af3c40, stopped before it trains."""
    shutil.copytree(RELEASE / "../2af3c40/tuned-work", tmp_path / "tuned-work")
    shutil.copy(RELEASE / "../2af3c40/bullets.jsonl", tmp_path)
    shutil.copytree(T5, tmp_path / "models/t5-transformers")
    monkeypatch.chdir(tmp_path)

    def resumed(*args, **options):
        raise catjax.CatjaxError("resumed")

    monkeypatch.setattr("catjax.jobs.train._log_size", resumed)
    return "finetune", "bullets.jsonl", "--steps=60", "--articles=0", "--out=tuned", "--model"


def change_weights(folder):
    tensors = safetensors.numpy.load_file(file := f"{folder}/model.safetensors")
    safetensors.numpy.save_file({name: 2 * x for name, x in tensors.items()}, file)


def test_a_work_folder_resumes_only_with_its_own_base(cli, released, tmp_path):
    own, refusal = tmp_path / "models/t5-transformers", "holds a run of another base model"
    change_weights(shutil.copytree(own, "other"))
    for _ in range(2):  # First as the release left it, and then with the hash of the base.
        assert refusal in cli(*released, "other", fails=True)
        assert "error: resumed" in (shown := cli(*released, own, fails=True))
        assert "--workdir" not in shown
    assert "error: resumed" in cli(*released, shutil.copytree(own, "copy"), fails=True)
    change_weights("copy")
    assert refusal in cli(*released, "copy", fails=True)
    assert not (tmp_path / "tuned").exists()


def test_a_work_folder_resumes_only_with_its_own_pairs(cli, released):
    argv, file = (*released, "models/t5-transformers"), pathlib.Path("bullets.jsonl")
    assert "error: resumed" in cli(*argv, fails=True)
    file.write_text((pairs := file.read_text()).replace("Rain", "Snow"))
    assert "other data" in cli(*argv, fails=True)
    file.write_text(pairs)
    assert "error: resumed" in cli(*argv, fails=True)


def test_an_override_of_export_wins_over_a_styles_own_value(cli, tmp_path):
    run = shutil.copytree(RELEASE / "../2af3c40/tuned-work/run", tmp_path / "run")
    cli("export", run, "--out", tmp_path / "new", "decode.min_length=1")
    decode = open_model(str(tmp_path / "new")).config.decode
    assert decode.resolve("bullets").min_length == 1
    assert Run.load(paths.path(run)).config.decode.styles["bullets"]["min_length"] > 1


def test_overrides_win_over_what_an_earlier_fine_tune_fitted():
    fitted = {"data.chooser_articles": 9, "data.chosen_ratio": 5, "model.dropout": 0}
    fitted |= {"decode.keyword_source": "chooser", "decode.beta": 8}
    fitted |= {"decode.styles.long.chosen_words": 90, "decode.styles.long.min_length": 9}
    base = open_model(str(T5))
    vocabulary = dataclasses.replace(base.vocabulary, rankers=SentenceRankers(b"{}"))
    config = load_config(base.config, fitted)
    base = dataclasses.replace(base, config=config, vocabulary=vocabulary, step=1)
    asked = {"data.chooser_articles": 0, "decode.min_length": 3}
    config = recipe.for_model(base, "base", recipe.Limits(None, None, 1), None, asked)
    search = config.decode.resolve("long")
    assert (search.min_length, search.beta, search.uses_ranker) == (3, 1, False)
    assert (config.data.chosen_ratio, config.model.dropout) == (0, 0.1)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--minutes", "0"], "minutes cannot be"),
        (["--epochs", "nan"], "epochs cannot be"),
        (["--out", T5], "would replace the input"),
        (["--out", RELEASE / "data"], "is not an earlier output"),
        (["--workdir", "new/work"], "lies in --out"),
        (["--model", "absent"], "absent does not exist"),
        (["train.init_from=other"], "with --model"),
        (["train.rate=1"], "train.rate"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(cli, tmp_path, monkeypatch, more, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("finetune", PAIRS, "--model", T5, "--out", "new", *more, fails=True)
    assert not list(tmp_path.iterdir())


def test_a_log_file_gets_a_bar_as_plain_lines(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(logging.getLogger(progress.__name__), "info", lambda _, x: lines.append(x))
    list(progress.bar(range(2), "reading"))
    assert all(line.startswith("reading") and line.isprintable() for line in lines)
    assert " 2/2 " in lines[-1]
