import csv
import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

from catjax.decoding.generation.extractive import Lead


def test_records_without_ids_are_numbered_across_files(cli, jsonl):
    files = jsonl("a.jsonl", [{"article": "One."}]), jsonl("b.jsonl", [{"text": "Two."}])
    lines = cli("summarize", files[0], "--model", "lead-1", files[1], "--output", "-").out
    rows = [json.loads(line) for line in lines.splitlines()]
    assert [(row["id"], row["summary"]) for row in rows] == [("1", "One."), ("2", "Two.")]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("a.jsonl --model lead-1 --output ./a.jsonl", "would replace the input a.jsonl"),
        ("none.jsonl --model lead-1", "no articles in none.jsonl"),
        ("missing.txt --model lead-1", "missing.txt: no such file"),
        ("a.jsonl --model missing", "missing does not exist"),
        ("a.jsonl --model no/such-model", "the model hub did not provide it"),
        ("a.jsonl --model lead-1 --article-column story", "line 1: no 'story' column"),
        ("a.jsonl --model lead-0", "1 or more"),
    ],
)
def test_mistakes_are_named(cli, jsonl, tmp_path, monkeypatch, argv, message):
    monkeypatch.chdir(tmp_path)
    jsonl("a.jsonl", [{"article": "One."}])
    jsonl("none.jsonl", [])
    assert message in cli("summarize", *argv.split(), fails=True)


def test_output_is_utf_8_in_any_locale():
    argv = [sys.executable, "-m", "catjax", "summarize", "--model", "lead-1"]
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    text = "Zoë left.\n".encode()
    assert subprocess.run(argv, env=env, input=text, capture_output=True).stdout == text


def test_the_module_exits_with_the_commands_status(tmp_path):
    argv = [sys.executable, "-m", "catjax", "summarize", "--model", "lead-1", tmp_path / "none.txt"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 1
    assert "none.txt" in done.stderr


def rows_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("in.jsonl", b'{"article": " "}', "the article is empty"),
        ("in.jsonl", b'{"article": "Cut', "not JSON"),
        ("in.jsonl", b"[1]", "expected one JSON object"),
        ("in.jsonl", b'{"title": "A"}', "no 'article' column"),
        ("in.jsonl", b'{"article": "A", "style": "bullet"}', "unknown style"),
        ("in.jsonl", b'{"article": "Zo\xeb"}', "not UTF-8"),
        ("in.csv", b"One, two.", "2 fields"),
        ("in.csv", b"Zo\xeb", "not UTF-8"),
    ],
)
def test_a_bad_record_is_reported_and_the_others_are_kept(cli, tmp_path, name, bad, message):
    good = (
        [b"article\nOne.", b"Three."]
        if "csv" in name
        else [b'{"text": "One."}\n', b'{"text": "Three."}']
    )
    (tmp_path / name).write_bytes(b"\n".join([good[0], bad, good[1]]))
    out = tmp_path / "out.jsonl"
    err = cli("summarize", tmp_path / name, "--model", "lead-1", "--output", out, fails=True)
    assert f"{name}, line 3: {message}" in err
    assert "1 of 3 records failed" in err
    assert [row["summary"] for row in rows_of(out)] == ["One.", "", "Three."]
    assert [message in (row["error"] or "") for row in rows_of(out)] == [False, True, False]


def test_shards_together_are_the_whole_job(cli, jsonl):
    argv = ["summarize", jsonl("a.jsonl", [{"article": f"Text {i}."} for i in range(7)])]
    argv += ["--model", "lead-1", "--output", "-"]
    whole = cli(*argv).out.splitlines()
    for i in range(3):
        assert cli(*argv, "--shard", f"{i}/3").out.splitlines() == whole[i::3]
    with pytest.raises(SystemExit):
        cli(*argv, "--shard", "3/3")


@pytest.mark.parametrize(
    ("model", "edited", "redone"),
    [("lead-1", None, [3, 4]), ("lead-1", 1, [1, 3, 4]), ("lead-2", None, [0, 1, 2, 3, 4])],
)
def test_a_killed_job_redoes_only_what_it_must(
    cli, jsonl, tmp_path, monkeypatch, model, edited, redone
):
    rows = [{"id": i, "article": f"Text {i}. More."} for i in range(5)]
    out, seen, lead = tmp_path / "out.jsonl", [], Lead.extract

    def watched(self, request):
        if request.record.id == "3" and not seen.count("killed"):
            seen[:] = ["killed"]
            raise OSError("killed")
        seen.append(int(request.record.id))
        return lead(self, request)

    monkeypatch.setattr(Lead, "extract", watched)
    cli("summarize", jsonl("a.jsonl", rows), "--model", "lead-1", "--output", out, fails=True)
    assert not out.exists()
    with open(f"{out}.partial", "a") as journal:
        journal.write("half a li")

    if edited:
        rows[edited]["article"] = "New."
    argv = ["summarize", jsonl("a.jsonl", rows), "--model", model, "--output"]
    cli(*argv, out)
    assert seen == ["killed", *redone]
    assert out.read_text() == cli(*argv, "-").out
    left = ["a.jsonl", "out.jsonl", *["out.jsonl.partial"] * (redone != [3, 4])]
    assert sorted(file.name for file in tmp_path.iterdir()) == left
    if model == "lead-2":  # It was mistyped, and has cost the first job nothing.
        seen.clear()
        seen.append("killed")
        cli(*argv[:3], "lead-1", "--output", out)
        assert seen == ["killed", 3, 4] and len(rows_of(out)) == 5
        assert not (tmp_path / "out.jsonl.partial").exists()


