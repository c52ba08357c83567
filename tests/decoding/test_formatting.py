"""What is made of the search's tokens, with the tiny models that the release stored."""

import dataclasses
import functools
import json
import pathlib
import re

import jax
import numpy as np
import pytest

import catjax
from catjax.decoding.generation.loading import make_generator
from catjax.decoding.selection import parts
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.models import exported

RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
CASES = pathlib.Path(__file__).parents[1] / "cases"
LINES = (RELEASE / "articles.jsonl").read_text().splitlines()
ARTICLES = [json.loads(line)["article"] for line in LINES]


@functools.cache
def trained(name):
    return exported.load(RELEASE / "models" / name)


@functools.cache
def model(name):
    return catjax.load(RELEASE / "models" / name)


@pytest.fixture
def answer(answer):
    """The summary that a search would give if it had found the tokens of `texts`."""
    return lambda name, *args, **options: answer(trained(name), *args, given_beta=256, **options)


@pytest.mark.parametrize(
    ("file", "text"),
    [("accents.txt", "Lucía Ibáñez opened a new library"), ("less-than.txt", "Only <5% of the")],
)
def test_a_fine_tuned_t5_writes_the_articles_words(answer, file, text):
    found = answer("t5", (CASES / file).read_text(), [text + " ."])
    assert (found.summary, found.unsupported) == (text + ".", ())


def test_automatic_keywords_are_the_articles_words(answer):
    found = answer("t5", "Ibáñezmill opened.", ["Ibáñezmill"])
    assert found.keywords_used == ("Ibáñezmill",)


def test_a_keyword_is_used_only_if_the_text_holds_it(answer):
    article = "Bo opened 京都. Cy sold 東京."
    found = answer("t5", article, ["Bo opened 京都"], required=("東京",), rewarded=True)
    assert found.summary == "Bo opened 京都"
    assert (found.keywords_used, found.keywords_missing) == ((), ("東京",))


@pytest.mark.parametrize(
    ("name", "keyword", "text"),
    [("pointer-generator", "Don’t", "don't go"), ("cat", "first", "ﬁrst"), ("cat", "5%", "by 5%")],
)
def test_a_keyword_is_found_as_the_model_spells_it(answer, name, keyword, text):
    assert answer(name, text, [text], required=(keyword,)).keywords_used == (keyword,)


@pytest.mark.parametrize(("name", "writes"), [("cat", True), ("t5", False)])
def test_a_required_name_is_written_whole_or_reported(name, writes):
    for found in model(name).decode(ARTICLES, required=["Łódź"], given_beta=3, raw=True):
        holds = bool(re.search(r"\bŁódź\b", found.summary))
        assert "\ufffd" not in found.summary and holds >= writes
        assert (found.keywords_used, found.keywords_missing)[not holds] == ("Łódź",)
        assert (found.keywords_used, found.keywords_missing)[holds] == ()


def test_a_repeated_text_gives_its_place_to_the_next(answer):
    texts = ["Rain fell", "Rain fell\n", "Rain", "Rain  fell", "Bo", "Cy"]
    found = answer("cat", ARTICLES[0], texts, n_best=3)
    ranked = [(each.summary, each.score) for each in (found, *found.alternatives)]
    assert ranked == [("Rain fell", 0), ("Rain", -2), ("Bo", -4)]


@pytest.mark.parametrize("name", ["cat", "t5"])
def test_the_runners_up_differ_and_leave_the_best_alone(name):
    best = model(name).summarize(ARTICLES, beam=8, raw=True)
    for text, found in zip(
        best, model(name).decode(ARTICLES, beam=8, n_best=8, raw=True), strict=True
    ):
        assert found.summary == text
        assert len({text, *(other.summary for other in found.alternatives)}) == 8


def test_rewrites_that_join_to_one_text_count_once(start):
    def sentence(*texts):
        return Summary(texts[0], alternatives=tuple(map(Summary, texts[1:])))

    whole = start(trained("cat"), "a b c d", style="long", n_best=4)
    found = parts.join([sentence("a", "a b"), sentence("b c", "c")], whole)
    assert [each.summary for each in (found, *found.alternatives)] == ["a b c", "a c", "a b b c"]


def test_prepare_counts_the_summaries_that_no_article_can_spell(cli, jsonl, tmp_path):
    rows = [{"article": f"Ibáñez opened {n} halls.", "summary": "Ibáñez opened"} for n in range(8)]
    rows[0]["summary"] = "Łódź opened"
    sizes = "data.validation_size=1", "data.test_size=0", "--workers", 1
    argv = "--config", "fine-tune", "--tokenizer", RELEASE / "models/t5", *sizes
    done = cli("prepare", jsonl("in.jsonl", rows), *argv, "--out", tmp_path / "data")
    assert " 1  summaries with a character in neither vocabulary nor article" in done.out


def test_a_requested_length_sets_the_minimum_in_place_of_the_configs(start):
    own = trained("controllable")
    config = dataclasses.replace(own.config.decode, min_length=15, max_length=99)

    def minimum(**options):
        return start(own, " ".join(["the"] * 80), config, **options)._min_length()

    assert [minimum(), minimum(summary_words=10), minimum(summary_words=20)] == [15, 9, 18]
    assert minimum(summary_words=10, min_length=12) == 12


def test_a_model_of_whole_words_can_be_kept_from_the_unknown_word():
    trained = exported.load(RELEASE / "models/pointer-generator")
    unknown = trained.vocabulary.tokenizer.unknown_id
    # The gate is set to generate, and the output bias to favour the unknown word.
    favoured = jax.tree.map(
        lambda x: (
            x + np.float32(20) * (np.arange(len(x)) == unknown)
            if x.shape == (trained.vocabulary.spec.known,)
            else x
        ),
        trained.params,
    )
    favoured["gate"]["bias"] = np.full(1, 20, np.float32)
    summarizer = Summarizer(make_generator(dataclasses.replace(trained, params=favoured)))
    assert "[UNK]" in summarizer.summarize(ARTICLES[0], beam=1, beta=0, raw=True)
    assert "[UNK]" not in summarizer.summarize(
        ARTICLES[0], beam=1, beta=0, constraints={"known_words": 1}, raw=True
    )
