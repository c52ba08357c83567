"""The chooser, on articles in which what matters is known."""

import random

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from catjax.text.choosing.chooser import Chooser
from catjax.text.choosing.features import Outline
from catjax.text.choosing.network import Network
from catjax.text.choosing.stored import Choosers
from catjax.text.document import Document
from catjax.text.treebank import lowercase_and_tokenize

CHANCE = random.Random(0)
FILLERS = [a + b for a in ("ba", "ko", "mi", "tu", "ze", "ro") for b in ("lt", "nd", "rk", "sp")]


def pair():
    """The summary is the sentence that says "jailed", wherever it stands."""
    sentences = [f"The {' '.join(CHANCE.sample(FILLERS, 5))} stood." for _ in range(5)]
    name = "".join(CHANCE.choices("bcdfghjklm", k=6)).title()
    sentences.insert(CHANCE.randrange(6), fact := f"The court has jailed {name} today.")
    return " ".join(sentences), fact


@pytest.fixture(scope="module")
def chooser():
    fitted = Chooser.fit(pair() for _ in range(60))
    return Choosers(Choosers.of({"long": fitted}).content).for_style("bullets")


def test_it_finds_the_sentence_and_the_new_name_that_matter(chooser):
    for article, fact in (pair() for _ in range(20)):
        choice = chooser.choose(Document(article))
        assert choice.sentences(6) == [fact]
        ((word, chance),) = choice.keywords(article, 1)
        assert word == fact.split()[4] and chance > 0.8
        assert choice.sentences(6, lambda sentence: "court" not in sentence)[0].endswith("stood.")


def test_a_repeated_sentence_adds_nothing(chooser):
    article, fact = pair()
    assert chooser.choose(Document(f"{fact} {article}")).sentences(13).count(fact) == 1


def test_case_and_tokenizing_change_no_choice(chooser):
    article, _ = pair()
    cased = chooser.choose(Document(f"Oslo (Reuters) -- {article}"))
    lowered = chooser.choose(Document(lowercase_and_tokenize(f"Oslo (Reuters) -- {article}", " ")))
    np.testing.assert_allclose(cased.merit_N, lowered.merit_N)
    assert " ".join(cased.outline.sentences) == article


def test_short_training_articles_do_not_cut_one_that_a_model_reads_whole(chooser):
    assert not chooser.choose(Document("Rain fell on the hills. " * 70)).outline.is_cut


def test_text_without_words_or_past_the_limit():
    assert Chooser.fit([("...", "?")]) is None
    outline = Outline(Document("One two. Three four. Five."), 3)
    assert (outline.sentences, outline.is_cut) == (["One two.", "Three four."], True)
    outline = Outline(Document("rain " * 9_000), 100)
    assert (len(outline.stem_L), outline.is_cut) == (400, True)


def test_the_stored_network_predicts_as_scikit_learns(monkeypatch):
    fitted, fit = [], MLPRegressor.fit

    def record(self, x, y):
        fitted.append(fit(self, x, y).predict(x))

    monkeypatch.setattr(MLPRegressor, "fit", record)
    x = np.random.default_rng(0).normal(5, 3, (40, 3))
    found = Network.fit(x, (x[:, 0] > 5).astype(float))(x)
    np.testing.assert_allclose(found, np.clip(fitted[0], 0, 1), atol=1e-9)
