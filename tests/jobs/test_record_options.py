"""Per-record options in columns, flags, Python calls and HTTP requests."""

import csv
import http.client
import json
import pathlib
import shutil

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import catjax

RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
MODEL = RELEASE / "models/cat"
REED, RAIN, FINE, LAST = "Jo Reed won.", "Rain fell.", "Bo paid 1,500 euros.", "Nobody came."
ARTICLE = f"{REED} {RAIN} {FINE} {LAST}"
BAN_NAMES = ["banned", "banned_keywords", "ban"]
REQUIRED_NAMES = ["required", "required_keywords", "require"]
FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]
FAST = {"beam": 1, "max_length": 8, "min_length": 1, "raw": True}
FAST_FLAGS = ["--beam=1", "--max-length=8", "--min-length=1", "--raw"]


@pytest.fixture(scope="module")
def lead():
    return catjax.load("lead-1")


@pytest.fixture(scope="module")
def neural():
    return catjax.load(MODEL)


@pytest.fixture
def table(tmp_path):
    """Writes a header and rows in one of `FORMATS`. The header may repeat a name."""

    def write(header, *rows, kind="csv"):
        file = tmp_path / f"in.{kind}"
        if kind == "xlsx":
            book = openpyxl.Workbook()
            for row in (header, *rows):
                book.active.append(row)
            book.save(file)
        elif kind == "parquet":
            columns = [list(column) for column in zip(*rows, strict=True)]
            pyarrow.parquet.write_table(pyarrow.table(columns, names=header), file)
        elif kind == "jsonl":
            pairs = (zip(header, map(json.dumps, row), strict=True) for row in rows)
            lines = (", ".join(f'"{name}": {cell}' for name, cell in row) for row in pairs)
            file.write_text("".join(f"{{{line}}}\n" for line in lines))
        else:
            with open(file, "w", newline="", encoding="utf-8") as out:
                csv.writer(out, delimiter="," if kind == "csv" else "\t").writerows([header, *rows])
        return file

    return write


@pytest.fixture
def command(cli):
    def run(file, *flags, model="lead-1", field="summary"):
        shown = cli("summarize", file, "--model", model, "--output", "-", *flags)
        return [json.loads(line)[field] for line in shown.out.splitlines()]

    return run


def job(source, model="lead-1", field="summary", **options):
    rows = []
    catjax.summarize(source, model=model, output=rows.append, **options)
    return [row[field] for row in rows]


