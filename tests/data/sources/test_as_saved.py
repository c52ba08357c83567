"""Tables as users save them give what the clean table gives, or a message with the remedy."""

import csv
import io
import json
import os
import sys

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.data.sources.streams import Encoding
from catjax.data.values import parse_keywords
from catjax.errors import CatjaxError

ARTICLES = Reader(Columns(("article",)))
CAFE = "José’s café cost £1.2m – a record. It opened in May. Crowds came. All was well."


@pytest.fixture
def clean(cases):
    with open(cases / "clean.csv", newline="") as file:
        return list(csv.DictReader(file))


def read(source, reader=None):
    records = (reader or Reader()).read(str(source))
    return [{"id": r.id, "article": r.article, "summary": r.summary} for r in records]


def articles(source, reader=ARTICLES):
    return [row["article"] for row in read(source, reader)]


@pytest.mark.parametrize("name", ["title-row.csv", "nan.jsonl", "list-cells.csv", "own-style.csv"])
def test_a_case_gives_the_clean_table(cases, clean, name):
    assert read(cases / name) == clean
    assert articles(cases / name) == [row["article"] for row in clean]


@pytest.mark.parametrize("name", ["book.xlsx", "array.json", "pandas.json", "windows-1252.csv"])
def test_a_case_with_accents_gives_the_clean_table(cases, clean, name):
    clean[2]["article"] = CAFE
    assert read(cases / name, Reader(encoding=Encoding("windows-1252"))) == clean


def test_keywords_in_cells(cases):
    def keywords(name):
        return [record.keywords for record in Reader().read(str(cases / name))]

    assert keywords("list-cells.csv") == [("mayor", "bridge"), ("storm",), (), None]
    assert keywords("nan.jsonl") == [("mayor", "bridge"), None, ("school",), None]
    for cell in ["""["O'Neil" 'a b']""", '["O\'Neil", "a b"]', "O'Neil; a b", "[O'Neil, a b]"]:
        assert parse_keywords(cell, "") == ("O'Neil", "a b")


def test_a_style_column_is_ours_only_if_it_mostly_holds_our_styles(cli, cases, tmp_path):
    done = cli("summarize", cases / "own-style.csv", "--model", "lead-1")
    assert "'style' column is ignored, since it holds 'news'" in done.err
    for values, styles in [("long short", [None, None]), ("LONG NA", ["long", None])]:
        (file := tmp_path / "a.csv").write_text(
            "text,style" + "".join(f"\nx,{v}" for v in values.split())
        )
        assert [record.style for record in ARTICLES.read(str(file))] == styles


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [None, 2])
def test_every_json_that_pandas_writes(clean, tmp_path, orient, indent):
    pandas.DataFrame(clean).to_json(tmp_path / "a.json", orient=orient, indent=indent)
    assert read(tmp_path / "a.json") == clean


def test_other_shapes_of_json(clean, tmp_path):
    by_id = {row["id"]: {key: row[key] for key in ("article", "summary")} for row in clean}
    shapes = [by_id, {"count": 4, "items": clean}, pandas.DataFrame(clean).to_dict("list")]
    texts = [*map(json.dumps, shapes), "".join(json.dumps(row, indent=1) for row in clean)]
    texts.append("[" + ",\n".join(map(json.dumps, clean)) + "]")
    for text in texts:
        for name in ("a.json", "a.jsonl", "a.txt"):
            (tmp_path / name).write_text(text)
            assert read(tmp_path / name) == clean
    (tmp_path / "a.jsonl").write_text('{"article": ["A.", "B."], "summary": ["a", "b"]}')
    assert read(tmp_path / "a.jsonl") == [{"id": None, "article": "A.\nB.", "summary": "a\nb"}]


def test_quotation_marks_in_a_table_that_quotes_nothing(cases, tmp_path):
    first = '"We will win," the mayor said. He left. It rained. Done.'
    assert articles(cases / "unquoted.tsv") == [first, "Police closed it. Boats stayed."]
    texts = ['"We will win', 'They lost, he said"', '"Yes" and "no"', 'A 5" nail', '"Never closed']
    for header, row in ("id\ttext", "1\t{}"), ("text\tid", "{}\t1"):
        (tmp_path / "a.tsv").write_text("\n".join([header, *map(row.format, texts)]))
        assert articles(tmp_path / "a.tsv") == texts


CELLS = st.text('ab ",;\n', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, pairs, delimiter):
    with open(file := tmp_path_factory.getbasetemp() / "any.csv", "w", newline="") as out:
        csv.writer(out, delimiter=delimiter).writerows([("article", "summary"), *pairs])
    assert [(row["article"], row["summary"]) for row in read(file)] == pairs


