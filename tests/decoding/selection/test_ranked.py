"""A ranker from `prepare` to the summary: by itself, and before a tiny model of the release."""

import dataclasses
import pathlib
import re
import shutil

import numpy as np
import pytest

import catjax
from catjax.config import DecodeConfig
from catjax.data.folder import DataFolder
from catjax.data.records import Record
from catjax.decoding.request import Request
from catjax.decoding.selection.ranked import SentenceSelector
from catjax.io import paths
from catjax.jobs.finetune import recipe
from catjax.models import exported
from catjax.models.families import load_config
from catjax.text.ranking import builtin
from catjax.text.ranking.stored import SentenceRankers
from catjax.text.sentences import split_sentences
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.training.run import Run

CAT = pathlib.Path(__file__).parents[2] / "release/4df2e10/models/cat"


@pytest.fixture(scope="module")
def data(tmp_path_factory, corpus):
    rows = [{"article": r.article, "summary": r.summary, "style": r.style} for r in corpus["train"]]
    out, overrides = tmp_path_factory.mktemp("chosen") / "data", {"data.chooser_articles": 60}
    return catjax.prepare(rows[:200], config="quickstart", out=out, overrides=overrides, workers=1)


@pytest.fixture(scope="module")
def articles(corpus):
    return [record.article for record in corpus["test"][:4]]


def test_the_extractive_system_takes_what_the_references_took(data, articles, cli, jsonl):
    system = catjax.load(f"extractive:{data.path}")
    for article in articles:
        opening, *rest = split_sentences(article)
        assert system.summarize(article, "long", sentences=1) == opening
        assert system.summarize(article, chosen_words=500).split("\n") == [opening, *rest]
        (found,) = system.decode(article, banned=[opening.split()[-2]], sentences=2, max_words=20)
        assert not found.unmet and set(found.summary.split("\n")) < set(rest)
    file = jsonl("in.jsonl", [{"article": "?!"}])
    assert "has a word" in cli("summarize", file, "--model", f"Extractive:{data.path}", fails=True)


def test_a_model_that_may_not_splice_writes_each_chosen_sentence(data, articles, tmp_path):
    trained = exported.load(CAT)
    rankers = SentenceRankers((data.path / "chooser.json").read_bytes())
    vocabulary = dataclasses.replace(trained.vocabulary, rankers=rankers)
    # Tokens that print nothing are free, and this model is too weak to avoid them by itself.
    is_blank = np.array([not piece.strip() for piece in vocabulary.tokenizer.pieces])
    params = trained.params | {"output_bias": -20.0 * is_blank.astype(np.float32)}
    config = load_config(trained.config, {"data.max_article_tokens": 128})
    changed = dataclasses.replace(trained, vocabulary=vocabulary, params=params, config=config)
    exported.save(changed, paths.path(tmp_path / "m"))
    model, system = (catjax.load(f"{kind}{tmp_path / 'm'}") for kind in ("", "extractive:"))
    options = {"splice_cost": 1000, "keyword_source": "chooser", "max_length": 128, "beam": 2}
    found = model.decode(
        articles, "bullets", chosen_words=18, no_repeat_ngram=0, raw=True, **options
    )
    for summary, taken in zip(
        found, system.summarize(articles, chosen_words=18, raw=True), strict=True
    ):
        ours, theirs = (re.sub(r"[\s.!?]", "", text.lower()) for text in (summary.summary, taken))
        assert ours == theirs and summary.keywords


@pytest.mark.parametrize("pairs", [199, 200])
def test_training_reads_what_the_search_will_if_there_are_pairs_enough(corpus, tmp_path, pairs):
    rows = [{"article": r.article, "summary": r.summary} for r in corpus["train"][: pairs + 1]]
    overrides = {"data.chooser_articles": 500, "data.chosen_ratio": 1, "data.test_size": 0}
    config = load_config("quickstart", overrides)
    catjax.prepare(rows[1:], validation=rows[:1], config=config, out=tmp_path / "d", workers=1)
    folder = DataFolder(paths.path(tmp_path / "d"))
    settings = recipe.for_data(config, folder, {}).decode.resolve("bullets")
    words = np.mean([len(re.findall(r"\w+", row["summary"])) for row in rows[1:]])
    assert settings.chosen_words == pytest.approx(words * (pairs == 200), abs=1)

    def searched(own):
        article, vocabulary = rows[0]["article"], folder.vocabulary
        request = Request.of(Record(article), "bullets")
        text = SentenceSelector(vocabulary.rankers).select(request, own).text or article
        return EncodedArticle(
            text, "bullets", ControlValues(), vocabulary.tokenizer, config.data
        ).ids

    assert folder.validation.open()[0].article.tolist() == searched(settings)
    assert (searched(settings) == searched(DecodeConfig())) == (pairs == 199)


