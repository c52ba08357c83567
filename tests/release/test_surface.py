"""All that a release's manual and --help offer is still there. More may be added."""

import dataclasses
import json
import pathlib
import re
import shutil

import pytest
import yaml

import catjax
from catjax.decoding.summarizer import Summarizer, Summary

ARTICLES = ["On Monday, Bo sold the mill. Rain fell.", "On Monday, Cy opened the pier. Rain fell."]


@pytest.fixture(params=["4df2e10", "2af3c40"])
def surface(release, request):
    """Gives each release's surface, in a working copy that also has that release's files."""
    shutil.copytree(pathlib.Path(__file__).with_name(request.param), ".", dirs_exist_ok=True)
    return json.loads(pathlib.Path("surface.json").read_text())


def paths(value, path=()):
    """The way to every field of some JSON."""
    if isinstance(value, list):
        return set().union(*(paths(item, path) for item in value))
    if isinstance(value, dict):
        return {path}.union(*(paths(item, (*path, key)) for key, item in value.items()))
    return {path}


def test_commands_flags_and_their_choices(surface, cli, capsys):
    for command, flags in surface["flags"].items():
        with pytest.raises(SystemExit, match="0"):
            cli(command, "--help")
        usage = capsys.readouterr().out.partition("\n\n")[0]
        offered = dict(re.findall(r"(--[\w-]+)(?:\s+\{([\w,]+)\})?", usage))
        assert [flag for flag in flags if flag not in offered] == [], command
        for flag, choices in flags.items():
            assert set(choices) <= set(offered[flag].split(",")), (command, flag)


def test_config_keys_and_their_defaults(surface, cli):
    pathlib.Path("all.yaml").write_text(yaml.safe_dump(surface["defaults"]))
    pathlib.Path("none.yaml").touch()
    for file in ("all.yaml", "none.yaml"):
        resolved = yaml.safe_load(cli("train", "--config", file, "--dry-run").out)
        for section, keys in surface["defaults"].items():
            assert {key: resolved[section][key] for key in keys} == keys


def test_shipped_configs(surface, cli):
    shipped = cli("train", "--config", "none", "--dry-run", fails=True).partition("configs: ")[2]
    assert set(surface["configs"]) <= set(re.findall(r"[\w-]+", shipped))


def test_fields_of_output(surface, cli):
    for argv, then in surface["outputs"]:
        if "--analyze" in argv:  # The changelog gives these new names.
            then = json.loads(json.dumps(then).replace('"supported_', '"copied_'))
        assert paths(then) <= paths(json.loads(cli(*argv).out.splitlines()[0])), argv[0]


def test_fields_of_the_training_log(release, cli):
    short = ["train.steps=2", "train.rouge_articles=2", "--data", "data", "--workdir", "new"]
    cli("train", *release["run"]["argv"], *short)
    lines = pathlib.Path("new/metrics.jsonl").read_text().splitlines()
    logged = {key for line in lines for key in json.loads(line)}
    for file in pathlib.Path(__file__).parent.glob("*/surface.json"):
        assert set(json.loads(file.read_text())["metrics"]) <= logged


def test_python_calls(release):
    model = catjax.load("models/cat", precision="float32", keyword_corpus=ARTICLES)
    assert isinstance(model, Summarizer) and issubclass(catjax.CatjaxError, ValueError)
    assert isinstance(model.summarize(ARTICLES[0]), str)
    texts = model.summarize(articles=ARTICLES, style="bullets", keywords=["Rain"], beta=2, raw=True)
    assert [text.split("\n")[-1] for text in texts] == ["Rain fell"] * 2

    steered, automatic = model.decode(
        ARTICLES, "bullets", [["Rain"], None], n_best=2, beta=2, raw=True
    )
    assert isinstance(steered, Summary) and isinstance(steered.alternatives[0], Summary)
    assert steered.keywords == ("Rain",) != automatic.keywords
    fields = release["models"]["cat"]["lines"][0].keys() - {"id"}
    assert fields <= dataclasses.asdict(steered).keys()
    assert model.decode(ARTICLES, required=["Rain"], beta=2, raw=True)[0].keywords_missing == ()

    options = {key: value for key, value in release["defaults"]["decode"].items() if value != {}}
    assert len(model.decode(ARTICLES, raw=True, **options | {"max_length": 24, "beam": 2})) == 2
    assert max(model.score(articles=ARTICLES, summaries=texts, style="bullets")) < 0
    assert catjax.load("lead-1").summarize(ARTICLES)[0] == "On Monday, Bo sold the mill."
    with pytest.raises(catjax.CatjaxError):
        model.summarize(ARTICLES, style="haiku")
