"""The model that ships with catjax."""

import json
import re
import shutil

import pytest

import catjax
from catjax.checking import checker
from catjax.io import paths
from catjax.models import exported
from catjax.models.families import load_config
from catjax.serving import bodies
from catjax.serving.service import Service

FOLDER = paths.path(exported.BUILTIN_FOLDER)


@pytest.fixture(scope="module")
def model():
    return catjax.load()


@pytest.fixture(scope="module")
def article(cases):
    return (cases / "pier.txt").read_text()


def test_it_is_a_small_cat_of_both_styles_with_its_configs_search():
    trained, config = exported.load(FOLDER), load_config("cat-builtin")
    trained.check_fits(config, "cat-builtin")
    assert (trained.config.model, trained.config.decode) == (config.model, config.decode)
    assert sorted(trained.styles) == ["bullets", "long"]
    assert sum(file.stat().length for file in FOLDER.iterdir()) < 10_000_000
    assert trained.config.train.init_from is None  # It would be a path on the builder's machine.


def test_both_styles_give_the_main_event_in_the_articles_words(model, article):
    bullets, long = model.decode([article] * 2, style=["bullets", "long"])
    for found in bullets, long:
        assert "close the north pier" in found.summary and not found.rejected
        assert set(re.findall(r"\w+", found.summary)) <= set(re.findall(r"\w+", article))
    assert 2 <= len(bullets.summary.splitlines()) <= 4 and "\n" not in long.summary


def test_it_follows_keywords_bans_and_lengths(model, article):
    options = {"required": ["Hilda Marsh"], "banned": ["reserves"], "sentences": 2, "max_words": 50}
    summary = model.summarize(article, **options)
    assert "Hilda Marsh" in summary and "reserves" not in summary
    assert len(summary.splitlines()) == 2 and len(summary.split()) <= 50


def test_a_folder_named_builtin_is_opened_by_that_name_but_is_not_the_default(
    model, tmp_path, monkeypatch, cases
):
    monkeypatch.chdir(tmp_path)
    assert catjax.load("builtin").generator.fingerprint == model.generator.fingerprint
    shutil.copytree(cases / "../release/4df2e10/models/cat", "builtin")
    assert catjax.load("builtin").generator.fingerprint != model.generator.fingerprint
    assert catjax.load().generator.fingerprint == model.generator.fingerprint


def test_the_server_opens_the_default_checker_once_and_on_first_use(monkeypatch, article):
    opened = []

    def open_overlap(name):
        opened.append(name)
        return checker.open_checker("overlap")

    monkeypatch.setattr("catjax.decoding.summarizer.open_checker", open_overlap)
    with Service(catjax.load("lead-1"), None, 1, 4, 1, 60) as service:
        assert (service.checker, opened) == (checker.DEFAULT, [])
        for _ in range(2):
            service.check(bodies.Check(article=article, summary="The pier will close."))
    assert opened == [checker.DEFAULT]


@pytest.mark.integration
def test_the_command_needs_no_model_no_network_and_no_tensorflow(optimized_python, cases, tmp_path):
    env = {"HF_HOME": tmp_path, "JAX_COMPILATION_CACHE_DIR": tmp_path}
    argv = "-X", "importtime", "-m", "catjax", "summarize", cases / "pier.txt", "--output", "-"
    cold, warm = (optimized_python(*argv, env=env) for _ in range(2))
    assert "north pier" in json.loads(cold.stdout)["summary"] and cold.stdout == warm.stdout
    assert not re.search(r"\| +tensorflow$", cold.stderr + warm.stderr, re.MULTILINE)


@pytest.mark.parametrize("dateline", ["(CNN) ", "(AP) ", "Dover (CNN) -- "])
def test_a_dateline_is_left_out(model, article, dateline):
    assert model.summarize(dateline + article).startswith("The harbour board voted")
