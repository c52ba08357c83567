"""Each Python call gives what its command gives, from files or from data in memory."""

import json
import pathlib
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import catjax

TESTS = pathlib.Path(__file__).parents[1]
RELEASE, TINY = TESTS / "release/4df2e10", TESTS / "docs/tiny.yaml"
FRAME = pd.read_json(RELEASE / "articles.jsonl", lines=True)
PREDICTIONS = ["Cy opened the hall", "Rain fell on Monday", "It cost 9 million", "Bo sold it"]


def contents(folder):
    return {file.name: file.read_bytes() for file in pathlib.Path(folder).iterdir()}


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with data, a run and a model, which Python calls made, and the calls' results."""
    folder = tmp_path_factory.mktemp("python")
    for name in ("pairs.jsonl", "articles.jsonl", "study.sqlite"):
        shutil.copy(RELEASE / name, folder)
    shutil.copy(TESTS / "cases/two-blocks.html", folder / "page.html")
    data = catjax.prepare(folder / "pairs.jsonl", config=TINY, out=folder / "data", workers=1)
    run = catjax.train(TINY, data=data, workdir=folder / "run", overrides={"train.steps": 3})
    model = catjax.export(run, out=folder / "model", overrides={"decode.max_length": 24})
    return folder, data, run, model


@pytest.fixture(autouse=True)
def in_a_copy(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained[0], tmp_path / "copy"))


def test_prepare(trained, cli):
    printed = cli("prepare", "pairs.jsonl", "--config", TINY, "--out", "theirs", "--workers", 1).out
    _, data, _, _ = trained
    assert contents(data) == contents("theirs")
    assert data.counts["validation"]["pairs"] == 4
    for split, counts in data.counts.items():
        assert f"{split}: {counts['pairs']} pairs" in printed


@pytest.mark.parametrize(
    "held",
    [lambda x: x, lambda x: x.to_dict("records"), lambda x: [x[:30], x[30:]]],
    ids=["DataFrame", "dicts", "two DataFrames"],
)
def test_prepare_takes_records(held):
    pairs = pd.read_json("pairs.jsonl", lines=True).rename(columns={"article": "story"})
    catjax.prepare(held(pairs), config=TINY, out="mine", workers=1, article_column="story")
    assert contents("mine") == contents("data")


def test_train_and_export(trained, cli):
    cli("train", "--config", TINY, "--data", "data", "--workdir", "their-run", "train.steps=3")
    cli("export", "their-run", "--out", "theirs", "decode.max_length=24")
    _, _, run, model = trained
    assert contents(model) == contents("theirs")
    logged = rows(pathlib.Path("their-run/metrics.jsonl").read_text())[-1]
    assert (run.steps, model.steps) == (3, [3])
    assert run.best_loss == pytest.approx(logged["validation/loss"])


def test_follow(cli):
    shutil.copytree("run", "their-run")
    cli("follow", "their-run", "--data", "data", "--articles", 1)
    seen = {}
    scores = catjax.follow("run", data="data", articles=1, on_step=seen.__setitem__)
    logged = rows(pathlib.Path("their-run/follow/metrics.jsonl").read_text())
    assert scores == seen == {row.pop("step"): row for row in logged}
    assert "validation/rouge1" in scores[3]


def test_summarize(cli):
    flags = "--model", "model", "--keywords", "Rain,hall", "--style", "long", "--beta", 9
    cli("summarize", "articles.jsonl", *flags, "--output", "theirs.jsonl")
    theirs = rows(pathlib.Path("theirs.jsonl").read_text())
    options = {"keywords": ["Rain", "hall"], "style": "long", "beta": 9}

    counts = catjax.summarize("articles.jsonl", model="model", output="mine.jsonl", **options)
    assert rows(pathlib.Path("mine.jsonl").read_text()) == theirs
    assert (counts.count, counts.truncated) == (4, sum(row["truncated"] for row in theirs))
    texts = catjax.load("model").summarize(FRAME["article"], **options)
    assert texts == [row["summary"] for row in theirs]


@pytest.mark.parametrize(
    "articles", [FRAME, FRAME.to_dict("records"), FRAME["article"]], ids=lambda x: type(x).__name__
)
def test_summarize_takes_what_is_in_memory(articles):
    firsts, written = [text.partition(".")[0] + "." for text in FRAME["article"]], []
    catjax.summarize(articles, model="lead-1", output=written.append)
    assert (
        [row["summary"] for row in written] == catjax.load("lead-1").summarize(articles) == firsts
    )


@pytest.mark.parametrize(
    ("references", "predictions", "articles"),
    [
        ("articles.jsonl", "mine.txt", None),
        (FRAME, PREDICTIONS, None),
        (FRAME.to_dict("records"), FRAME[["id"]].assign(prediction=PREDICTIONS)[::-1], None),
        (FRAME["summary"], pd.Series(PREDICTIONS), FRAME["article"]),
        ([[text] for text in FRAME["summary"]], PREDICTIONS, list(FRAME["article"])),
    ],
    ids=["files", "DataFrame", "matched by id", "Series", "lists"],
)
def test_evaluate(cli, references, predictions, articles):
    pathlib.Path("mine.txt").write_text("\n".join(PREDICTIONS))
    command = "evaluate", "--references", "articles.jsonl", "--predictions", "mine.txt", "lead-1"
    scores = catjax.evaluate(
        references, {"mine": predictions, "lead-1": "lead-1"}, articles=articles, analyze=True
    )
    theirs = json.loads(cli(*command, "--analyze", "--json").out)
    assert json.loads(json.dumps(scores.to_json())) == theirs
    assert scores.means["mine"]["rouge1"] == theirs["systems"][0]["rouge1"]
    assert repr(scores) == cli(*command, "--analyze").out


