import json
import random

import pytest

from catjax.data.corpus.overlap import Index, url_key
from catjax.data.records import Record


def text(seed, words=200):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(500), k=words))


FOOTER = text("footer", 120)
HELD = [
    Record(f"Zoë didn't (yet). {text(0)}", id="a", url="http://x.example/a"),
    Record("", id="b"),
]
HELD += [Record(f"{text(n, 60)} {FOOTER}", id=str(n)) for n in range(1, 13)]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (Record("other", url="https://www.x.example/a/?utm_source=b#top"), ("url", "a")),
        (Record(f"ZOË did n't -LRB- yet -RRB- .\n{text(0)}"), ("text", "a")),
        (Record(f"{text('new', 40)} {text(0)[200:]}"), ("near", "a")),
        (Record(text(0, 80)), ("near", "a")),
        (Record(f"{text(0, 50)} {text('rest', 150)}"), None),
        (Record(f"{text('own', 60)} {FOOTER}"), None),
        (Record("..."), None),
    ],
    ids=["url", "retokenized", "edited", "cut", "quotes it", "same footer", "no words"],
)
def test_what_counts_as_the_same_article(record, expected):
    match = Index(HELD).find(record)
    assert (match and match[:2]) == expected


def test_urls():
    archived = "http://web.archive.org/web/2015id_/http://www.x.example:80/a?id=1"
    assert url_key(archived) == url_key("x.example/a?id=1") != url_key("x.example/a?id=2")
    assert url_key("https://x.example/") is None


def test_prepare_excludes_what_overlap_lists(cli, jsonl, tmp_path):
    train = jsonl(
        "train.jsonl", [{"id": n, "article": text(n), "summary": "w1"} for n in range(30)]
    )
    test = jsonl("test.jsonl", [{"id": "t", "article": text(7, 150).upper()}])
    (row,) = map(json.loads, cli("overlap", train, "--test", test).out.splitlines())
    assert row == {
        "id": "7",
        "where": f"{train}, line 8",
        "by": "near",
        "held_out": "t",
        "share": 1,
    }
    argv = [train, "--config", "quickstart", "--out", tmp_path / "data", "--workers", 1]
    report = cli("prepare", *argv, "--exclude", test).out
    assert "1  dropped: excluded, by near" in report and "train: 25 pairs" in report