def post(port, **body):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("POST", "/summarize", json.dumps(body), {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        answer = json.loads(response.read())
    connection.close()
    return answer


def test_the_flag_adds_to_a_rows_own_bans(command, cases):
    assert command(cases / "own-ban.csv") == [RAIN]
    assert command(cases / "own-ban.csv", "--ban", "rain") == [LAST]
    assert command(cases / "own-ban.csv", "--ban", "") == [RAIN]
    assert command(cases / "banned-col.csv") == [LAST]


@pytest.mark.parametrize("name", BAN_NAMES)
def test_an_argument_adds_to_a_rows_own_bans(lead, cases, name):
    rows = [{"article": ARTICLE, "banned": "Jo Reed"}] * 2
    assert job(cases / "own-ban.csv", **{name: ["rain"]}) == [LAST]
    assert job(rows, **{name: []}) == [RAIN, RAIN]
    assert lead.summarize(rows, **{name: "rain"}) == [FINE, FINE]
    assert lead.summarize(rows, **{name: []}) == [RAIN, RAIN]
    assert [each.summary for each in lead.decode(rows, **{name: [None, ["rain"]]})] == [RAIN, FINE]


def test_all_names_of_a_ban_add_up(lead, serving):
    bans = {"banned": "Jo Reed", "banned_keywords": ["rain"], "ban": "1,500 euros"}
    assert lead.summarize(ARTICLE, **bans) == LAST
    assert lead.summarize([{"article": ARTICLE} | bans]) == [LAST]
    assert job([{"article": ARTICLE}], **bans) == [LAST]
    with serving(lead) as port:
        assert post(port, article=ARTICLE, **bans)["summary"] == LAST
        for name in BAN_NAMES:
            assert post(port, article=ARTICLE, **{name: "Jo Reed"})["summary"] == RAIN
        assert "unknown option 'baned'" in post(port, article=ARTICLE, baned="Jo Reed")["error"]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("second", ["banned_keywords", "ban", "Banned", "banned.1"])
def test_two_ban_columns_add_up(command, table, kind, second):
    file = table(["article", "banned", second], [ARTICLE, "Jo Reed", "rain"], kind=kind)
    assert command(file) == [FINE]


@pytest.mark.parametrize("kind", FORMATS[:-1])
def test_two_ban_columns_of_one_name_add_up(command, table, kind):
    file = table(["banned", "article", "banned"], ["Jo Reed", ARTICLE, "rain"], kind=kind)
    assert command(file) == [FINE]


@pytest.mark.parametrize(
    "name", ["BANS", "Banned names", "banned-words", "bannedKeywords", "banned_keyword", "ban list"]
)
def test_a_ban_column_is_read_under_its_usual_spellings(command, table, name):
    assert command(table(["article", name], [ARTICLE, "Jo Reed"])) == [RAIN]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["baned_keywords", "blacklist", "ban_reason", "maxWords"])
def test_a_column_that_resembles_an_option_gets_one_notice(cli, table, kind, name):
    file = table(["article", name], *[[ARTICLE, "Jo Reed"]] * 2, kind=kind)
    assert cli("summarize", file, "--model", "lead-1").err.count(f"'{name}' is ignored") == 1


def test_other_columns_get_no_notice(cli, table):
    file = table(["article", "urban", "bank", "title", "words"], [ARTICLE, *["Jo Reed"] * 4])
    shown = cli("summarize", file, "--model", "lead-1")
    assert (shown.out, shown.err) == (REED + "\n", "")


def test_a_prepared_test_split_keeps_its_bans(command, corpus, tmp_path):
    pairs = [json.loads(record.to_json()) for record in corpus["train"][:20]]
    test = [{"article": ARTICLE, "summary": RAIN, "ban": "Jo Reed"}]
    catjax.prepare(pairs, test=test, config="quickstart", out=tmp_path / "data", workers=1)
    assert command(tmp_path / "data/test.jsonl") == [RAIN]


def test_the_limit_on_bans_counts_them_all(lead):
    rows = [{"article": ARTICLE, "banned": "a" * 5000}, {"article": ARTICLE}]
    first, second = lead.decode(rows, banned="b" * 5000, keep_going=True)
    assert "at most 8192 characters" in first.error and second.summary == REED


def test_a_row_over_the_limit_on_bans_has_the_same_fields_as_the_others(cli, jsonl, tmp_path):
    file = jsonl("a.jsonl", [{"article": ARTICLE, "banned": "a" * 5000}, {"article": ARTICLE}])
    out = tmp_path / "out.jsonl"
    flags = ["--ban", "b" * 5000, "--check", "--checker", "overlap", "--output", out]
    cli("summarize", file, "--model", "lead-1", *flags, fails=True)
    first, second = map(json.loads, out.read_text().splitlines())
    assert "at most 8192 characters" in first["error"]
    assert "support" in first and list(first) == list(second)


def test_required_keywords_have_the_same_names_everywhere(neural, command, table, serving):
    """The article lacks these keywords, so a summary lists them as missing."""
    for name in REQUIRED_NAMES:
        for found in (
            neural.decode(ARTICLE, **{name: "zebra"}, **FAST),
            neural.decode([{"article": ARTICLE, name: "zebra"}], **FAST),
            neural.decode([{"article": ARTICLE, name: "yak"}], required="zebra", **FAST),
        ):
            assert found[0].keywords_missing == ("zebra",)
    each = dict(zip(REQUIRED_NAMES, ["zebra", "yak", "gnu"], strict=True))
    file = table(["article", *each], [ARTICLE, *each.values()])
    with serving(catjax.load(MODEL)) as port:
        found = [
            post(port, article=ARTICLE, **each, **FAST)["keywords_missing"],
            *command(file, *FAST_FLAGS, model=MODEL, field="keywords_missing"),
            *job([{"article": ARTICLE}], MODEL, "keywords_missing", **each, **FAST),
        ]
    assert [sorted(missing) for missing in found] == [["gnu", "yak", "zebra"]] * 3


def test_repeated_flags_add_up_and_survive_a_table(cli, command, table, tmp_path):
    file = table(["article", "keywords"], [ARTICLE, "own"])
    assert command(file, "--ban", "Jo Reed", "--ban", "rain,1,500 euros") == [LAST]
    keywords = ["--keywords", "-5 degrees,1,500 euros", "--keywords=rain"]
    required = ["--require", "zebra", "--require", "2,000 yaks;gnu"]
    out = tmp_path / "out.csv"
    cli("summarize", file, "--model", MODEL, *FAST_FLAGS, *keywords, *required, "--output", out)
    (row,) = csv.DictReader(out.read_text().splitlines(keepends=True))
    again = table(["article", "keywords"], [ARTICLE, row["keywords"]])
    (found,) = command(again, *FAST_FLAGS, model=MODEL, field="keywords")
    assert set(found) == {"-5 degrees", "1,500 euros", "rain", "zebra", "2,000 yaks", "gnu"}
    assert row["keywords_missing"].startswith("zebra, 2,000 yaks, gnu")


def test_a_keyword_with_a_separator_survives_a_table(neural, tmp_path):
    keywords, out = ["Reed, Jo", "1,500 euros", "a|b"], tmp_path / "out.csv"
    catjax.summarize([{"article": ARTICLE}], model=MODEL, output=out, keywords=keywords, **FAST)
    (row,) = csv.DictReader(out.read_text().splitlines(keepends=True))
    (found,) = neural.decode([{"article": ARTICLE, "keywords": row["keywords"]}], **FAST)
    assert list(found.keywords) == keywords


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,500 euros", ["1,500 euros"]),
        ("rain,$1,500,000,Jo", ["rain", "$1,500,000", "Jo"]),
        ("1,50,000 rupees; 3,5 %", ["1,50,000 rupees", "3,5 %"]),
        ("2019,2020", ["2019", "2020"]),
        ("100, 200", ["100", "200"]),
        ("Covid-19,5G", ["Covid-19", "5G"]),
        ("rain|Jo\r\nwon\u3001fell", ["rain", "Jo", "won", "fell"]),
        ("['Reed, Jo', 'rain']", ["Reed, Jo", "rain"]),
        ("('rain',)", ["rain"]),
        ("[rain, Jo]", ["rain", "Jo"]),
    ],
)
def test_how_a_string_is_split_into_keywords(neural, text, expected):
    (argument,) = neural.decode(ARTICLE, keywords=text, **FAST)
    (cell,) = neural.decode([{"article": ARTICLE, "keywords": text}], **FAST)
    assert list(argument.keywords) == list(cell.keywords) == expected


