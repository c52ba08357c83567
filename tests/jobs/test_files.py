"""How jobs match, replace and skip files."""

import csv
import itertools
import json
import os
import stat

import openpyxl
import pytest

import catjax
from catjax.cli.main import main

TEXTS = ["Jo won the race.", "The mill closed in May.", "A ferry sank at noon."]
LEAD = ("--model", "lead-1")


def rouge1(cli, *argv):
    """Returns the first system's ROUGE-1 as the command prints it."""
    header, row, *_ = csv.reader(cli("evaluate", *argv, "--format", "csv").out.splitlines())
    return next(float(x) for name, x in zip(header, row, strict=True) if name.endswith("1"))


def checked(cli, *argv):
    shown = cli("check", *argv, "--checker", "overlap", "--output", "-")
    return [json.loads(line) for line in shown.out.splitlines()]


def mode(file):
    return stat.S_IMODE(os.stat(file).st_mode)


@pytest.fixture
def umask():
    earlier = os.umask(0o027)
    yield
    os.umask(earlier)


@pytest.fixture
def news(tmp_path):
    (folder := tmp_path / "news").mkdir()
    for name, text in zip("amz", TEXTS, strict=True):
        (folder / f"{name}.txt").write_text(f"{text} It rained.")
    return folder


@pytest.mark.parametrize("order", [(0, 1), (1, 0), *itertools.permutations(range(3))])
def test_joined_shards_are_matched_in_any_order(cli, cases, tmp_path, order):
    pairs, joined = cases / "no-ids.csv", tmp_path / "joined.jsonl"
    argv = "summarize", pairs, *LEAD, "--output", "-", "--shard"
    joined.write_text("".join(cli(*argv, f"{i}/{len(order)}").out for i in order))
    assert catjax.evaluate(pairs, joined).means["joined"]["rouge1"] == 100
    rows = checked(cli, "--articles", pairs, "--summaries", joined)
    assert [(row["id"], row["summary"]) for row in rows] == list(zip("123", TEXTS, strict=True))


def test_a_users_own_shuffled_numbers_are_matched_by_position():
    rows = [{"id": id_, "prediction": text} for id_, text in zip([3, 1, 2], TEXTS, strict=True)]
    assert catjax.evaluate(TEXTS, rows).means["predictions"]["rouge1"] == 100


def test_references_without_ids_are_matched_through_the_articles():
    articles = [{"id": id_, "article": text} for id_, text in zip("abc", TEXTS, strict=True)]
    rows = [{"id": row["id"], "summary": row["article"]} for row in reversed(articles)]
    assert catjax.evaluate(TEXTS, rows, articles=articles).means["predictions"]["rouge1"] == 100


def test_repeated_sources_are_read_in_turn(cli, jsonl, news, tmp_path):
    first = jsonl("a.jsonl", [{"article": text} for text in TEXTS[:2]])
    (second := tmp_path / "b.csv").write_text(f"article\n{TEXTS[2]}\n")
    (references := tmp_path / "references.txt").write_text("\n".join(TEXTS))
    articles = "--articles", first, "--articles", second
    assert rouge1(cli, "--references", references, *articles, "--predictions", "lead-1") == 100
    shards = [tmp_path / f"{i}.jsonl" for i in range(3)]
    for i, file in enumerate(shards):
        cli("summarize", first, second, *LEAD, "--shard", f"{i}/3", "--output", file)
    rows = checked(cli, *articles, *(f"--summaries={file}" for file in reversed(shards)))
    assert [row["summary"] for row in rows] == TEXTS

    (two := tmp_path / "two.txt").write_text(f"{TEXTS[0]}\nIt rained.")
    argv = f"--articles={news}/a.txt", f"--articles={news}/m.txt", f"--summaries={two}"
    rows = checked(cli, *argv, f"--summaries={news}/m.txt")
    assert [len(row["sentences"]) for row in rows] == [2, 2]


@pytest.mark.parametrize(
    ("argv", "name", "expected"),
    [
        ("sweep a --model m --beta 0,1 --beta 2", "grid", {"beta": [0, 1, 2]}),
        ("sweep a --model m --metrics a --metrics b,c", "metrics", ["a", "b", "c"]),
        ("sweep a --model m --keyword-corpus a --keyword-corpus b", "keyword_corpus", ("a", "b")),
        ("extract a --out o --beam runner=X --beam k=v", "beam", "runner=X,k=v"),
        ("judge s --articles a --articles b --articles c", "articles", ("a", "b", "c")),
    ],
)
def test_a_repeated_list_flag_keeps_all_values(monkeypatch, argv, name, expected):
    given = {}

    def job(*args, **options):
        given.update(options)
        raise KeyboardInterrupt

    monkeypatch.setattr(catjax, argv.split()[0], job)
    main(argv.split())
    assert given[name] == expected


def test_a_repeated_flag_of_one_value_gets_a_notice(cli, news):
    shown = cli("summarize", news / "a.txt", "--model", "lead-2", *LEAD)
    assert shown.out == TEXTS[0] + "\n" and "lead-1 replaces lead-2" in shown.err


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.txt.gz"])
@pytest.mark.parametrize("shard", ["1/2", "5/9"], ids=["all fail", "empty"])
def test_a_run_without_results_keeps_the_earlier_output(cli, jsonl, tmp_path, name, shard):
    file, out = jsonl("in.jsonl", [{"article": "One."}, {"article": ""}]), tmp_path / name
    argv = "summarize", file, *LEAD, "--output", out, "--shard"
    cli(*argv, "0/2")
    good = out.read_bytes()
    assert f"the earlier {out} is kept" in cli(*argv, shard, fails=True)
    assert out.read_bytes() == good and sorted(tmp_path.iterdir()) == [file, out]


