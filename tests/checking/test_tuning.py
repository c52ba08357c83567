"""`calibrate --tune` on a tiny random T5, with labels that one word decides."""

import pathlib
import re
import shutil

import pytest

import catjax
from catjax.checking import scorers, tuning
from catjax.checking.checker import DEFAULT_FOLDER, open_checker
from catjax.checking.tuned import Tuned
from catjax.data.records import Record
from catjax.models import adapters

T5 = pathlib.Path(__file__).parents[1] / "release/4df2e10/models/t5-transformers"
LABELS = [
    {"article": f"Rain fell for {n} days.", "summary": summary, "faithful": faithful}
    for n in range(10)
    for summary, faithful in (("It rained.", True), ("We sold the hall.", False))
]
SHORT = "train.steps=30", "train.epochs=null", "train.learning_rate=0.05", "train.batch_size=4"


@pytest.fixture
def base(monkeypatch):
    """Gives the tiny model, whose vocabulary has no piece for either answer."""
    monkeypatch.setattr(scorers, "_ANSWERS", ("Rain", "fell"))
    monkeypatch.setattr(scorers.QuestionScorer, "answers", lambda self: True)
    return T5


def test_tuning_learns_the_labels_and_its_folder_opens(base, cli, jsonl, tmp_path):
    argv = "calibrate", jsonl("labels.jsonl", LABELS), "--tune", "--checker", base
    out = tmp_path / "mine"
    argv += "--out", out, *SHORT, "train.accumulation=1"
    assert "tuning on 16 sentences, of which 8 are supported" in cli(*argv).err
    pairs = [("Rain fell for 99 days.", row["summary"]) for row in LABELS[:2]]
    true, false = open_checker(out).scorer.scores(pairs)
    assert true > -0.69 > false  # The logarithm of a half.
    found = catjax.check([a for a, _ in pairs], [s for _, s in pairs], checker=out)
    assert [each.supported for each in found] == [True, False]

    weights = (out / "adapters.safetensors").read_bytes()
    shutil.rmtree(out)
    assert "step 10" not in cli(*argv).err  # It resumes, with nothing left to do.
    assert (out / "adapters.safetensors").read_bytes() == weights
    (out / "adapters.safetensors").write_bytes(weights[:-1] + b"x")
    assert "missing or damaged" in cli("check", "--articles", argv[1], "--checker", out, fails=True)


def test_an_unfaithful_summary_teaches_only_its_new_sentence():
    article, true = "Rain fell all day. The pier shut.", "It was wet."
    records = [
        Record(article, f"{true} Ann sold a boat.", faithful=False),
        Record(article, f"{true} The pier shut.", faithful=True),
    ]
    found = tuning.examples(open_checker("overlap"), records)
    assert [each[1:] for each in found] == [(true, True), ("Ann sold a boat.", False)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "mine.json"}, "writes a folder"),
        ({"tune": False, "out": "mine.json", "workdir": "w"}, "need --tune"),
        ({"workdir": "mine/work"}, "lies in --out"),
        ({"labels": LABELS[:2]}, "too few"),
        ({"validation": LABELS[:1]}, "both faithful and unfaithful"),
        ({}, "needs a model that answers a question"),
    ],
)
def test_refusals(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(catjax.CatjaxError, match=message):
        catjax.calibrate(
            **{"labels": LABELS, "out": "mine", "tune": True, "checker": "overlap"} | options
        )
    assert not list(tmp_path.iterdir())


def test_calibrate_says_when_findings_alone_exceed_the_false_alarms(cli, jsonl, tmp_path):
    rows = [*LABELS[:2], LABELS[0] | {"summary": "Rain fell in Leeds."}]
    argv = jsonl("labels.jsonl", rows), "--checker", "overlap", "--out", tmp_path / "mine.json"
    assert "findings alone flag 50%" in cli("calibrate", *argv, "--false-alarms", 0.1).err
    assert "findings alone" not in cli("calibrate", *argv, "--false-alarms", 0.5).err


def test_the_default_checker_is_small_and_pins_its_base_model():
    assert sum(file.stat().st_size for file in DEFAULT_FOLDER.iterdir()) < 5_000_000
    tuned = Tuned.load(DEFAULT_FOLDER)
    assert re.fullmatch(r"google/flan-t5-base@[0-9a-f]{40}", tuned.base)
    assert adapters.rank_of(tuned.adapters) == 4