@pytest.mark.parametrize("reused", [False, True])
def test_without_fitting_a_ranker_the_input_is_what_an_existing_one_extracts(
    corpus, data, tmp_path, monkeypatch, reused
):
    monkeypatch.setattr("catjax.text.ranking.ranker.ENOUGH_PAIRS", 1)
    rows = [{"article": r.article, "summary": r.summary} for r in corpus["train"][:3]]
    config = load_config("quickstart", {"data.chosen_ratio": 0.5, "data.test_size": 0})
    options = {"tokenizer": data, "ranker": data if reused else None, "workers": 1}
    catjax.prepare(rows[1:], validation=rows[:1], config=config, out=tmp_path / "d", **options)
    folder = DataFolder(paths.path(tmp_path / "d"))
    rankers = folder.vocabulary.rankers
    assert rankers == (DataFolder(data.path).vocabulary.rankers if reused else None)

    words = (rankers or builtin.rankers()).for_style("bullets").excerpt_words(config.data)
    system = catjax.load(f"extractive:{data.path}" if reused else "extractive")
    expected = system.summarize(rows[0]["article"], chosen_words=words, raw=True).split()
    request = Request.of(Record(rows[0]["article"]), "bullets")
    searched = SentenceSelector(rankers).select(request, DecodeConfig(chosen_words=words)).text
    trained = folder.vocabulary.tokenizer.decode(folder.validation.open()[0].article.tolist())
    assert searched.split() == trained.split() == expected != rows[0]["article"].split()


def test_a_missing_or_damaged_ranker_is_named(data, tmp_path):
    with pytest.raises(catjax.CatjaxError, match="has no sentence ranker"):
        catjax.load(f"extractive:{CAT}")
    with pytest.raises(catjax.CatjaxError, match="chosen_words"):
        catjax.load(f"extractive:{data.path}").summarize("Rain fell.", chosen_words=-1)
    (shutil.copytree(data.path, tmp_path / "d") / "chooser.json").write_text("{}")
    with pytest.raises(catjax.CatjaxError, match=r"chooser\.json is the wrong ranker"):
        catjax.load(f"extractive:{tmp_path / 'd'}")


def test_each_bullet_gets_a_line_and_a_stray_full_stop_none(data, answer):
    trained = exported.load(CAT)
    rankers = SentenceRankers((data.path / "chooser.json").read_bytes())
    vocabulary = dataclasses.replace(trained.vocabulary, rankers=rankers)
    config = load_config(trained.config, {"data.chooser_articles": 60})
    trained = dataclasses.replace(trained, vocabulary=vocabulary, config=config)
    article, written = "rain fell . jo said ` no . ' we left .", "rain fell . jo said ` no . ' ."
    found = answer(trained, article, [written], chosen_words=50)
    assert found.summary == "rain fell .\njo said ` no . '"


def test_ordered_bullets_are_as_many_chosen_sentences_however_long(data):
    rankers = SentenceRankers((data.path / "chooser.json").read_bytes())
    record = Record(" ".join(f"Rain fell on {n} hills." for n in range(6))).with_options(
        {"sentences": 4}
    )
    for words, cost, count in (1, 9, 4), (99, 9, 4), (99, 0, 6):
        settings = DecodeConfig(chosen_words=words, splice_cost=cost)
        assert (
            len(
                split_sentences(
                    SentenceSelector(rankers).select(Request.of(record, "bullets"), settings).text
                )
            )
            == count
        )


def test_a_run_is_not_resumed_without_its_salience_or_with_a_new_ranker(data, tmp_path):
    vocabulary = DataFolder(data.path).vocabulary

    def run(vocabulary, **overrides):
        return Run(paths.path(tmp_path), load_config("quickstart", overrides), vocabulary, [], "")

    with pytest.raises(catjax.CatjaxError, match=r"model\.salience=True"):
        run(vocabulary)._check_continues(run(vocabulary, **{"model.salience": True}))
    with pytest.raises(catjax.CatjaxError, match="had no ranker"):
        run(vocabulary)._check_continues(run(dataclasses.replace(vocabulary, rankers=None)))
