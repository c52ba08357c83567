"""Runs the manual's examples, as the pages have them, on tiny models and made-up pairs."""

import importlib
import json
import pathlib
import re
import runpy
import shlex
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from markdown_it import MarkdownIt

import catjax
from catjax.cli.main import main
from catjax.config import TrainConfig
from catjax.config.registry import Registry
from catjax.models.interface import Prediction
from catjax.training.objectives import OBJECTIVES

ROOT = pathlib.Path(__file__).parents[2]
RELEASE = ROOT / "tests/release/4df2e10"
README, GUIDE = ROOT / "README.md", ROOT / "docs/extending.md"

#: What stands in for each name or size that is too large for a test.
SUBSTITUTES = {
    "cat-modern": "tiny.yaml",
    "cat-cpu": "tiny.yaml",
    "facebook/bart-large-cnn": "models/mine",
    "articles=100": "articles=0",  # tests/jobs/test_python.py lets `follow` decode.
}


def section(page, heading):
    return page.read_text("utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def blocks(markdown, language):
    return [token.content for token in MarkdownIt().parse(markdown) if token.info == language]


def made_tiny(code):
    for large, tiny in SUBSTITUTES.items():
        code = code.replace(large, tiny)
    return code


def run_commands(block, *more):
    """Runs the block's `catjax` commands, each with `more` arguments."""
    lines = [line for line in made_tiny(block).splitlines() if line.startswith("catjax ")]
    assert lines
    for line in lines:
        assert main([*shlex.split(line)[1:], *more]) == 0, line


def rows(file):
    return [json.loads(line) for line in pathlib.Path(file).read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory, cases):
    """The files that the examples read, after the README's "On your data" has run among them."""
    folder = tmp_path_factory.mktemp("manual")
    pairs = pd.read_json(RELEASE / "pairs.jsonl", lines=True)
    bullets, long = (own.drop(columns="style") for _, own in pairs.groupby("style"))
    bullets.to_json(folder / "cnn.jsonl", orient="records", lines=True)
    long.to_csv(folder / "guardian.csv", index=False)
    long[:4].rename(columns={"article": "text"}).to_csv(folder / "articles.csv", index=False)
    shutil.copy(RELEASE / "articles.jsonl", folder / "newsroom-test.jsonl")
    for name, copy in ("pier.txt", "tests/cases"), ("two-blocks.html", "saved-pages"):
        (folder / copy).mkdir(parents=True)
        shutil.copy(cases / name, folder / copy)
    shutil.copy(ROOT / "tests/docs/tiny.yaml", folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A worker process takes seconds to start.
        run_commands(blocks(section(README, "On your data"), "sh")[0])
        yield folder


@pytest.fixture(autouse=True)
def in_a_copy(readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "copy"))


def test_the_readmes_first_command(capsys):
    run_commands(blocks(README.read_text("utf-8"), "sh")[0])
    assert capsys.readouterr().out.strip()


def test_the_readmes_commands_summarize_and_report_both_styles():
    test = rows("data/news/test.jsonl")
    assert [row["id"] for row in rows("cat.jsonl")] == [row["id"] for row in test]
    assert {row["style"] for row in test + rows("data/news/validation.jsonl")} == {
        "bullets",
        "long",
    }
    assert "lead-3" in pathlib.Path("report.html").read_text("utf-8")


# The guide's Python blocks are files, which the tests below add to the package.
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in [README, *sorted(set(ROOT.glob("docs/*.md")) - {GUIDE})]
        for number, code in enumerate(blocks(page.read_text("utf-8"), "python"))
    ],
)
def test_python_examples(code):
    exec(made_tiny(code), {})


