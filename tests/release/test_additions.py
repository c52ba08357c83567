"""What release 2af3c40 added still works: its stored formats, and its public surface."""

import dataclasses
import inspect
import json
import pathlib
import re
import shutil
import typing

import pytest

import catjax
from catjax.decoding.summarizer import Summarizer

HERE = pathlib.Path(__file__).parent
EXPECTED = json.loads((HERE / "2af3c40/results.json").read_text())
SURFACE = json.loads((HERE / "2af3c40/surface.json").read_text())


@pytest.fixture
def stored(release):
    """Adds these fixtures to the working copy of the first release's, which they build on."""
    shutil.copytree(HERE / "2af3c40", ".", dirs_exist_ok=True)


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def read(file):
    return rows(pathlib.Path(file).read_text())


def scores_of(model):
    pairs = read("articles.jsonl")
    return catjax.load(model).score(*([p[key] for p in pairs] for key in ("article", "summary")))


def assert_resumes(cli, expected, run):
    assert f"resuming from step {expected['step']}" in cli(*expected["argv"]).err
    losses = [row["train/loss"] for row in read(f"{run}/metrics.jsonl") if "train/loss" in row]
    assert len(losses) == 60
    assert losses[expected["step"] :][:8] == pytest.approx(expected["losses"], rel=1e-3)


@pytest.mark.parametrize("model", EXPECTED["choosers"])
def test_a_chooser_gives_the_same_summaries(stored, cli, model):
    done = cli("summarize", "--raw", "--model", model, "articles.jsonl", "--output", "-")
    for now, then in zip(rows(done.out), EXPECTED["choosers"][model], strict=True):
        assert now.keys() >= then.keys()
        assert now["score"] == pytest.approx(then["score"], abs=1e-3)
        for key in ("id", "summary", "keywords", "keywords_used", "truncated", "error"):
            assert now[key] == then[key]


def test_a_run_with_adapters_exports_and_resumes(stored, cli):
    expected = EXPECTED["adapters"]
    cli("export", "adapters", "--step", expected["step"], "--out", "merged")
    assert scores_of("merged") == pytest.approx(expected["scores"], abs=1e-3)
    assert_resumes(cli, expected, "adapters")


def test_an_interrupted_finetune_resumes_and_exports_the_same_model(stored, cli, monkeypatch):
    assert_resumes(cli, EXPECTED["finetune"], "tuned-work/run")
    assert scores_of("tuned") == pytest.approx(EXPECTED["finetune"]["scores"], rel=1e-2)


def test_a_calibration_gives_the_same_verdicts(stored, cli):
    done = cli("check", "--articles=labels.jsonl", "--checker=calibration.json", "--output=-")
    for now, then in zip(rows(done.out), EXPECTED["calibration"], strict=True):
        for new, old in zip(now["sentences"], then["sentences"], strict=True):
            for key in ("text", "support", "supported", "evidence"):
                assert new[key] == old[key]


@pytest.mark.parametrize("name", EXPECTED["partial"])
def test_a_partial_output_resumes(stored, cli, name):
    partial = pathlib.Path(f"{name}.jsonl.partial")
    finished = [json.loads(x.partition("\t")[2]) for x in partial.read_text().splitlines()[1:]]
    argv = EXPECTED["partial"][name]
    assert "resuming after 2 summaries" in cli(*argv, *["--raw"] * (argv[0] == "summarize")).err
    lines = read(f"{name}.jsonl")
    assert [line["id"] for line in lines] == [row["id"] for row in read("articles.jsonl")]
    for now, then in zip(lines, finished, strict=False):
        assert now.items() >= then.items()
        assert now.keys() == lines[-1].keys()
    assert not partial.exists()


def public(name):
    owner, _, member = name.partition(".")
    return getattr({"catjax": catjax, "Summarizer": Summarizer}[owner], member)


@pytest.mark.parametrize("name", SURFACE["functions"])
def test_a_function_takes_its_documented_arguments(name):
    then, signature = SURFACE["functions"][name], inspect.signature(public(name))
    own = {"self": None} if "self" in signature.parameters else {}
    signature.bind(**own, **dict.fromkeys(then))
    signature.bind(**own, **{key: None for key in then if then[key]["required"]})
    positional = [*own, *(key for key in then if then[key]["positional"])]
    assert list(signature.bind_partial(*positional).arguments) == positional


def classes_in(annotation, found):
    """Adds the classes that a type annotation names, and those of their fields, to `found`."""
    for argument in typing.get_args(annotation):
        classes_in(argument, found)
    if inspect.isclass(annotation) and annotation not in found:
        found.add(annotation)
        if dataclasses.is_dataclass(annotation):
            for field in dataclasses.fields(annotation):
                classes_in(field.type, found)


def test_results_have_their_documented_members():
    """The classes may be renamed, so each is looked for among all that the functions return."""
    returned = set()
    for name in SURFACE["functions"]:
        classes_in(inspect.signature(public(name), eval_str=True).return_annotation, returned)
    offered = [
        {*dir(kind), *(key for base in kind.__mro__ for key in inspect.get_annotations(base))}
        for kind in returned
    ]
    for name, members in SURFACE["results"].items():
        assert any(set(members) <= each for each in offered), name


def test_options_are_taken_by_their_documented_names(stored):
    reading, scoring = SURFACE["options"]["Reading"], SURFACE["options"]["Scoring"]
    scores = catjax.evaluate(["Rain fell."], ["Rain fell."], **reading, **scoring)
    assert scores.means["predictions"]["rouge1"] == 100
    names = SURFACE["functions"]["Summarizer.decode"].keys() - {"articles", "keep_going"}
    options = dict.fromkeys([*names, "checker", "threshold"]) | {"check": False}
    (found,) = catjax.load("lead-1").decode(["Rain fell. It cost 6 million."], **options)
    assert found.summary == "Rain fell."


def test_the_changelog_has_a_section_for_this_version():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert re.search(r"^## (\S+)", changelog, re.MULTILINE)[1] == catjax.__version__
