import csv
import json

import pytest

import catjax

REFERENCES = [{"id": "a", "summary": "cats sat\ndogs ran home"}, {"id": "b", "summary": "rain"}]


def test_scores_worked_out_by_hand(cli, jsonl):
    """Stems match and bullets may swap: 4 of 4 and 5 words, and 2 of 3 and 4 bigrams."""
    swapped = [{"id": "b", "summary": "sun"}, {"id": "a", "summary": "dog ran\ncat sat"}]
    argv = ["--references", jsonl("r.jsonl", REFERENCES), "--json"]
    argv += ["--predictions", jsonl("p.jsonl", swapped), "--predictions", argv[1]]
    system, same = json.loads(cli("evaluate", *argv).out)["systems"]
    expected = {"name": "p", "count": 2, "rouge1": 400 / 9, "rouge2": 200 / 7, "rougeLsum": 400 / 9}
    assert {key: system[key] for key in expected} == pytest.approx(expected)
    assert (system["precision"]["rouge1"], system["recall"]["rouge1"]) == pytest.approx((50, 40))
    assert (system["rougeL"], system["words"]) == pytest.approx((200 / 9, 2.5))
    assert same["versus"]["rouge1"]["gain"] == pytest.approx(100 - 400 / 9)
    assert (same["name"], same["rouge1"]) == ("r", 100)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["a"], "no summaries for 1 of the 2 references, such as id 'b'"),
        (["a", "b", "c"], "line 3: id 'c' has no reference"),
        (["a", "b", "a"], "line 3: id 'a' is also at"),
        ([None], "1 summaries for 2 references"),
    ],
)
def test_misaligned_predictions_are_refused(cli, jsonl, ids, message):
    predictions = jsonl("p.jsonl", [{"id": id_, "summary": "x"} for id_ in ids])
    argv = ["--references", jsonl("r.jsonl", REFERENCES), "--predictions", predictions]
    assert message in cli("evaluate", *argv, fails=True)


def test_named_columns_serve_for_references_and_summarize_output(cli, jsonl, tmp_path):
    file = jsonl("r.jsonl", [{"key": "k", "story": "It rained. We left.", "gist": "It rained."}])
    out, key = tmp_path / "p.jsonl", ["--id-column", "key"]
    cli("summarize", file, "--model", "lead-1", "--article-column", "story", *key, "--output", out)
    argv = ["--references", file, "--predictions", out, "--summary-column", "gist", *key]
    assert cli("evaluate", *argv).out.splitlines()[3].split() == ["p", *["100.00"] * 4, "2.0"]


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    """Writes the files, and gives the first system's scores or the error."""
    monkeypatch.chdir(tmp_path)

    def run(files, command, fails=False):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        done = cli("evaluate", "--json", "--references", *command.split(), fails=fails)
        return done if fails else json.loads(done.out)["systems"][0] | {"notices": done.err}

    return run


@pytest.mark.parametrize(
    "text",
    [
        "Dogs ran home. Cats sat.\nrain\n",
        "\ufeffdogs ran home<q>cats sat\r\nrain\r\n\r\n",
        "dogs ran home <n>cats sat\nrain",
        "<t> dogs ran home </t> <t> cats sat </t>\n<t> rain </t>\n",
    ],
)
def test_line_aligned_text_with_any_mark_between_sentences(evaluate, jsonl, text):
    jsonl("r.jsonl", REFERENCES)
    found = evaluate({"p.hypo": text}, "r.jsonl --predictions p.hypo")
    assert (found["rougeLsum"], found["rougeL"]) == (100, 80)


def test_a_blank_line_keeps_its_place(evaluate):
    files = {"r.txt": "one\ntwo\nthree\n", "p.txt": "one\n\nthree\n"}
    found = evaluate(files, "r.txt --predictions mine=p.txt")
    assert (found["name"], found["rouge1"]) == ("mine", pytest.approx(200 / 3))
    assert "1 empty summaries" in found["notices"]


def test_folders_are_matched_by_file_name(evaluate):
    files = {"r/1_reference.txt": "sun", "r/2_reference.txt": "rain", "r/.DS_Store": "x"}
    files |= {
        "p/2_decoded.txt": "rain",
        "p/1_decoded.txt": "sun",
        "a/1.txt": "Sun.",
        "a/2.txt": "x",
    }
    assert evaluate(files, "r --predictions p")["rouge1"] == 100
    assert evaluate({}, "r --predictions lead-1 --articles a")["rouge1"] == 50
    error = evaluate({"p/3_decoded.txt": "fog"}, "r --predictions p", fails=True)
    assert "id '3_decoded.txt' has no reference" in error


