"""`check` and `calibrate`, as commands and as Python calls."""

import csv
import json

import pandas as pd
import pytest

import catjax
from catjax.checking.checker import Checker

ARTICLE = "\r\n  The mayor opened a bridge on Monday.\r\nIt cost 4 million euros to build.\r\n"
TRUE, FALSE = "The mayor opened a bridge on Monday.", "It cost 9 million euros to build."
PAIRS = [
    {"id": "a", "article": ARTICLE, "summary": TRUE},
    {"id": "b", "article": ARTICLE, "summary": f"{TRUE}\n{FALSE}"},
]
OVERLAP = "--checker", "overlap"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def verdicts(rows):
    return [[sentence["supported"] for sentence in row["sentences"]] for row in rows]


def test_rows_have_verdicts_and_offsets_into_the_article_as_saved(cli, jsonl, tmp_path):
    pairs, out = jsonl("pairs.jsonl", PAIRS), tmp_path / "out.jsonl"
    said = cli("check", "--articles", pairs, "--summaries", pairs, "--output", out, *OVERLAP)
    assert "1 of 3 sentences are not supported, in 1 of 2 summaries" in said.err
    rows = rows_of(out.read_text())
    assert verdicts(rows) == [[True], [True, False]]
    flagged = rows[1]["sentences"][1]
    assert (rows[1]["id"], rows[1]["support"], flagged["text"]) == ("b", flagged["support"], FALSE)
    assert [ARTICLE[a:b] for a, b in flagged["evidence"]] == ["It cost 4 million euros to build."]

    # Two files are matched by id, and a system's summary goes before the reference.
    outputs = [{"id": p["id"], "summary": "No.", "prediction": p["summary"]} for p in PAIRS[::-1]]
    both = "--articles", pairs, "--summaries", jsonl("mine.jsonl", outputs), *OVERLAP
    assert rows_of(cli("check", *both, "--output", "-").out) == rows
    named = cli("check", *both, "--output", "-", "--summary-column", "summary").out
    assert [row["summary"] for row in rows_of(named)] == ["No."] * 2
    cli("check", *both, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as table:
        assert [json.loads(row["sentences"]) for row in csv.DictReader(table)] == [
            r["sentences"] for r in rows
        ]


def test_the_terminal_shows_a_flagged_sentence_above_its_evidence(cli, tmp_path):
    (tmp_path / "article.txt").write_text(ARTICLE)
    (tmp_path / "summary.txt").write_text(f"{TRUE}\n\x1b{FALSE}\n")
    files = "--articles", tmp_path / "article.txt", "--summaries", tmp_path / "summary.txt"
    _, flagged, *reasons, evidence = cli("check", *files, *OVERLAP).out.splitlines()
    assert flagged.startswith("  not supported") and flagged.endswith(f"): {FALSE}")
    assert '    why: "9 million euros" is not in the article' in reasons
    assert evidence == "    evidence: It cost 4 million euros to build."


def test_python_takes_texts_tables_and_summaries():
    frame = pd.DataFrame(PAIRS)
    expected = catjax.check(frame, checker="overlap")
    assert [each.supported for each in expected] == [True, False]
    assert catjax.check(frame["article"], list(frame["summary"]), checker="overlap") == expected
    assert catjax.check(ARTICLE, TRUE, checker="overlap") == expected[:1]
    lead = catjax.load("lead-1").decode([ARTICLE])
    assert catjax.check([ARTICLE], lead, checker="overlap") == expected[:1]


def test_a_stopped_job_resumes(cli, jsonl, tmp_path, monkeypatch):
    argv = (
        "check",
        "--articles",
        jsonl("in.jsonl", PAIRS),
        "--output",
        tmp_path / "out.jsonl",
        *OVERLAP,
    )
    check = Checker.check

    def stopped(self, pairs):
        yield next(check(self, pairs))
        raise OSError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Checker, "check", stopped)
        cli(*argv, fails=True)
    assert "for other input or settings" in cli(*argv, "--threshold", 1).err
    assert "resuming after 1 summaries" in cli(*argv).err
    assert verdicts(rows_of((tmp_path / "out.jsonl").read_text())) == [[True], [True, False]]


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        ([{"article": ARTICLE}], [], "column"),
        ([{"article": "", "summary": TRUE}], [], "line 1: the article is empty"),
        (PAIRS, ["--threshold", "2"], "--threshold must be from 0 to 1"),
        (PAIRS, ["--output", "@in.jsonl"], "would replace the input"),
        (PAIRS, ["--output", "@out.txt"], "no room for the checker's verdicts"),
        (PAIRS, ["--summaries", "@one.jsonl"], "has 1 summaries for 2 articles"),
        (PAIRS, ["--checker", "@none"], "`--checker overlap` needs no model"),
        (PAIRS, ["--checker", "@one.json"], "not a file that `calibrate` wrote"),
    ],
)
def test_mistakes_are_named(cli, jsonl, tmp_path, rows, more, message):
    for name in ("one.jsonl", "one.json"):
        jsonl(name, [{"summary": TRUE}])
    more = [word.replace("@", f"{tmp_path}/") for word in more]
    assert message in cli(
        "check", "--articles", jsonl("in.jsonl", rows), *OVERLAP, *more, fails=True
    )


def test_a_users_labels_change_the_verdicts(cli, tmp_path):
    # This user minds a sentence that is cut short.
    short = "The mayor opened on Monday."
    labels = [(ARTICLE, FALSE, "no"), (ARTICLE, short, "FALSE"), (ARTICLE, TRUE, "1")] * 40
    frame = pd.DataFrame(labels, columns=["Article", "Summary", "Faithful"])
    frame.to_csv(tmp_path / "labels.csv", index=False)
    cli("calibrate", tmp_path / "labels.csv", "--out", mine := tmp_path / "mine.json", *OVERLAP)

    def supported(checker):
        return [c.supported for c in catjax.check([ARTICLE] * 2, [TRUE, short], checker=checker)]

    assert (supported("overlap"), supported(mine)) == ([True, True], [True, False])
    strict = catjax.calibrate(frame, out=mine, checker="overlap", false_alarms=1)
    assert (strict.misses, supported(strict)) == (0, [False, False])
    with pytest.raises(catjax.CatjaxError, match="both faithful and unfaithful"):
        catjax.calibrate(frame[:1], out=mine, checker="overlap")