def test_sweep(cli):
    theirs = cli("sweep", "articles.jsonl", "--model", "model", "--beta", "0,9", "--sample", 2).out
    scores = catjax.sweep(FRAME, model="model", grid={"beta": [0, 9]}, sample=2)
    assert scores.render() == theirs
    assert list(scores.means) == ["beta=0", "beta=9", "oracle"]


def test_extract(cli):
    pathlib.Path("empty.html").touch()
    printed = cli("extract", "page.html", "empty.html", "--out", "theirs.jsonl", "--workers", 1).out
    found = catjax.extract(["page.html", "empty.html"], out="mine.jsonl", workers=1)
    assert found.path.read_bytes() == pathlib.Path("theirs.jsonl").read_bytes()
    assert (found.pairs, found.dropped) == (1, {"not a page": 1})
    assert printed.startswith("2 pages: 1 pairs")


@pytest.mark.parametrize("pairs", ["articles.jsonl", FRAME], ids=["file", "DataFrame"])
def test_stats(cli, pairs):
    (theirs,) = json.loads(cli("stats", "articles.jsonl", "--json").out)["corpora"]
    assert {"name": "articles.jsonl", **catjax.stats(pairs)} == theirs


@pytest.mark.parametrize("test", ["articles.jsonl", FRAME], ids=["file", "DataFrame"])
def test_overlap(cli, test):
    theirs = rows(cli("overlap", "pairs.jsonl", "--test", "articles.jsonl").out)
    found = catjax.overlap("pairs.jsonl", test=test)
    assert [{"id": r.id, "where": r.where, **match._asdict()} for r, match in found] == theirs
    assert {row["held_out"] for row in theirs} == set(FRAME["id"])


def test_judge(cli):
    results = json.loads(json.dumps(catjax.judge("study.sqlite").to_json()))
    assert results == json.loads(cli("judge", "study.sqlite", "--json").out)
    assert results["preferences"]

    # A study refuses other texts than its own, so the command must draw the call's articles.
    catjax.judge("new.sqlite", FRAME, {"lead-1": "lead-1"}, sample=2, seed=1)
    command = "judge", "new.sqlite", "--references", "articles.jsonl", "--predictions", "lead-1"
    cli(*command, "--results", "--sample", 2, "--seed", 1)
    cli(*command, "--results", "--sample", 3, "--seed", 1, fails=True)


def test_a_script_that_sets_up_no_logging_is_told_what_happens():
    script = "import catjax; catjax.export('run', out='a'); catjax.export('run', out='b')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "exported step 3 to a\nexported step 3 to b\n" in done.stderr


#: Good arguments for each call. The first names a file or folder that it reads.
CALLS = {
    "prepare": {"sources": "pairs.jsonl", "config": TINY, "out": "new", "workers": 1},
    "train": {"data": "data", "config": TINY, "workdir": "new"},
    "follow": {"run": "run", "data": "data", "articles": 0, "wait": 0},
    "export": {"run": "run", "out": "new"},
    "load": {"model": "./model"},
    "summarize": {"sources": "articles.jsonl", "model": "lead-1", "output": "new.jsonl"},
    "evaluate": {"references": "articles.jsonl", "predictions": "lead-1"},
    "sweep": {"pairs": "articles.jsonl", "model": "lead-1", "grid": {"beta": [0, 1]}},
    "extract": {"pages": "page.html", "out": "new.jsonl", "workers": 1},
    "stats": {"source": "articles.jsonl"},
    "overlap": {"sources": "pairs.jsonl", "test": "articles.jsonl"},
    "judge": {"references": "articles.jsonl", "predictions": "lead-1", "study": "new.sqlite"},
}


def refusal(name, **changes):
    with pytest.raises(catjax.CatjaxError) as error:
        getattr(catjax, name)(**CALLS[name] | changes)
    return str(error.value)


@pytest.mark.parametrize("name", CALLS)
def test_a_missing_file_is_named(name):
    assert "absent.jsonl" in refusal(name, **{next(iter(CALLS[name])): "./absent.jsonl"})


@pytest.mark.parametrize("name", CALLS)
def test_a_number_is_no_input(name):
    assert "float" in refusal(name, **{next(iter(CALLS[name])): 3.5})


@pytest.mark.parametrize("name", CALLS)
def test_an_unknown_option_is_named(name):
    assert "colour" in refusal(name, colour="red")


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("prepare", "overrides", 5),
        ("prepare", "tokenizer", 5),
        ("train", "overrides", 5),
        ("follow", "articles", "many"),
        ("export", "average", -1),
        ("summarize", "shard", "0/2"),
        ("summarize", "shard", (2, 2)),
        ("evaluate", "analyze", "no"),
        ("evaluate", "metrics", 5),
        ("evaluate", "more_references", "articles.jsonl"),
        ("sweep", "grid", [0, 1]),
        ("sweep", "sample", -1),
        ("extract", "workers", 1.5),
        ("judge", "sample", 0),
    ],
    ids=str,
)
def test_an_option_with_a_wrong_type_or_size_is_named(name, option, value):
    assert option in refusal(name, **{option: value})


def test_an_unknown_kind_of_table_is_named():
    with pytest.raises(catjax.CatjaxError, match="html"):
        catjax.evaluate(FRAME, "lead-1").render("html")