def test_the_best_of_several_references_counts(evaluate):
    files = {"a.txt": "sun\nfog\n", "b.txt": "hail\nrain\n", "p.txt": "sun\nrain\n"}
    files["both.jsonl"] = '{"references": ["hail", "sun"]}\n{"references": ["rain"]}\n'
    for references, refs in ("a.txt b.txt", "refs:2|"), ("both.jsonl", "refs:1-2|"):
        found = evaluate(files, f"{references} --predictions p.txt")
        assert found["rouge1"] == 100 and refs in found["signature"]


def test_the_newsroom_preset_neither_stems_nor_splits(evaluate):
    files = {"r.txt": "Cats sat. It was wet.", "p.txt": "It was wet. Cat sat."}
    assert evaluate(files, "r.txt --predictions p.txt")["rougeLsum"] == 100
    found = evaluate(files, "r.txt --predictions p.txt --preset newsroom")
    assert (found["rouge1"], found["rougeLsum"]) == pytest.approx((80, 60))
    assert found["signature"].startswith("stem:no|sentences:lines|")


def test_another_script_is_named_in_the_signature(evaluate):
    files = {"r.txt": "Café shut in Malmö today", "p.txt": "Кафе закрыто"}
    assert "|words:unicode|" in evaluate(files, "r.txt --predictions p.txt")["signature"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("r.txt --analyze", "r.txt, line 1: no article"),
        ("r.txt r.txt", "two systems are called 'r.txt'"),
        ("r.txt --baseline x", "--baseline x is none of r"),
        ("r.txt --report r.txt", "must end in .html"),
        ("long.txt", "long.txt, line 1: a summary may have at most"),
    ],
)
def test_refusals(evaluate, options, message):
    files = {"r.txt": "sun", "long.txt": "sun " * 8000}
    assert message in evaluate(files, f"r.txt --predictions {options}", fails=True)


def test_text_stays_text_in_every_kind_of_table(cli, jsonl, tmp_path):
    rows = [{"id": "@a", "summary": '=HYPERLINK("x")'}, {"id": "b", "summary": "-1+2\r=3"}]
    file = jsonl("r.jsonl", rows)
    cli("evaluate", "--references", file, "--predictions", f"+a|b_%={file}", "--tables", tmp_path)
    with open(tmp_path / "summaries.csv", newline="") as table:
        cells = [(row["id"], row["system"], row["summary"]) for row in csv.DictReader(table)]
    assert cells == [("'@a", "'+a|b_%", "'" + rows[0]["summary"]), ("b", "'+a|b_%", "'-1+2\n=3")]
    assert r"| +a\|b\_% |" in (tmp_path / "rouge.md").read_text()
    assert r"b\_\%&100.00$\pm$0.00&" in (tmp_path / "rouge.tex").read_text().replace(" ", "")
    header, row = csv.reader((tmp_path / "rouge.csv").read_text().splitlines())
    assert (header[2], row[2], len(header)) == ("ROUGE-1 low", "100.0", len(row))
    assert (tmp_path / "published-rouge.md").read_text().startswith("### Published:")


def test_lead():
    articles = ["Mr. Ode left. It rained. We stayed.", "One only"]
    assert catjax.load("lead-2").summarize(articles, raw=True) == [
        "Mr. Ode left.\nIt rained.",
        "One only",
    ]


@pytest.mark.parametrize("name", ["p.txt", "p.csv"])
def test_an_accent_saved_apart_from_its_letter_scores_the_same(evaluate, name):
    apart = "summary\n" * name.endswith("csv") + "Zu\u0308rich cafe\u0301\n"
    found = evaluate(
        {"r.txt": "Z\u00fcrich caf\u00e9\n", name: apart},
        f"r.txt --predictions {name}",
    )
    assert found["rouge2"] == 100