def test_bullets_in_the_last_column_of_a_tab_separated_table(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tsummary\n"A ""b""."\t"One\nTwo"\nC.\t"x\n\ny"\n')
    found = [(row["article"], row["summary"]) for row in read(tmp_path / "a.tsv")]
    assert found == [('A "b".', "One\nTwo"), ("C.", "x\n\ny")]


@pytest.mark.parametrize(
    "text",
    [
        "id,type,bodyText\n1,article,Rain\n2,article,Fog\n",
        "Article,,\nid,type,bodyText\n1,news,Rain\n",
        "Article\nid;type;bodyText\n1;news;Rain\n2;news;Fog\n",
        'id,bodyText\n1,"Rain fell.\nText\nMore"\n',
    ],
)
def test_neither_a_title_nor_data_is_the_header(cases, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    for file in (tmp_path / "a.csv", cases / "type-column.csv"):
        with pytest.raises(CatjaxError, match=r"among \['id', .*'bodyText'\].*--article-column"):
            articles(file)
    named = Reader(Columns(("article",), {"article": "bodyText"}))
    assert articles(tmp_path / "a.csv", named)[0].startswith("Rain")


@pytest.mark.parametrize(
    "above", ["Text,2024\n", "Content,News\n\n", "Meta,Text,\n", "sep=,\n", ""]
)
def test_the_header_is_found_below_other_rows(tmp_path, above):
    (tmp_path / "a.csv").write_text(above + ",id,body\n0,a,Rain fell.\n1,b,Fog.\n")
    assert articles(tmp_path / "a.csv") == ["Rain fell.", "Fog."]


def test_a_workbook_with_several_sheets(tmp_path):
    book, file = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes about this text"])
    for row in [], [None, "ID", "Text"], [None, 7.0, "Rain_x000D_\nfell"], [], [None, 8, 2024]:
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.save(file)
    assert [(r.id, r.article) for r in ARTICLES.read(str(file))] == [
        ("7", "Rain\nfell"),
        ("8", "2024"),
    ]
    book.copy_worksheet(book["Data"])["C3"] = "Fog"
    book.save(file)
    with pytest.raises(CatjaxError, match=r"several tables.*--sheet"):
        articles(file)
    assert articles(file, Reader(ARTICLES.columns, sheet="data copy"))[0] == "Fog"
    file.write_text("id,text")
    with pytest.raises(CatjaxError, match="not an Excel workbook"):
        articles(file)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_another_encoding_is_asked_for_and_then_read(cli, tmp_path, name, encoding):
    (tmp_path / name).write_text("text\n" * (name == "a.csv") + CAFE, encoding)
    argv = ["summarize", tmp_path / name, "--model", "lead-9"]
    assert "--encoding" in cli(*argv, fails=True)
    assert cli(*argv, "--encoding", encoding).out.split() == CAFE.split()
    assert "--encoding klingon is unknown" in cli(*argv, "--encoding", "klingon", fails=True)


@pytest.fixture(params=["stdin", "pipe", "txt"])
def unnamed(request, tmp_path, monkeypatch):
    """Makes some bytes a source whose name does not give their format."""

    def source(content):
        if request.param == "txt":
            (tmp_path / "a.txt").write_bytes(content)
            return tmp_path / "a.txt"
        out, into = os.pipe()
        os.write(into, content)
        os.close(into)
        stream = io.TextIOWrapper(io.FileIO(out))
        request.addfinalizer(stream.close)
        monkeypatch.setattr(sys, "stdin", stream)
        return "-" if request.param == "stdin" else f"/dev/fd/{out}"

    return source


@pytest.mark.parametrize(
    "name",
    ["clean.csv", "title-row.csv", "unquoted.tsv", "pandas.json", "array.json", "two-blocks.html"],
)
def test_a_table_or_a_page_is_known_without_its_name(cases, unnamed, name):
    assert articles(unnamed((cases / name).read_bytes())) == articles(cases / name)


@pytest.mark.parametrize(
    "text",
    ["1\tRain fell.\n2\tFog came.\n", "id,story\n1,Rain fell.\n", "text\nRain fell.\nFog.\n"],
)
def test_what_may_be_a_table_is_asked_about(cli, unnamed, text):
    argv = ["summarize", "--model", "lead-9"]
    assert "Give --format csv or tsv" in cli(*argv, unnamed(text.encode()), fails=True)
    assert cli(*argv, unnamed(text.encode()), "--format=text", "--raw").out.split() == text.split()


@pytest.mark.parametrize(
    "text",
    [
        "London, England\nThe article, text, and all\nRain fell, he said.",
        "\tIt cost 1,200 pounds.\n\tThey paid 3,400 more.",
        "[Update] The mayor left.\n<5% stayed; few cared.",
        "rain fell , he said .\nfog came , she said .",
    ],
)
def test_prose_is_one_article(unnamed, text):
    assert articles(unnamed(text.encode())) == [text.strip()]


def test_a_workbook_comes_through_a_pipe_with_its_format(cli, cases, unnamed):
    argv, book = ["summarize", "--model", "lead-1"], (cases / "book.xlsx").read_bytes()
    assert "its format named" in cli(*argv, unnamed(book), fails=True)
    assert cli(*argv, unnamed(book), "--format=xlsx").out == cli(*argv, cases / "book.xlsx").out
