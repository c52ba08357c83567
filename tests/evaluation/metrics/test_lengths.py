"""How often ordered lengths were met, counted by hand."""

import csv
import json

import pytest

import catjax
from catjax.jobs import sweep

SUMMARIES = [
    "Rain fell. The port shut.",
    "The port of Varn shut at noon.",
    "Rain fell. He hit the",
    "",
]


def test_each_length_and_all_together():
    order = {"sentences": 2, "sentence_words": 3, "max_words": 7}
    means = catjax.evaluate(["Rain"] * 4, SUMMARIES, **order).means["predictions"]
    met = {key: value for key, value in means.items() if key.endswith("_met")}
    assert met == {
        "sentences_met": 50,
        "sentence_words_met": 50,
        "max_words_met": 75,
        "lengths_met": 25,  # The third summary breaks off.
    }


@pytest.mark.parametrize("holder", ["--references", "--articles"])
def test_a_record_without_an_order_is_left_out(cli, jsonl, tmp_path, holder):
    limits = [5, 6, None, None]
    rows = [{"article": "Fog. Rain.", "summary": "Rain", "max_words": n} for n in limits]
    plain = jsonl("plain.jsonl", [{"article": "Fog. Rain.", "summary": "Rain"}] * 4)
    files = {"--references": plain, "--articles": plain, holder: jsonl("own.jsonl", rows)}
    argv = ["evaluate", *(word for pair in files.items() for word in pair), "--json"]
    argv += ["--predictions", "lead-1", jsonl("p.jsonl", [{"summary": s} for s in SUMMARIES])]
    assert "max_words_met" not in cli(*argv).out
    argv += ["--metrics", "lengths"]
    _, ours = json.loads(cli(*argv, "--tables", tmp_path / "t").out)["systems"]
    assert (ours["max_words_met"], ours["intervals"]["max_words_met"]) == (50, [0, 100])
    assert ours["versus"]["max_words_met"] == {"gain": -50, "interval": [-100, 0], "p": 1}
    assert "sentences_met" not in ours
    assert "2 of 4 have a requirement" in (tmp_path / "t/lengths.md").read_text()
    each = csv.DictReader((tmp_path / "t/summaries.csv").read_text().splitlines())
    assert [row["max_words_met"] for row in each][4:] == ["100.0", "0.0", "", ""]

    _, ours = json.loads(cli(*argv, "--max-words", 7).out)["systems"]
    assert ours["max_words_met"] == 75


def test_the_metric_needs_an_order():
    with pytest.raises(catjax.CatjaxError, match="lengths needs --sentences"):
        catjax.evaluate(["Rain"], ["Rain"], metrics="lengths")


def test_a_sweep_orders_the_lengths_that_it_measures(monkeypatch):
    ordered, summarize = [], sweep.summarize_records

    def noting(model, records, *rest):
        ordered.extend(records := list(records))
        return summarize(model, iter(records), *rest)

    monkeypatch.setattr(sweep, "summarize_records", noting)
    pairs = [{"article": "Rain fell. The port shut.", "summary": "Rain", "max_words": 4}]
    scores = catjax.sweep(pairs, model="lead-1", grid={"beta": [0, 1]}, sentences=1)
    options = [record.options for record in ordered]
    assert [(each.sentences, each.max_words) for each in options] == [(1, 4)] * 2
    assert scores.means["beta=0"]["lengths_met"] == 100
