"""What Python callers hold, and the mistakes that they make."""

import pathlib
import shutil

import numpy as np
import pandas
import pyarrow
import pytest

import catjax
from catjax.decoding.summarizer import Summarizer, Summary

TEXTS = ["Rain fell. More.", "Fog came. More."]
FRAME = pandas.DataFrame({"Text": TEXTS, "keywords": [np.array(["rain"]), np.nan]}, index=[7, 3])
MODEL = pathlib.Path(__file__).parents[2] / "release/4df2e10/models/cat"


class Echo(Summarizer):
    """Returns each article and its keywords as they were read."""

    def __init__(self):
        super().__init__(catjax.load("lead-1").generator)

    def run(self, requests):
        for record in (request.record for request in requests):
            yield Summary(record.article, record.keywords, error=record.error)


@pytest.mark.parametrize(
    "articles",
    [
        tuple(TEXTS),
        iter(TEXTS),
        np.array(TEXTS),
        FRAME,
        FRAME["Text"],
        FRAME.to_dict("records"),
        pyarrow.table({"article": TEXTS}),
        pyarrow.array(TEXTS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_holder_gives_its_articles(articles):
    assert Echo().summarize(articles) == TEXTS


def test_keywords_come_from_the_records_a_series_or_one_list():
    def keywords(*args, **options):
        return [found.keywords for found in Echo().decode(*args, **options)]

    assert keywords(FRAME) == keywords(TEXTS, keywords=FRAME["keywords"]) == [("rain",), None]
    assert keywords(TEXTS, keywords=pandas.Series(["a, b", "c"])) == [("a", "b"), ("c",)]
    assert keywords(FRAME, keywords=["a", "b"]) == [("a", "b")] * 2


@pytest.mark.parametrize("missing", [np.nan, None, pandas.NA, 5])
def test_a_bad_row_is_named_and_may_be_passed(missing):
    articles = pandas.Series([TEXTS[0], missing, TEXTS[1]], dtype=object)
    with pytest.raises(catjax.CatjaxError, match=r"articles\[1\]: the article .*keep_going=True"):
        Echo().summarize(articles)
    assert Echo().summarize(articles, keep_going=True) == [TEXTS[0], "", TEXTS[1]]


@pytest.mark.parametrize("wrong", [None, 5, b"Rain.", {"text": "Rain."}, pathlib.Path("a.txt")])
def test_a_wrong_type_is_named(wrong):
    with pytest.raises(catjax.CatjaxError, match=f"articles must be .* not {type(wrong).__name__}"):
        Echo().summarize(wrong)
    with pytest.raises(catjax.CatjaxError, match="summaries must be"):
        Echo().score("Rain.", wrong)
    with pytest.raises(catjax.CatjaxError, match="keywords"):
        Echo().summarize("Rain.", keywords=wrong or 0.5)


@pytest.mark.parametrize(
    "arguments",
    [{"model": 5}, {"precision": None}, {"keyword_corpus": 5}, {"keyword_corpus": [1, 2]}],
)
def test_a_wrong_type_for_load_is_named(arguments):
    with pytest.raises(catjax.CatjaxError, match=next(iter(arguments))):
        catjax.load(**{"model": MODEL} | arguments)


@pytest.mark.parametrize("name", ["weights.safetensors", "tokenizer.model", "keywords.json"])
def test_a_missing_file_is_named(tmp_path, name):
    (shutil.copytree(MODEL, tmp_path / "m") / name).unlink()
    with pytest.raises(catjax.CatjaxError, match=name):
        catjax.load(tmp_path / "m")