def test_a_banned_number_is_not_split(lead, command, table):
    article = "All 500 euros were found. He paid 1,500 euros."
    assert command(table(["article"], [article]), "--ban", "1,700 euros") == [article[:25]]
    assert lead.summarize("Route 1 is shut. Rain fell.", banned="1,500 euros") == "Route 1 is shut."


@pytest.mark.parametrize("kind", FORMATS)
def test_cells_as_tables_save_them(command, table, kind):
    header = ["article", "Sentences", "max words", "sentence-words", "whole"]
    rows = [
        ["2.0E+00", "1,200", "n/a", "TRUE"],
        ["N/A", "", "", "no"],
        ["", "", "2", ""],
        ["2.0", "5", "", "1"],
    ]
    file = table(header, *([ARTICLE, *row] for row in rows), kind=kind)
    assert command(file) == [f"{REED}\n{RAIN}", REED, RAIN, f"{REED}\n{RAIN}"]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("sentences", cell) for cell in ("two", "One. Two.", "2-3", "[3]", [3], 0, True, 2.5)),
        ("sentence_words", "ten"),
        ("max_words", "40 words"),
        ("max_words", "1.000"),
        ("whole", "maybe"),
        ("banned", "#REF!"),
        ("banned", "?"),
        ("ban", True),
        ("required", {"a": 1}),
        ("keywords", [1]),
    ],
)
def test_an_unreadable_cell_fails_its_record(cli, jsonl, lead, tmp_path, column, cell):
    rows, out = [{"article": ARTICLE}, {"article": ARTICLE, column: cell}], tmp_path / "out.jsonl"
    cli("summarize", jsonl("in.jsonl", rows), "--model", "lead-1", "--output", out, fails=True)
    good, bad = map(json.loads, out.read_text().splitlines())
    assert (good["summary"], bad["summary"]) == (REED, "")
    assert f"in.jsonl, line 2, {column}: " in bad["error"]
    with pytest.raises(catjax.CatjaxError, match=rf"articles\[1\], {column}: "):
        lead.decode(rows)