def test_a_foreign_file_is_not_taken_for_a_journal(cli, jsonl, tmp_path):
    (tmp_path / "out.partial").write_text("mine")
    argv = [
        jsonl("a.jsonl", [{"article": "One."}]),
        "--model",
        "lead-1",
        "--output",
        tmp_path / "out",
    ]
    assert "is in the way" in cli("summarize", *argv, fails=True)
    assert (tmp_path / "out.partial").read_text() == "mine"


def test_the_output_follows_its_extension(cli, jsonl, tmp_path):
    rows = [{"id": "@a", "article": "=1+1 is Zoë's sum. It holds."}, {"id": "b", "article": "Fog."}]
    for name in ("o.jsonl.gz", "o.CSV", "o.txt"):
        cli("summarize", jsonl("a.jsonl", rows), "--model", "lead-2", "--output", tmp_path / name)
    first = json.loads(gzip.decompress((tmp_path / "o.jsonl.gz").read_bytes()).splitlines()[0])
    assert first["summary"] == "=1+1 is Zoë's sum.\nIt holds."
    with open(tmp_path / "o.CSV", newline="", encoding="utf-8") as file:
        cells, _ = csv.DictReader(file)
    assert (list(cells), cells["id"], cells["summary"]) == (
        list(first),
        "'@a",
        "'" + first["summary"],
    )
    assert (tmp_path / "o.txt").read_text("utf-8") == "=1+1 is Zoë's sum. <n> It holds.\nFog.\n"
    argv = [tmp_path / "a.jsonl", "--model", "lead-1", "--output", tmp_path / "o.xlsx"]
    assert "does not write .xlsx" in cli("summarize", *argv, fails=True)


def test_no_output_replaces_a_file_that_the_job_reads_or_a_stored_one(cli, tmp_path, small_data):
    (tmp_path / "a.txt").write_text("One.")
    argv = ["summarize", tmp_path, "--model", "lead-1", "--output"]
    assert "would replace the input" in cli(*argv, tmp_path / "a.txt", fails=True)
    assert "would replace a part of" in cli(*argv, small_data / "test.jsonl", fails=True)
    for _ in range(2):
        cli(*argv, tmp_path / "out.jsonl")


def test_a_folder_of_texts_and_pages_is_read_or_counted(cli, cases, tmp_path):
    (tmp_path / "page_files").mkdir()
    for name in ("page.html", "page_files/frame.html"):
        shutil.copy(cases / "two-blocks.html", tmp_path / name)
    for name in ("a.md", "b.TXT", "c.docx"):
        (tmp_path / name).write_text(f"This is {name[0]}!")
    done = cli("summarize", tmp_path, "--model", "lead-1", "--raw")
    assert [text[:11] for text in done.out.split("\n\n")] == [
        "This is a!",
        "This is b!",
        "The harbour",
    ]
    assert "skipped 2 other files (1 .docx, 1 .html)" in done.err


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [
        ("in.jsonl", '{"text": "One."}\n', '{"text": "%s"}'),
        ("in.csv", "text\nOne.\n", '"%s"'),
        ("in.csv", "id,text\n1,One.\n", '2,"%s\nmore"'),
        ("in.tsv", "id\ttext\n1\tOne.\n", '2\t"more\n%s"'),
        ("in.source", "One.\n", "%s"),
    ],
)
def test_a_huge_line_is_one_bad_record(cli, tmp_path, name, start, line):
    last = start.splitlines()[-1].replace("One", "Three")
    (tmp_path / name).write_text(start + line % ("word " * 10_000_000) + "\n" + last)
    out = tmp_path / "out.jsonl"
    err = cli("summarize", tmp_path / name, "--model", "lead-1", "--output", out, fails=True)
    assert "over 10,000,000 characters" in err
    assert [row["summary"] for row in rows_of(out)] == ["One.", "", "Three."]
