import csv
import gzip
import hashlib
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.errors import CatjaxError

PAIRS = [('Zoë said "no, thanks".', "One\nTwo"), ("A; b\tc.", "Three")]
ROWS = [{"article": article, "highlights": summary} for article, summary in PAIRS]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


def table(delimiter, header=("article", "highlights")):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, PAIRS[0], [], PAIRS[1]])
    return text.getvalue()


def pairs(source, reader=None, split="train"):
    return [(r.article, r.summary) for r in (reader or Reader()).read(str(source), split)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL.encode()),
        ("a.JSONL", ("\ufeff\n" + JSONL).replace("\n", "\r\n").encode()),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())),
        ("a.csv", table(",").encode()),
        ("a.csv", ("\ufeffMy export\n\n" + table(";", (" Article", "SUMMARY"))).encode()),
        ("a.tsv", table("\t").encode()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert pairs(tmp_path / name) == PAIRS


def test_parquet_with_chosen_columns_and_style(tmp_path):
    rows = [{"story": article, "gist": summary.split("\n")} for article, summary in PAIRS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    reader = Reader(Columns(names={"article": "story", "summary": "gist"}))
    assert pairs(tmp_path / "a.parquet", reader) == PAIRS
    assert {r.style for r in reader.read(f"long={tmp_path}/a.parquet")} == {"long"}


def test_aligned_files(tmp_path):
    (tmp_path / "a.source").write_text("".join(article + "\n" for article, _ in PAIRS))
    (tmp_path / "a.target").write_text("<t> One </t> <t> Two </t>\nThree\n")
    assert pairs(tmp_path / "a.source") == PAIRS
    (tmp_path / "short").write_text("One\n")
    with pytest.raises(CatjaxError, match="short ends at line 1"):
        pairs(f"lines:{tmp_path}/a.source,{tmp_path}/short")


def test_stories_follow_the_split_lists(tmp_path):
    for split in ("train", "val", "test"):
        url = f"http://example.invalid/{split}"
        (tmp_path / f"all_{split}.txt").write_text(url + "\r\n")
        story = tmp_path / f"{hashlib.sha1(url.encode()).hexdigest()}.story"
        story.write_text(f"On {split}.\n\n@highlight\n\nOne\n\n@highlight\n\nTwo\n")
    reader = Reader(split_lists=str(tmp_path))
    assert pairs(tmp_path, reader, "validation") == [("On val.", "One\nTwo")]
    assert len(pairs(tmp_path)) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSONL.encode() + b"{oops\n", r"a.jsonl, line 3: not JSON"),
        ("a.jsonl", b'{"article": "x"}', r"line 1: no 'summary' column.*--summary-column"),
        ("a.jsonl", b'{"article": 5, "summary": "x"}', "must be text"),
        ("a.jsonl", b'{"article": "x", "summary": "x", "style": "bullet"}', "style 'bullet'"),
        ("a.jsonl", b"[" * 100_000, "not JSON"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "damaged"),
        ("a.csv", b"article,summary\nx,y\ncaf\xe9,z\n", "line 3: not UTF-8"),
        ("a.csv", b"article,summary\nx,y,z\n", "line 2: 3 fields"),
        ("a.csv", b'article,summary\n"x,y\n', "line 2: bad quoting"),
        ("a.parquet", b"nope", "not Parquet"),
        ("a.docx", b"", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_located(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CatjaxError, match=message):
        pairs(tmp_path / name)
