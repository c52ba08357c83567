"""`extractive` with the shipped weights, through the command, Python and HTTP."""

import json
import urllib.request

import catjax

NEWS = "A court in Oslo jailed the banker Jo Reed for six years for fraud on Monday."
ASIDES = "It was a cold day, as it often is. Nobody had much more to add to that."
ARTICLE = f"By Bo Li\n\n{NEWS} {ASIDES}"


def test_python_needs_no_folder():
    assert catjax.load("extractive").summarize(ARTICLE, sentences=1) == NEWS


def test_the_command_needs_no_folder(cli, tmp_path):
    (file := tmp_path / "article.txt").write_text(ARTICLE)
    assert cli("summarize", "--model", "extractive", file, "--sentences", 1).out == f"{NEWS}\n"


def test_the_server_needs_no_folder(serving):
    body = json.dumps({"article": ARTICLE, "sentences": 1}).encode()
    with serving(catjax.load("extractive")) as port:
        url, headers = f"http://127.0.0.1:{port}/summarize", {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as response:
            assert json.load(response)["summary"] == NEWS
