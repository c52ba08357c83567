"""A record's own order, and the options that replace it."""

import csv
import pathlib
import shutil

import numpy as np
import pytest

import catjax
from catjax.data.records import Record
from catjax.data.sources.columns import Columns
from catjax.data.sources.memory import as_records, with_order

COLUMNS = Columns(("article",)).with_order({})


def read(columns=COLUMNS, **cells):
    return next(as_records([{"article": "Rain fell."} | cells], "rows", columns))


def test_cells_as_tables_save_them():
    found = read(banned_keywords="a, b c", sentences="3.0", max_words="", whole="TRUE")
    assert found == Record("Rain fell.", banned=("a", "b c"), sentences=3, whole=True)


@pytest.mark.parametrize("cell", ["One. Two.", ["One."], [{"text": "One."}], [], "[3]"])
def test_a_sentences_column_that_means_something_else(cell, caplog):
    assert read(sentences=cell) == read() and "'sentences' is ignored" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [{"sentences": 0}, {"sentences": True}, {"max_words": "2.5"}, {"banned_keywords": "?"}],
)
def test_a_bad_order_fails_only_where_it_is_read(cells):
    with pytest.raises(catjax.CatjaxError, match=rf"rows\[0\], {next(iter(cells))}"):
        read(**cells)
    assert read(Columns(("article",)), **cells) == read()


def test_each_part_changes_the_journals_key():
    parts = [{}, {"banned_keywords": "a"}, {"whole": True}]
    parts += [{name: 2} for name in ("sentences", "sentence_words", "max_words")]
    assert len({read(**cells).to_json() for cells in parts}) == len(parts)


def test_an_option_is_one_value_or_one_for_each_article():
    records = [Record("a", sentences=9, max_words=9)] * 2
    order = {"sentences": np.array([1, np.nan]), "banned": ["x"], "max_words": None}
    assert [(r.sentences, r.max_words, r.banned) for r in with_order(records, order)] == [
        (1, 9, ("x",)),
        (None, 9, ("x",)),
    ]
    with pytest.raises(catjax.CatjaxError, match="sentences: 1 values for 2 articles"):
        with_order(records, {"sentences": [1]})


@pytest.mark.usefixtures("one_device")
def test_the_releases_partial_output_resumes_into_a_whole_table(cli, tmp_path):
    release = pathlib.Path(__file__).parents[2] / "release/4df2e10"
    shutil.copy(release / "out.jsonl.partial", tmp_path / "out.csv.partial")
    argv = release / "articles.jsonl", "--model", release / "models/cat", "--beta", 0.5
    assert "resuming after 2" in cli("summarize", *argv, "--output", tmp_path / "out.csv").err
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines(keepends=True))
    assert [(row["unmet"], row["quoted"]) for row in rows] == [("", "")] * 4
