"""Support in an evaluation, with references and without. Sentences are copied, or made up."""

import csv
import json
import pathlib

import pytest

import catjax
from catjax.checking import checker
from catjax.evaluation.metrics import METRICS, support
from catjax.evaluation.metrics.lengths import LengthsMet

FIRST, SECOND = "The ferry to Skerra runs again on Monday.", "Divers mended the ramp in June."
MADE_UP = "Olaf Berg stole 40 paintings from a Paris museum."
ARTICLES = [f"{FIRST} {SECOND}"] * 4
MIXED = [f"{FIRST} {SECOND}", f"{FIRST} {MADE_UP}", MADE_UP, ""]


@pytest.fixture
def argv(jsonl):
    pairs = jsonl("a.jsonl", [{"article": article, "summary": "Ferry"} for article in ARTICLES])
    return [pairs, "--predictions", "lead-1", jsonl("p.jsonl", [{"summary": s} for s in MIXED])]


def test_shares_worked_out_by_hand(cli, argv):
    done = cli("evaluate", "--references", *argv, "--checker", "overlap", "--json")
    lead, mixed = json.loads(done.out)["systems"]
    assert (lead["supported_sentences"], lead["supported_summaries"]) == (100, 100)
    assert (mixed["supported_sentences"], mixed["supported_summaries"]) == (37.5, 25)
    assert mixed["versus"]["supported_summaries"]["gain"] == -75
    assert mixed["versus"]["supported_summaries"]["p"] == pytest.approx(2 / 8, abs=0.03)
    low, high = mixed["intervals"]["supported_sentences"]
    assert low < 37.5 < high and "rouge1" in mixed and mixed["checker"]["name"] == "overlap"


def test_the_threshold_counts_and_is_named(cli, argv):
    out = cli("evaluate", "--articles", *argv, "--threshold", 1).out
    assert out.splitlines()[4].split()[:2] == ["p", "0.00"]
    assert "Checker: overlap, threshold 1." in out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--references", []),
        ("--analyze --references", ["overlap"]),
        ("--articles", ["overlap"]),
        ("--metrics support --analyze --references", [None]),
        ("--checker mine --analyze --articles", ["mine"]),
    ],
)
def test_a_model_is_opened_only_if_asked_for(cli, argv, monkeypatch, options, expected):
    opened = []

    def open_checker(name, threshold):
        opened.append(name)
        return checker.open_checker("overlap")

    monkeypatch.setattr(support, "open_checker", open_checker)
    out = cli("evaluate", *options.split(), *argv).out
    assert opened == expected and ("Copying on" in out) == bool(expected)
    assert "Support" not in out  # `overlap` cannot read a paraphrase.


def test_support_by_a_model_names_the_checker(cli, argv):
    model = pathlib.Path(__file__).parents[2] / "release/4df2e10/models/t5-transformers"
    out = cli("evaluate", "--articles", *argv, "--checker", model).out
    assert f"Support (checker: {model})" in out and "Supported sentences" in out


def test_without_references_all_that_needs_none_is_given(cli, argv, tmp_path):
    argv = ["--articles", *argv, "--analyze", "--max-words", 9, "--tables", tmp_path / "t"]
    found = json.loads(cli("evaluate", *argv, "--json").out)
    lead, mixed = found.pop("systems")
    assert found == {} and "rouge" not in json.dumps([lead, mixed])
    assert (mixed["copied_summaries"], mixed["max_words_met"]) == (25, 25)
    assert "supported_summaries" not in mixed
    assert (lead["analysis"]["spans"]["novel"], mixed["analysis"]["unsupported"]) == (0, 50)
    tables = {file.stem for file in (tmp_path / "t").glob("[!p]*.md")}
    assert tables == {"copying", "lengths", "modes", "differences", "traits", "spans"}
    rows = list(csv.DictReader((tmp_path / "t/summaries.csv").read_text().splitlines()))
    assert [float(row["copied_sentences"]) for row in rows[4:]] == [100, 50, 0, 0]


def test_from_python_with_lists_or_one_table():
    means = catjax.evaluate(None, {"mine": MIXED}, articles=ARTICLES).means
    assert means == {"mine": {"copied_sentences": 37.5, "copied_summaries": 25}}
    table = [{"article": a, "summary": s} for a, s in zip(ARTICLES, MIXED, strict=True)]
    assert catjax.evaluate(predictions={"mine": table}, articles=table).means == means


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "bertscore"}, "the metric bertscore needs --references"),
        ({"metrics": ["support", "rouge"]}, "the metric rouge needs --references"),
        ({"stem": False}, "the metric rouge needs --references"),
        ({"by_density": True}, "--by-density needs --references"),
        ({"threshold": 50}, "--threshold must be from 0 to 1"),
        ({"articles": None}, "--references, --articles or both"),
        ({"articles": []}, "has no articles"),
        ({"articles": ARTICLES[:2]}, "has 3 summaries for 2 articles"),
        ({"articles": ["A.", "", "B.", "C."]}, r"articles\[1\]: the article is empty"),
    ],
)
def test_refusals_without_references(options, message):
    with pytest.raises(catjax.CatjaxError, match=message):
        catjax.evaluate(None, MIXED, **{"articles": ARTICLES} | options)


def test_a_metric_that_does_not_say_is_taken_to_need_references(monkeypatch):
    monkeypatch.delattr(LengthsMet, "needs_references")
    monkeypatch.setitem(METRICS.places, "older", METRICS.places["lengths"])
    with pytest.raises(catjax.CatjaxError, match="older needs --references"):
        catjax.evaluate(None, MIXED, articles=ARTICLES, metrics="older")


def test_an_analysis_keeps_the_places_of_the_columns_of_summaries_csv(cli, argv, tmp_path):
    cli("evaluate", "--references", *argv, "--analyze", "--tables", tmp_path / "t")
    header = "id,system,rouge1,rouge2,rougeL,rougeLsum,summary,unsupported,copied_sentences"
    assert (tmp_path / "t/summaries.csv").read_text().startswith(header)