def test_a_cell_is_not_read_where_it_has_no_use(command, table):
    file = table(["article", "summary", "sentences", "ban"], [ARTICLE, REED, "two", ""])
    assert command(file, "--sentences", 2) == [f"{REED}\n{RAIN}"]
    assert catjax.evaluate(file, "lead-1").means["lead-1"]["rouge1"] == 100


@pytest.mark.parametrize("cell", [["One."], [], "['One.']", "[{'text': 'One.'}]"])
def test_a_list_of_sentences_is_no_option(cli, jsonl, cell):
    file = jsonl("in.jsonl", [{"article": ARTICLE, "sentences": cell}])
    shown = cli("summarize", file, "--model", "lead-1")
    assert shown.out == REED + "\n" and "'sentences' is ignored" in shown.err


@pytest.mark.parametrize("name", ["checked.jsonl", "checked.csv"])
def test_the_output_of_check_can_be_summarized(command, tmp_path, name):
    catjax.check([ARTICLE], [f"{RAIN} {LAST}"], checker="overlap", output=tmp_path / name)
    assert command(tmp_path / name, "--article-column", "summary") == [RAIN]


def test_an_option_is_one_value_or_one_for_each_article(lead):
    rows = [{"article": ARTICLE, "sentences": 3}] * 2
    assert lead.summarize(rows, sentences=2) == [f"{REED}\n{RAIN}"] * 2
    assert lead.summarize([ARTICLE] * 2, sentences=np.array([2, np.nan])) == [
        f"{REED}\n{RAIN}",
        REED,
    ]
    with pytest.raises(catjax.CatjaxError, match="sentences: 1 values for 2 articles"):
        lead.summarize(rows, sentences=[1])
    with pytest.raises(catjax.CatjaxError, match="sentences: expected a whole number"):
        lead.summarize(rows, sentences="two")


@pytest.mark.parametrize(
    "option",
    [{}, {"ban": "a"}, {"require": "a"}, {"keywords": "a"}, {"whole": True}, {"style": "long"}]
    + [{name: 9} for name in ("sentences", "sentence_words", "max_words")],
)
def test_a_partial_output_is_reused_only_for_the_same_options(cli, jsonl, tmp_path, option):
    def interrupted():
        yield from [{"id": "a", "article": ARTICLE}] * 100
        raise KeyboardInterrupt

    out = tmp_path / "out.jsonl"
    with pytest.raises(KeyboardInterrupt):
        catjax.summarize(interrupted(), model="lead-1", output=out)
    file = jsonl("in.jsonl", [{"id": "a", "article": ARTICLE} | option])
    shown = cli("summarize", file, "--model", "lead-1", "--output", out)
    assert ("resuming after 1" in shown.err) == (not option)


def test_the_releases_partial_output_resumes_into_a_whole_table(cli, tmp_path):
    shutil.copy(RELEASE / "out.jsonl.partial", tmp_path / "out.csv.partial")
    argv = RELEASE / "articles.jsonl", "--model", MODEL, "--beta", 0.5, "--raw"
    assert "resuming after 2" in cli("summarize", *argv, "--output", tmp_path / "out.csv").err
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines(keepends=True))
    assert [(row["unmet"], row["quoted"]) for row in rows] == [("", "")] * 4