@pytest.mark.parametrize("name", ["reference-and-prediction.csv", "summary-and-prediction.csv"])
def test_one_file_has_a_column_for_each_role(evaluate, cases, name):
    """One prediction of four is made right, and the others share no word with their reference."""
    text = (cases / name).read_text()
    text = text.replace("Totally unrelated words here.", "The mayor opened a bridge on Monday.", 1)
    assert evaluate({name: text}, f"{name} --predictions ./{name}")["rouge1"] == 25
    assert evaluate({}, f"{cases}/clean.csv --predictions {name}")["rouge1"] == 25


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("reference,summary", "", 50),
        ("Highlights,Generated Summary", "", 50),
        ("references,summary", "", 50),
        ("summary,mine", "--prediction-column mine", 50),
        ("truth,summary", "--reference-column truth", 50),
        ("prediction,summary", "--reference-column prediction --prediction-column summary", 50),
        ("summary,mine", "", "Name the right one with --prediction-column"),
        ("truth,prediction", "", "Name the right one with --summary-column"),
        ("id,prediction", "", "Name the right one with --summary-column"),
        ("summary,prediction", "--prediction-column mien", "no 'mien' column"),
    ],
)
def test_the_columns_of_both_roles(evaluate, header, options, expected):
    files, fails = {"f.csv": f"{header}\nsun and rain,sun\n"}, isinstance(expected, str)
    found = evaluate(files, f"f.csv --predictions f.csv {options}", fails)
    assert expected in found if fails else (found["rouge1"], found["words"]) == (expected, 1)


def test_predictions_that_are_the_references_are_pointed_out(evaluate):
    files = {"r.csv": "summary\nsun\n", "p.csv": "summary,mine\nsun,fog\n"}
    assert "--prediction-column" in evaluate(files, "r.csv --predictions p.csv")["notices"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.txt", "sun\n\n\n"),
        ("p.txt", "sun\r\n\r\n \r\n\r\n"),
        ("p.csv", 'prediction\nsun\n""\n\n'),
        ("p.csv", "id,prediction\n1,sun\n2,\n3,\n"),
        ("p.json", '["sun", "", ""]'),
        ("p.jsonl", '{"summary": "sun"}\n{"summary": null}\n{"summary": NaN}\n'),
    ],
)
def test_empty_predictions_at_the_end_score_zero_and_are_counted(evaluate, name, text):
    found = evaluate({"r.txt": "sun\nfog\nrain\n\n", name: text}, f"r.txt --predictions {name}")
    assert (found["count"], found["rouge1"]) == (3, pytest.approx(100 / 3))
    assert "2 empty summaries score 0" in found["notices"]


def test_sentence_tags_are_not_words(evaluate):
    files = {"r.txt": "<s> cats sat . </s> <s> dogs ran . </s>", "p.txt": "<S>dogs ran</S>cats sat"}
    found = evaluate(files, "r.txt --predictions p.txt")
    assert (found["rouge1"], found["rougeLsum"], found["words"]) == (100, 100, 4)


@pytest.mark.parametrize("name", ["p.jsonl", "p.jsonl.gz", "p.csv", "p.tsv", "p.txt"])
def test_every_output_of_summarize_is_read_back(evaluate, cli, name):
    table = "id,article,summary\n-1,=Dogs ran. Cats sat.,Cats sat. Dogs ran.\n2,Fog. Rain.,Fog rain"
    evaluate({"r.csv": table}, "r.csv --predictions lead-1")
    cli("summarize", "r.csv", "--model", "lead-2", "--output", name)
    assert evaluate({}, f"r.csv --predictions {name}")["rougeLsum"] == 100


def test_the_references_encoding_is_not_forced_on_json_predictions(evaluate, tmp_path):
    (tmp_path / "r.csv").write_bytes("summary\nZoë’s café\n".encode("cp1252"))
    found = evaluate(
        {"p.jsonl": '{"summary": "Zoë’s café"}'}, "r.csv --predictions p.jsonl --encoding cp1252"
    )
    assert "are the references themselves" in found["notices"]


@pytest.mark.parametrize("options", ["x=t/summaries.csv --tables t", "t/rouge.md --tables t"])
def test_no_table_replaces_an_input(evaluate, options):
    files = {"r.txt": "sun", "t/summaries.csv": "summary\nsun", "t/rouge.md": "sun"}
    assert "would replace the input" in evaluate(files, f"r.txt --predictions {options}", True)


def test_runs_that_differ_in_their_seed_get_a_mean_and_a_spread(tmp_path):
    texts = {"cat-seed0": "a b c d", "cat-seed1": "a b x y", "cat.seed_12": "w x y z"}
    texts |= {"lone-seed0": "a", "cat": "a", "linseed1": "a", "linseed2": "a"}
    scores = catjax.evaluate(["a b c d"], {name: [text] for name, text in texts.items()})
    (group,) = scores.to_json()["seeds"]
    assert (group["name"], group["runs"]) == ("cat", list(texts)[:3])
    assert (group["mean"]["rouge1"], group["deviation"]["rouge1"]) == pytest.approx((50, 50))
    assert "cat 3 50.00 50.00 44.44 50.92" in " ".join(scores.render().split())
