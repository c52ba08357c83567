import dataclasses
import json
import shutil
import sys
import time

import psutil
import pytest

from catjax.config import DataConfig
from catjax.data.corpus.preparing import write_data_folder
from catjax.data.folder import DataFolder
from catjax.data.records import Record
from catjax.data.sources.reader import Reader
from catjax.errors import CatjaxError
from catjax.io import paths


@pytest.fixture
def run(tmp_path, tokenizer):
    def run(records, held_out=None, name="data", workers=1, **config):
        out = paths.path(tmp_path / name)
        config = DataConfig(**config)
        counts = write_data_folder(
            records, held_out or {}, config, out, tokenizer=tokenizer, workers=workers
        )
        return counts, DataFolder(out)

    return run


def articles(data, split):
    shards = split.open()
    return [
        data.vocabulary.tokenizer.decode(shards[i].article.tolist()) for i in range(len(shards))
    ]


def test_beam_writes_the_same_folder(cli, small_data, tmp_path):
    argv = ["prepare", small_data.parent / "in.jsonl", "data.shard_size=64", "--config=quickstart"]
    cli(*argv, "--out", tmp_path / "data", "--beam", "runner=FnApiRunner")
    ours, theirs = (
        {file.name: file.read_bytes() for file in folder.iterdir()}
        for folder in (small_data, tmp_path / "data")
    )
    assert "train-00002.tokens.npy" in ours and ours == theirs
    assert [file.name for file in tmp_path.iterdir()] == ["data"]


def test_drawn_splits_partition_the_input_whatever_its_order(run, corpus):
    records = corpus["train"][:100]
    _, data = run(records, validation_size=7, test_size=5, shard_size=30)
    test = [r.article for r in Reader().read(f"{data.path}/test.jsonl")]
    validation = [r.article for r in data.validation_records()]
    assert (len(validation), len(test)) == (7, 5)
    assert articles(data, data.validation) == validation
    everything = articles(data, data.train) + validation + test
    assert sorted(everything) == sorted(r.article for r in records)

    _, other = run(records[::-1], name="other", validation_size=7, test_size=5)
    assert {r.article for r in other.validation_records()} == set(validation)


def test_workers_change_nothing(run, corpus):
    _, one = run(corpus["train"][:50], shard_size=20)
    _, two = run(corpus["train"][:50], name="two", workers=2, shard_size=20)
    assert one.fingerprint == two.fingerprint


def test_all_that_is_dropped_or_cut_is_counted(run, corpus, tokenizer):
    held = corpus["validation"][0]
    same_text = dataclasses.replace(held, id="new", article=held.article.upper())
    same_id = dataclasses.replace(corpus["test"][0], id=held.id)
    short = Record("The plan.", "The", style="long")
    records = [*corpus["train"][:3], short, Record("", "x"), Record("x", ""), same_text, same_id]
    counts, data = run(
        records, {"validation": [held]}, test_size=0, max_article_tokens=8, max_summary_tokens=5
    )
    assert counts["train"] == {
        "pairs": 4,
        "style long": 3,
        "style bullets": 1,
        "articles truncated": 3,
        "summaries truncated": 3,
        "dropped: empty article": 1,
        "dropped: empty summary": 1,
        "dropped: article is held out": 1,
        "dropped: id is in validation": 1,
    }
    assert list(data.validation_records()) == [held]
    assert data.train.open()[0].article[0] == tokenizer.style_id("long")
    assert [data.train.open()[i].summary[-1] == tokenizer.eos_id for i in (0, 3)] == [False, True]


@pytest.mark.parametrize("form", ["{}", "row-{}", "{}.txt"])
def test_row_numbers_of_two_files_are_not_one_id(run, corpus, form):
    def numbered(records):
        return [dataclasses.replace(r, id=form.format(n)) for n, r in enumerate(records)]

    held = {split: numbered(corpus[split][:4]) for split in ("validation", "test")}
    train = numbered(corpus["train"][:10])
    retokenized = held["test"][1].article.replace(".", " . ").replace(",", "")
    counts, _ = run([*train, dataclasses.replace(held["test"][1], article=retokenized)], held)
    assert [counts[split]["pairs"] for split in ("train", "validation", "test")] == [10, 4, 4]
    assert counts["train"]["dropped: id is in test"] == 1


@pytest.mark.parametrize(
    "source", ["{}/test.jsonl", "long={}/../data/validation.jsonl", "link.jsonl"]
)
def test_an_input_in_the_output_folder_is_not_replaced(
    cli, small_data, tmp_path, monkeypatch, source
):
    monkeypatch.chdir(tmp_path)
    data = shutil.copytree(small_data, tmp_path / "data")
    (tmp_path / "link.jsonl").symlink_to(data / "test.jsonl")
    error = cli("prepare", source.format(data), "--config=quickstart", "--out=data", fails=True)
    assert "would replace the input" in error
    assert (data / "test.jsonl").read_bytes() == (small_data / "test.jsonl").read_bytes()


def test_a_killed_job_leaves_no_worker_and_the_next_removes_its_folder(
    cli, jsonl, corpus, tmp_path
):
    file = jsonl("in.jsonl", [json.loads(record.to_json()) for record in corpus["train"][:3000]])
    argv = [sys.executable, "-m", "catjax", "prepare", file, "--config=quickstart", "--workers=2"]
    with psutil.Popen([*argv, "data.shard_size=5", "--out", tmp_path / "data"]) as job:
        while not list(tmp_path.glob(".data.partial-*/new/*.npy")):
            assert job.poll() is None
            time.sleep(0.01)
        children = job.children(recursive=True)
        job.kill()
    assert len(children) > 2
    deadline = time.monotonic() + 60
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    jsonl("in.jsonl", [json.loads(record.to_json()) for record in corpus["train"][:50]])
    cli("prepare", file, "--config=quickstart", "--workers=1", "--out", tmp_path / "data")
    assert sorted(tmp_path.iterdir()) == [tmp_path / "data", file]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_lowercased_copies_join_training_only(run, corpus):
    given = {"validation": corpus["validation"][:4]}
    _, data = run(corpus["train"][:10], given, test_size=0, lowercased_copies={"bullets": 1})
    assert sum(text.islower() for text in articles(data, data.train)) == 5
    assert (len(data.train), len(data.validation)) == (15, 4)


def test_no_pairs_is_an_error_that_leaves_nothing(run, tmp_path):
    with pytest.raises(CatjaxError, match="no train pairs"):
        run([])
    assert list(tmp_path.iterdir()) == []
