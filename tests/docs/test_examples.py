"""Runs the manual's examples, as the pages have them, on tiny models and made-up pairs.

Each `python` block needs an assertion, in one of two ways:

- A `text` block directly after it is its expected output, in which "..." matches anything.
- A function under `@checks(code)` runs after each block that contains `code`. Its parameters name
  variables of the block, or `printed`, the block's output.
"""

import doctest
import importlib
import inspect
import itertools
import json
import pathlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from markdown_it import MarkdownIt
from rouge_score.rouge_scorer import RougeScorer

import catjax
from catjax.cli.main import main
from catjax.config import TrainConfig
from catjax.config.registry import Registry
from catjax.models.interface import Prediction
from catjax.training.objectives import OBJECTIVES

ROOT = pathlib.Path(__file__).parents[2]
RELEASE = ROOT / "tests/release/4df2e10"
README, GUIDE = ROOT / "README.md", ROOT / "docs/contributing.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]

#: What stands in for each name or size that is too large for a test.
SUBSTITUTES = {
    "cat-modern": "tiny.yaml",
    "cat-cpu": "tiny.yaml",
    "facebook/bart-large-cnn": "models/mine",
    "steps=1000": "steps=1",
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
    """The files that the examples read, after a first run from `prepare` to `evaluate`."""
    folder = tmp_path_factory.mktemp("manual")
    pairs = pd.read_json(RELEASE / "pairs.jsonl", lines=True)
    bullets, long = (own.drop(columns="style") for _, own in pairs.groupby("style"))
    bullets.to_json(folder / "cnn.jsonl", orient="records", lines=True)
    long.to_csv(folder / "guardian.csv", index=False)
    long[:4].rename(columns={"article": "text"}).to_csv(folder / "articles.csv", index=False)
    page = " ".join(re.findall("<p>(.*?)</p>", (cases / "two-blocks.html").read_text()))
    held_out = {"id": "pier", "article": page, "summary": "The pier will close."}
    (folder / "newsroom-test.jsonl").write_text(json.dumps(held_out) + "\n")
    for name, copy in ("pier.txt", "tests/cases"), ("two-blocks.html", "saved-pages"):
        (folder / copy).mkdir(parents=True)
        shutil.copy(cases / name, folder / copy)
    shutil.copy(ROOT / "tests/docs/tiny.yaml", folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A worker process takes seconds to start.
        (commands,) = blocks(
            section(ROOT / "docs/getting-started.md", "Training your first model"), "sh"
        )
        run_commands(commands)
        yield folder


@pytest.fixture(autouse=True)
def in_a_copy(readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "copy"))


@pytest.fixture
def trained_model():
    """Two steps teach a model nothing, so this puts a stored one in its place."""
    shutil.rmtree("models/mine")
    shutil.copytree(RELEASE / "models/cat", "models/mine")


def test_the_readmes_first_command_prints_the_summary(capsys, trained_model):
    block = blocks(README.read_text("utf-8"), "sh")[0]
    run_commands(block)
    printed = capsys.readouterr().out
    run_commands(block, "--output", "first.jsonl")
    (row,) = rows("first.jsonl")
    assert (
        row["summary"] and re.sub(r" \[(quoted|replaced|…)\]", "", printed) == row["summary"] + "\n"
    )


def test_the_first_check_prints_what_its_page_shows(capsys):
    page = (ROOT / "docs/checking.md").read_text("utf-8")
    pathlib.Path("summary.txt").write_text("The council voted on Tuesday to close the north pier.")
    run_commands(blocks(page, "sh")[0])
    assert capsys.readouterr().out.startswith(blocks(page, "text")[0].removesuffix("[...]\n"))


def test_the_first_run_summarizes_and_reports_both_styles():
    test = rows("data/news/test.jsonl")
    assert [row["id"] for row in rows("cat.jsonl")] == [row["id"] for row in test]
    assert {row["style"] for row in test + rows("data/news/validation.jsonl")} == {
        "bullets",
        "long",
    }
    assert "lead-3" in pathlib.Path("report.html").read_text("utf-8")


def python_examples(page):
    """Yields each `python` block, and the `text` block directly after it or None."""
    tokens = MarkdownIt().parse(page.read_text("utf-8") + "\n\nEnd")
    for token, after in itertools.pairwise(tokens):
        if token.info == "python":
            yield token.content, after.content if after.info == "text" else None


# The guide's Python blocks are files, which the tests further down add to the package.
EXAMPLES = {
    f"{page.name}-{number}": example
    for page in PAGES
    if page != GUIDE
    for number, example in enumerate(python_examples(page))
}
CHECKS = {}


def checks(code):
    return lambda function: CHECKS.setdefault(code, function)


@pytest.mark.parametrize(("code", "shown"), EXAMPLES.values(), ids=EXAMPLES)
def test_python_examples(code, shown, capsys, trained_model):
    own = [check for key, check in CHECKS.items() if key in code]
    assert own or shown, "show the example's output, or add a function under @checks"
    exec(made_tiny(code), variables := {})
    variables["printed"] = printed = capsys.readouterr().out
    if shown:
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed
    for check in own:
        check(*(variables[name] for name in inspect.signature(check).parameters))


def test_each_check_has_an_example():
    assert [key for key in CHECKS if not any(key in code for code, _ in EXAMPLES.values())] == []


def rouge1(references, summaries):
    scores = map(RougeScorer(["rouge1"], use_stemmer=True).score, references, summaries)
    return np.mean([100 * score["rouge1"].fmeasure for score in scores])


@checks("data = catjax.prepare(")
def every_pair_is_counted(data):
    (style,) = {row["style"] for row in rows(data.path / "validation.jsonl")}
    given = sum(row["style"] == style for row in rows(RELEASE / "pairs.jsonl"))
    given -= data.counts["train"].get("dropped: article is held out", 0)
    sizes = {split: counts["pairs"] for split, counts in data.counts.items()}
    assert sizes == {"train": given - 8, "validation": 4, "test": 4}


@checks("run = catjax.train(")
def the_run_spends_its_budget(run):
    last = rows(run.path / "metrics.jsonl")[-1]
    assert run.steps == last["step"] == 2
    assert run.best_loss == pytest.approx(last["validation/loss"])


@checks("scores_by_step = catjax.follow(")
def the_checkpoint_is_scored(scores_by_step):
    validation = rows("data/news/validation.jsonl")
    summaries = catjax.load(catjax.export("runs/mine", out="followed")).summarize(
        validation, raw=True
    )
    expected = rouge1([row["summary"] for row in validation], summaries)
    assert list(scores_by_step) == [2]
    assert scores_by_step[2]["validation/rouge1"] == pytest.approx(expected)


@checks('out="models/mine", overrides={"decode.beam": 4}')
def the_export_has_the_override():
    manifest = json.loads(pathlib.Path("models/mine/manifest.json").read_text())
    assert (manifest["step"], manifest["config"]["decode"]["beam"]) == (2, 4)


@checks("tuned = catjax.finetune(")
def both_models_are_scored(tuned):
    validation = rows(f"{tuned.path}-work/data/validation.jsonl")
    references = [row["summary"] for row in validation]
    for model, scores in ("models/mine", tuned.before), (tuned, tuned.after):
        expected = rouge1(references, catjax.load(model).summarize(validation, raw=True))
        assert scores["rouge1"] == pytest.approx(expected) and expected > 0


@checks('print(catjax.evaluate(frame["summary"], {"mine": summaries}))')
def the_table_has_the_score(frame, summaries, printed):
    assert len(summaries) == 4 and all(summaries)
    assert re.search(rf"^mine +{rouge1(frame['summary'], summaries):.2f} ", printed, re.MULTILINE)


@checks('frame["mine"] = model.summarize(')
def the_column_follows_the_articles(frame):
    names = frame["text"].str.extract(r"Monday, (\w+)")[0]
    assert frame["mine"].str.split().str[0].tolist() == names.tolist()


@checks("first, second = model.decode(")
def each_article_has_its_own_keywords_and_an_alternative(first, second):
    assert (first.keywords, "ferry" in second.keywords) == (("ferry",), False)
    for found in first, second:
        (other,) = found.alternatives
        assert other.summary != found.summary and other.score < found.score


@checks('output="summaries.jsonl")')
def the_file_has_each_articles_summary():
    expected = catjax.load("models/mine").summarize(pd.read_csv("articles.csv")["text"])
    assert [row["summary"] for row in rows("summaries.jsonl")] == expected


@checks("scores = catjax.evaluate(")
def both_systems_are_scored_and_reported(frame, summaries, scores):
    mine, lead = (rouge1(frame["summary"], texts) for texts in (summaries, frame["article"]))
    found = {name: scores.means[name]["rouge1"] for name in ("mine", "lead")}
    assert found == pytest.approx({"mine": mine, "lead": lead})  # An article has three sentences.
    assert f"{mine:.2f}" in pathlib.Path("report.html").read_text("utf-8")


@checks("print(catjax.sweep(")
def each_setting_has_a_row(printed):
    validation, model = rows("data/news/validation.jsonl"), catjax.load("models/mine")
    for beta in 0, 1, 2:
        summaries = model.summarize(validation, beta=beta, raw=True)
        expected = rouge1([row["summary"] for row in validation], summaries)
        assert re.search(rf"^beta={beta} +{expected:.2f} ", printed, re.MULTILINE)


@checks("(checked,) = catjax.check(")
def the_changed_number_is_flagged(article, checked):
    (sentence,) = checked.sentences
    assert not sentence.supported and "9 million" in " ".join(sentence.reasons)
    assert "It cost 4 million euros." in [article[a:b] for a, b in sentence.evidence]


@checks("pairs = catjax.extract(")
def the_page_gives_a_pair(pairs):
    (row,) = rows(pairs.path)
    assert (pairs.pairs, pairs.dropped) == (1, {})
    assert row["summary"] == "The north pier will close for the winter after divers found cracks."


@checks("in catjax.overlap(")
def the_held_out_page_is_found(printed):
    assert printed.endswith(" text pier\n")


@checks('catjax.judge("blind.sqlite")')
def the_study_is_stored_and_has_no_votes(printed):
    results = catjax.judge("blind.sqlite").to_json()
    assert printed == f"{results}\n"
    assert (results["preferences"], results["judges"]) == ([], [])
    with pytest.raises(catjax.CatjaxError, match=r"blind\.sqlite"):  # It holds the first systems.
        catjax.judge("blind.sqlite", "data/news/test.jsonl", {"lead": "lead-1"})


def patched(file, diff):
    """Returns a source file's text with a diff applied: one line of context, then added lines."""
    source, (context, *added) = (ROOT / file).read_text("utf-8"), diff.splitlines(keepends=True)
    assert (context[0], {line[0] for line in added}, source.count(context[1:])) == (" ", {"+"}, 1)
    return source.replace(context[1:], "".join(line[1:] for line in (context, *added)))


USE_THE_OPTION = """
import json, shlex, sys

import catjax
from catjax.cli.main import main
from catjax.serving.bodies import Summarize
from catjax.serving.routes import make_app
from catjax.serving.service import Service

article, *commands = sys.argv[1:]
for command in commands:
    assert main(shlex.split(command)[1:]) == 0, command
model = catjax.load("lead-3")
with Service(model, "overlap", rows=1, queue=1, programs=1, stall_seconds=1) as service:
    schemas = make_app(service, "lead-3", None, "127.0.0.1").openapi()["components"]["schemas"]
    served = service.summarize(Summarize(article=article, one_line=True))["summary"]
python = model.summarize([article, article], one_line=[True, False])
print(json.dumps([python, served, schemas["Summarize"]["properties"]["one_line"]]))
"""


def test_a_new_option_is_a_flag_a_column_an_argument_and_an_http_field():
    text = section(GUIDE, "Adding an option")
    files, (commands,) = re.findall(r"^In `(.+)`:$", text, re.MULTILINE), blocks(text, "sh")
    # Options are collected on import, so a new process imports a changed copy of the package.
    shutil.copytree(ROOT / "catjax", "catjax")
    for file, diff in zip(files, blocks(text, "diff"), strict=True):
        pathlib.Path(file).write_text(patched(file, diff), "utf-8")
    joined, split = "Rain fell. The pier closed.", "Rain fell.\nThe pier closed."
    pd.DataFrame({"text": [joined]}).to_csv("articles.csv", index=False)
    pd.DataFrame({"text": joined, "One line": ["yes", "no", ""]}).to_csv("mixed.csv", index=False)

    argv = [sys.executable, "-c", USE_THE_OPTION, joined, *commands.splitlines()]
    python, served, field = json.loads(subprocess.check_output(argv))
    assert [row["summary"] for row in rows("flag.jsonl")] == [joined]
    assert [row["summary"] for row in rows("column.jsonl")] == [joined, split, split]
    assert (python, served) == ([joined, split], joined)
    assert {"type": "boolean"} in field["anyOf"] and field["description"] in text


@pytest.fixture
def extend(tmp_path, monkeypatch):
    """Adds a section's file and its line to the package for one test, and returns its commands."""
    added = []

    def module_name(file):
        return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def add(heading):
        text = section(GUIDE, heading)
        (code,), (diff,), (commands,) = (blocks(text, kind) for kind in ("python", "diff", "sh"))
        new, changed = re.findall(r"^(?:Write|Register it in) `(.+)`:$", text, re.MULTILINE)

        # The new file is imported under its own name, from a further folder of its package.
        (tmp_path / pathlib.Path(new).name).write_text(code, "utf-8")
        package = importlib.import_module(module_name(new).rpartition(".")[0])
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        added.append(module_name(new))

        # The package takes its table of names from a copy of the file with the line added.
        (tmp_path / "changed.py").write_text(patched(changed, diff), "utf-8")
        original = importlib.import_module(module_name(changed))
        for name, value in runpy.run_path(str(tmp_path / "changed.py")).items():
            if isinstance(value, Registry):
                monkeypatch.setattr(getattr(original, name), "__dict__", vars(value))
        return commands

    yield add
    for name in added:
        sys.modules.pop(name, None)


def test_a_new_system_trains_and_follows_keywords(extend):
    run_commands(extend("Adding a system"))
    weights = safetensors.numpy.load_file("models/rnn/weights.safetensors")
    assert weights["update/kernel"].shape == (3 * 32, 32)
    assert rows("runs/rnn/metrics.jsonl")[-1]["step"] == 2
    assert [bool(row["summary"]) for row in rows("rnn.jsonl")] == [True] * 4
    articles = rows("data/news/test.jsonl")
    steered = catjax.load("models/rnn").summarize(
        articles, keywords=["Rain fell"], beta=50, raw=True
    )
    assert all("rain fell" in summary.lower() for summary in steered)


def test_a_new_metric_is_in_the_table_the_json_and_the_report(extend, capsys, jsonl):
    commands = extend("Adding a metric")
    # Of "rain fell", "fell on" and "on mars", the articles have the first.
    shutil.copy(jsonl("cat.jsonl", [{"summary": "Rain fell on Mars."}] * 4), "cat.jsonl")

    run_commands(commands)
    table = capsys.readouterr().out.partition("Novel bigrams")[2].partition("\n\n")[0]
    assert re.findall(r"^(cat|lead-3) +([\d.]+)", table, re.MULTILINE) == [
        ("cat", "66.67"),
        ("lead-3", "0.00"),
    ]
    card = pathlib.Path("novelty.html").read_text("utf-8").partition('id="table-novelty"')[2]
    assert re.search("Novel bigrams.*66.67", card.partition("</table>")[0], re.DOTALL)

    run_commands(commands, "--json")
    cat, lead = json.loads(capsys.readouterr().out)["systems"]
    assert (cat["novel_bigrams"], lead["novel_bigrams"]) == (pytest.approx(200 / 3), 0)
    assert lead["versus"]["novel_bigrams"]["gain"] == pytest.approx(-200 / 3)


def test_a_new_constraint_bans_its_tokens(extend, trained_model):
    commands = extend("Adding a constraint")
    shutil.copy(RELEASE / "articles.jsonl", "data/news/test.jsonl")
    free = json.loads((RELEASE / "expected.json").read_text())["models"]["cat"]["lines"]
    assert any("\n" in row["summary"] for row in free)

    run_commands(commands)
    assert [row["summary"].count("\n") for row in rows("short.jsonl")] == [0] * 4
    with pytest.raises(catjax.CatjaxError, match="max_lines must be"):
        catjax.load("models/mine").summarize("Rain fell.", constraints={"max_lines": "two"})


def test_a_new_objective_trains_and_is_logged(extend):
    run_commands(extend("Adding a training objective"))
    last = rows("runs/focal/metrics.jsonl")[-1]
    assert last["step"] == 2 and 0 < last["validation/objective"] < last["validation/loss"]

    prediction = Prediction(-np.log([[0.5, 1.0]]), np.ones((1, 2), bool))
    losses = OBJECTIVES["focal"](TrainConfig(), False).token_losses(prediction, True)
    np.testing.assert_allclose(losses, [[np.log(2) / 4, 0]], rtol=1e-6)
