"""`summarize --raw --check` chooses among the beam's summaries, and flags unsupported ones."""

import csv
import dataclasses
import json

import pytest

import catjax
from catjax.checking.checker import Checker

VOTED = "The harbour board voted on Tuesday to close the north pier."
TRUE, FALSE, WORSE = (
    f"{VOTED}\nRepairs will {x}."
    for x in ("take five months", "take nine months", "cost Jo Reed 7 euros")
)
CHECK = {"check": True, "checker": "overlap", "raw": True}
FLAGS = "--raw", "--check", "--checker", "overlap"


@pytest.fixture
def judged(monkeypatch):
    """The texts that any checker is asked about."""
    asked, check = [], Checker.check

    def spy(self, pairs):
        pairs = list(pairs)
        asked.extend(text for _, text in pairs)
        return check(self, pairs)

    monkeypatch.setattr(Checker, "check", spy)
    return asked


def test_a_supported_runner_up_wins_and_each_summary_is_judged_once(scripted, pier, judged):
    (found,) = scripted([FALSE, WORSE, TRUE]).decode(pier, **CHECK)
    assert (found.summary, found.score, found.alternatives) == (TRUE, -2, ())
    assert len(judged) == len(set(judged)) == 3


def test_runners_up_are_not_judged_if_the_best_is_supported(scripted, pier, judged):
    assert scripted([TRUE, FALSE]).summarize(pier, **CHECK) == TRUE
    assert judged == [TRUE]


def test_verdicts_are_those_of_check_with_offsets_into_the_text_as_given(scripted, pier):
    article = "\n  " + pier.replace(". ", ".\r\n")
    (found,) = scripted([FALSE, TRUE]).decode(article, n_best=2, **CHECK)
    for each, text in zip((found, *found.alternatives), (TRUE, FALSE), strict=True):
        (expected,) = catjax.check([article], [text], checker="overlap")
        assert (each.summary, each.support, each.sentences) == (text, *vars(expected).values())
    assert article[slice(*found.sentences[1].evidence[0])].startswith("Repairs will")


def test_the_terminal_shows_a_flagged_sentence_above_its_evidence(scripted, scripted_cli, cases):
    done = scripted_cli(scripted(FALSE), cases / "pier.txt", *FLAGS)
    lines = done.out.splitlines()
    assert lines[2].endswith("Repairs will take nine months.") and "five months" in lines[-1]
    assert "1 of 1 summaries have a sentence that the checker finds unsupported" in done.err


def test_rows_have_verdicts_only_with_check(scripted, scripted_cli, jsonl, pier, tmp_path):
    file, out = jsonl("in.jsonl", [{"article": ""}, {"article": pier}]), tmp_path / "out.csv"
    scripted_cli(scripted(TRUE), file, *FLAGS, "--output", out, fails=True)
    bad, good = csv.DictReader(out.read_text().splitlines())
    assert bad["error"] and len(json.loads(good["sentences"])) == 2 and "article" not in good
    (found,) = scripted([FALSE, TRUE]).decode(pier, checker="overlap", raw=True)
    assert found.summary == FALSE and "support" not in dataclasses.asdict(found)


def test_a_checker_that_nothing_uses_gets_a_notice(scripted, scripted_cli, cases):
    done = scripted_cli(scripted(FALSE), cases / "pier.txt", "--checker", "overlap", "--raw")
    assert "used no checker" in done.err


def test_a_baseline_is_checked_too(pier):
    (found,) = catjax.load("lead-2").decode(pier, **CHECK)
    assert [sentence.supported for sentence in found.sentences] == [True, True]


@pytest.mark.parametrize(
    "bad", [{"check": "no"}, {"checker": 3}, {"threshold": "x"}, {"threshold": 2}]
)
def test_bad_options_are_refused_before_any_work(scripted, pier, bad):
    model = scripted(TRUE)
    with pytest.raises(catjax.CatjaxError, match=next(iter(bad))):
        model.decode(pier, **CHECK | bad)
    assert model.generator.read == []