@pytest.fixture
def extend(tmp_path, monkeypatch):
    """Adds a section's file and its line to the package for one test, and returns its commands."""
    added = []

    def module_name(file):
        return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def add(heading):
        text = section(GUIDE, heading)
        (code,), (diff,), (commands,) = (blocks(text, kind) for kind in ("python", "diff", "sh"))
        new, changed = re.findall(r"^(?:Write|List it in) `(.+)`:$", text, re.MULTILINE)

        # The new file is imported under its own name, from a further folder of its package.
        (tmp_path / pathlib.Path(new).name).write_text(code, "utf-8")
        package = importlib.import_module(module_name(new).rpartition(".")[0])
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        added.append(module_name(new))

        # The package takes its table of names from a copy of the file with the line added.
        before, line = diff.splitlines(keepends=True)
        source = (ROOT / changed).read_text("utf-8")
        assert (before[0], line[0], source.count(before[1:])) == (" ", "+", 1)
        (tmp_path / "changed.py").write_text(source.replace(before[1:], before[1:] + line[1:]))
        original = importlib.import_module(module_name(changed))
        for name, value in runpy.run_path(str(tmp_path / "changed.py")).items():
            if isinstance(value, Registry):
                monkeypatch.setattr(getattr(original, name), "__dict__", vars(value))
        return commands

    yield add
    for name in added:
        sys.modules.pop(name, None)


def test_a_new_system_trains_and_follows_keywords(extend):
    run_commands(extend("A system"))
    weights = safetensors.numpy.load_file("models/rnn/weights.safetensors")
    assert weights["update/kernel"].shape == (3 * 32, 32)
    assert rows("runs/rnn/metrics.jsonl")[-1]["step"] == 2
    assert [bool(row["summary"]) for row in rows("rnn.jsonl")] == [True] * 4
    articles = rows("data/news/test.jsonl")
    steered = catjax.load("models/rnn").summarize(articles, keywords=["Rain fell"], beta=50)
    assert all("rain fell" in summary.lower() for summary in steered)


def test_a_new_metric_is_in_the_table_the_json_and_the_report(extend, capsys, jsonl):
    commands = extend("A metric")
    # Of "rain fell", "fell on" and "on mars", the articles have the first.
    shutil.copy(jsonl("cat.jsonl", [{"summary": "Rain fell on Mars."}] * 4), "cat.jsonl")

    run_commands(commands)
    table = capsys.readouterr().out.partition("Novel bigrams")[2].partition("\n\n")[0]
    assert re.findall(r"^(cat|lead-3) +([\d.]+)", table, re.MULTILINE) == [
        ("cat", "66.67"),
        ("lead-3", "0.00"),
    ]
    card = pathlib.Path("novelty.html").read_text("utf-8").partition('id="novelty"')[2]
    assert re.search("Novel bigrams.*66.67", card.partition("</table>")[0], re.DOTALL)

    run_commands(commands, "--json")
    cat, lead = json.loads(capsys.readouterr().out)["systems"]
    assert (cat["novel_bigrams"], lead["novel_bigrams"]) == (pytest.approx(200 / 3), 0)
    assert lead["versus"]["novel_bigrams"]["gain"] == pytest.approx(-200 / 3)


def test_a_new_constraint_bans_its_tokens(extend):
    commands = extend("A constraint")
    shutil.rmtree("models/mine")  # Two steps have not taught it to write two bullets.
    shutil.copytree(RELEASE / "models/cat", "models/mine")
    shutil.copy(RELEASE / "articles.jsonl", "data/news/test.jsonl")
    free = json.loads((RELEASE / "expected.json").read_text())["models"]["cat"]["lines"]
    assert any("\n" in row["summary"] for row in free)

    run_commands(commands)
    assert [row["summary"].count("\n") for row in rows("short.jsonl")] == [0] * 4
    with pytest.raises(catjax.CatjaxError, match="max_lines must be"):
        catjax.load("models/mine").summarize("Rain fell.", constraints={"max_lines": "two"})


def test_a_new_objective_trains_and_is_logged(extend):
    run_commands(extend("A training objective"))
    last = rows("runs/focal/metrics.jsonl")[-1]
    assert last["step"] == 2 and 0 < last["validation/objective"] < last["validation/loss"]

    prediction = Prediction(-np.log([[0.5, 1.0]]), np.ones((1, 2), bool))
    losses = OBJECTIVES["focal"](TrainConfig(), False).token_losses(prediction, True)
    np.testing.assert_allclose(losses, [[np.log(2) / 4, 0]], rtol=1e-6)