def test_an_empty_shard_writes_an_empty_file_and_can_be_repeated(cli, news, tmp_path):
    for _ in range(2):
        cli("summarize", news, *LEAD, "--shard", "5/9", "--output", tmp_path / "out.jsonl")
        assert (tmp_path / "out.jsonl").read_text() == ""


def test_extract_without_pairs_keeps_the_earlier_output(cli, jsonl, tmp_path):
    (page := tmp_path / "page.html").write_text("<p>Too short.</p>")
    out = jsonl("out.jsonl", [{"article": "One.", "summary": "One."}])
    assert "is kept" in cli("extract", page, "--out", out, "--workers", 1, fails=True)
    assert "One." in out.read_text()


@pytest.mark.usefixtures("umask")
def test_a_file_keeps_its_mode_and_a_new_one_follows_the_umask(cli, news, tmp_path):
    cli(*(argv := ("summarize", news, *LEAD, "--output", out := tmp_path / "out.jsonl")))
    assert mode(out) == 0o640
    for wanted in (0o600, 0o664, 0o444):
        out.chmod(wanted)
        cli(*argv)
        assert mode(out) == wanted


@pytest.mark.usefixtures("umask")
def test_a_folder_keeps_its_modes_and_a_new_one_follows_the_umask(jsonl, corpus, tmp_path):
    file = jsonl("in.jsonl", [json.loads(record.to_json()) for record in corpus["train"][:50]])
    catjax.prepare(file, config="quickstart", out=(out := tmp_path / "data"), workers=1)
    assert mode(out) == 0o750 and set(map(mode, out.iterdir())) == {0o640}
    out.chmod(0o711)
    (out / "validation.jsonl").chmod(0o600)
    catjax.prepare(file, config="quickstart", out=out, workers=1)
    assert (mode(out), mode(out / "validation.jsonl")) == (0o711, 0o600)


@pytest.mark.parametrize("name", ["b.txt", "b.txt.gz", "b.md", "b.jsonl", "b", "sub/b.txt"])
def test_an_output_in_the_input_folder_is_no_article(cli, news, tmp_path, name):
    (news / "stopped.txt.partial").write_text("catjax partial output, format version 1\n")
    for model in ("lead-2", "lead-1"):
        cli("summarize", news, "--model", model, "--output", news / name)
    assert cli("summarize", news, *LEAD).out.split("\n")[::2] == TEXTS
    (references := tmp_path / "references.txt").write_text("\n".join(TEXTS))
    assert (
        rouge1(cli, "--references", references, "--articles", news, "--predictions=lead-1") == 100
    )
    assert len(checked(cli, "--articles", news, "--summaries", references)) == 3


def test_shards_and_reports_in_the_input_folder_are_no_articles(cli, news):
    for i in range(3):
        cli("summarize", news, *LEAD, "--shard", f"{i}/3", "--output", news / f"{i}.txt")
    assert [(news / f"{i}.txt").read_text().strip() for i in range(3)] == TEXTS
    catjax.evaluate(None, "lead-1", articles=news, report=news / "r.html", tables=news / "tables")
    assert cli("summarize", news, *LEAD).out.split("\n")[::2] == TEXTS


def test_an_article_saved_over_an_output_is_an_input_again(cli, news):
    cli(*(argv := ("summarize", news, *LEAD, "--output", news / "b.txt")))
    (news / "b.txt").write_text("A new article.")
    assert "A new article." in cli("summarize", news, *LEAD).out
    assert "would replace the input" in cli(*argv, fails=True)


def evidence(row, article):
    return [article[start:end] for start, end in row["sentences"][0]["evidence"]][:1]


def test_offsets_after_a_crlf_in_a_cell(cli, cases):
    (row,) = checked(cli, "--articles", cases / "crlf-cell.csv")
    assert row["sentences"][0]["evidence"][0] == [16, 37]


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "xlsx"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n", "\r\r\n"])
def test_offsets_index_the_cell_as_it_is_stored(cli, jsonl, tmp_path, kind, ending):
    claim, file = "Jo opened the bridge.", tmp_path / f"in.{kind}"
    article = f"  Zoe\u0308 left.{ending * 2}Two came.{ending * 2}{claim}{ending}"
    if kind == "jsonl":
        jsonl(file.name, [{"article": article, "summary": claim}])
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["article", "summary"])
        book.active.append([article.replace("\r", "_x000D_"), claim])
        book.save(file)
    else:
        with open(file, "w", newline="", encoding="utf-8") as out:
            writer = csv.writer(out, delimiter="," if kind == "csv" else "\t")
            writer.writerows([["article", "summary"], [article, claim]])
    assert evidence(checked(cli, "--articles", file)[0], article) == [claim]
    argv = *LEAD, "--ban", "left,came", "--check", "--checker", "overlap", "--output", "-"
    assert evidence(json.loads(cli("summarize", file, *argv).out), article) == [claim]


def test_offsets_index_joined_paragraphs_and_a_story_file(cli, jsonl, tmp_path):
    paragraphs = [" Zoe\u0308 left.\r\n", claim := "Jo opened the bridge."]
    file = jsonl("in.jsonl", [{"article": paragraphs, "summary": claim}] * 2)
    assert evidence(checked(cli, "--articles", file)[0], "\n".join(paragraphs)) == [claim]
    story = f"\n\nZoe\u0308 left.\n\n{claim}\n\n@highlight\n\n{claim}"
    (file := tmp_path / "a.story").write_text(story, encoding="utf-8")
    assert evidence(checked(cli, "--articles", file)[0], story) == [claim]
