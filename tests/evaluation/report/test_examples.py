"""Which articles the report shows, the marks on their words, and the direction of their lines."""

import json

import pytest

from catjax.evaluation.report.direction import directions


@pytest.fixture
def examples(cli, jsonl, tmp_path):
    def examples(references, summaries, *options):
        files = jsonl("r.jsonl", references), jsonl("ours.jsonl", summaries)
        argv = "--references", files[0], "--predictions", files[1], "--threshold", 0, *options
        cli("evaluate", *argv, "--report", tmp_path / "r.html")
        data = (tmp_path / "r.html").read_text().partition('id="data">')[2]
        return json.JSONDecoder().raw_decode(data)[0]

    return examples


@pytest.mark.parametrize(("count", "worst"), [(1, {37}), (16, {37, 36, 0, 1}), (39, {37, 36, 35})])
def test_as_many_examples_as_asked_for_and_the_worst_among_them(examples, count, worst):
    """Our scores fall up to article 37. The oracle's are all equal, so its worst are the first."""
    text = [f"w{i}" for i in range(50)]
    references = [
        {"id": i, "article": " ".join(text), "summary": " ".join(text)} for i in range(40)
    ]
    ours = [{"summary": " ".join(text[: 40 - i % 38])} for i in range(40)]
    ids = [int(example["id"]) for example in examples(references, ours, "--examples", count)]
    assert len(ids) == count and ids == sorted(set(ids)) and worst <= set(ids)


def test_every_place_of_a_keyword_or_an_invented_number_is_marked(examples):
    reference = {"article": "Ferries run to New York and York.", "summary": "Ferries run."}
    summary = "new york, new york: ferries ferries run 1,200 times, not 1 time to new"
    ours = {"summary": summary, "keywords": ["New York", "ferr", "rain"]}
    shown = examples([reference | {"article": reference["article"] + " 1"}], [ours])
    marks = shown[0]["summaries"][1]
    assert "".join(marks["parts"]) == summary
    assert (marks["keywordsAt"], marks["unsupportedAt"]) == ([0, 1, 2, 3, 4, 5], [7, 8])
    assert marks["keywords"] == [["New York", True], ["ferr", True], ["rain", False]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "ltr"),
        ("«15» שלום", "rtl"),
        ("TNN قالت إن الميناء أغلق", "rtl"),
        ("שלום means peace", "ltr"),
        ("The port shut today, he said\n\nقال TNN إن", "ltr ltr rtl"),
        ("قالت إن الميناء أغلق\n2024\nقال Varn Port News", "rtl rtl rtl"),
    ],
)
def test_the_direction_of_each_line(text, expected):
    assert directions(text) == expected.split()
