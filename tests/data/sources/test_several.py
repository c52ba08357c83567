"""A list under `articles` is one story, in every format."""

import json

import pandas as pd
import pytest

from catjax.data.records import Record
from catjax.data.sources import several
from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.errors import CatjaxError

ARTICLES = (" The pier closed.\r\n", "It's shut, they said.")
ROWS = [{"id": "a", "articles": list(ARTICLES)}, {"id": "b", "article": "Rain fell."}]


def read(source, **names):
    return list(Reader(Columns(("article",), names)).read(source))


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "parquet", "xlsx", "frame"])
def test_stories_and_single_articles_mix(kind, tmp_path):
    frame, file = pd.DataFrame(ROWS), tmp_path / f"in.{kind}"
    {
        "jsonl": lambda: frame.to_json(file, orient="records", lines=True),
        "json": lambda: frame.to_json(file),
        "csv": lambda: frame.to_csv(file),
        "parquet": lambda: frame.to_parquet(file),
        "xlsx": lambda: frame.to_excel(file),
        "frame": lambda: None,
    }[kind]()
    story, single = read(frame if kind == "frame" else file)
    assert (story.id, story.articles) == ("a", ARTICLES)
    assert (single.article, single.articles) == ("Rain fell.", ())


def test_one_json_object_is_a_story_unless_its_articles_are_records(tmp_path):
    (file := tmp_path / "in.json").write_text(json.dumps({"articles": ARTICLES, "titles": "AB"}))
    assert [record.articles for record in read(file)] == [ARTICLES]
    file.write_text(json.dumps({"articles": [{"content": "A fell."}, {"content": "B fell."}]}))
    assert [record.article for record in read(file)] == ["A fell.", "B fell."]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("Rain fell.", "'articles' must be a list of texts, not str"),
        ([], "the list of articles is empty"),
        (["Rain fell.", " "], r"articles\[1\] is empty"),
        (["Rain fell.", None], r"articles\[1\] must be text"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(value, message, jsonl):
    with pytest.raises(CatjaxError, match=f"in.jsonl, line 2: {message}"):
        read(jsonl("in.jsonl", [ROWS[0], {"articles": value}]))


def test_an_article_beside_the_list_wins_with_a_notice(caplog):
    (record,) = read([{"article": "Rain fell.", "articles": ["Related link"]}])
    assert (record.article, record.articles) == ("Rain fell.", ())
    assert "'articles' is ignored" in caplog.text


def test_a_stored_story_reads_back_and_its_division_identifies_it():
    first, second = read([{"articles": ["A.\n\nB.", "C."]}, {"articles": ["A.", "B.\n\nC."]}])
    assert read([json.loads(first.to_json())]) == [first]
    assert first.identity() != second.identity()


def test_together_joins_articles_ids_and_bans():
    a, b = (r.with_options({"banned": (r.id,), "sentences": 2}) for r in read(ROWS))
    story = several.together([a, b])
    assert (story.id, story.articles) == ("a + b", (*ARTICLES, "Rain fell."))
    assert (story.options.banned, story.options.sentences) == (("a", "b"), 2)
    with pytest.raises(CatjaxError, match=r"records\[1\]: its 'sentences' differs"):
        several.together([a, b.with_options({"sentences": 3})])
    with pytest.raises(CatjaxError, match=r"c\.txt: the article is empty"):
        several.together([a, Record(where="c.txt")])
