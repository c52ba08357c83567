"""The ranker, on articles in which what matters is known."""

import random
import tracemalloc

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from catjax.text.document import Document
from catjax.text.ranking import builtin
from catjax.text.ranking.features import ArticleFeatures, stems
from catjax.text.ranking.network import Network
from catjax.text.ranking.ranker import SentenceRanker
from catjax.text.ranking.stored import SentenceRankers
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
def ranker():
    fitted = SentenceRanker.fit(pair() for _ in range(60))
    return SentenceRankers(SentenceRankers.of({"long": fitted}).content).for_style("bullets")


def test_it_finds_the_sentence_and_the_new_name_that_matter(ranker):
    for article, fact in (pair() for _ in range(20)):
        ranking = ranker.rank(Document(article))
        assert ranking.sentences(6) == [fact]
        ((word, chance),) = ranking.keywords(article, 1)
        assert word == fact.split()[4] and chance > 0.8
        assert ranking.sentences(6, lambda sentence: "court" not in sentence)[0].endswith("stood.")


def test_a_repeated_sentence_adds_nothing(ranker):
    article, fact = pair()
    assert ranker.rank(Document(f"{fact} {article}")).sentences(13).count(fact) == 1


def test_case_and_tokenizing_change_no_choice(ranker):
    article, _ = pair()
    cased = ranker.rank(Document(f"Oslo (Reuters) -- {article}"))
    lowered = ranker.rank(Document(lowercase_and_tokenize(f"Oslo (Reuters) -- {article}", " ")))
    np.testing.assert_allclose(cased.score_N, lowered.score_N)
    assert " ".join(cased.article.sentences) == article


def test_short_training_articles_do_not_cut_one_that_a_model_reads_whole(ranker):
    assert not ranker.rank(Document("Rain fell on the hills. " * 70)).article.is_truncated


def test_text_without_words_or_past_the_limit():
    assert SentenceRanker.fit([("...", "?")]) is None
    outline = ArticleFeatures(Document("One two. Three four. Five."), 3)
    assert (outline.sentences, outline.is_truncated) == (["One two.", "Three four."], True)
    outline = ArticleFeatures(Document("rain " * 9_000), 100)
    assert (len(outline.stem_L), outline.is_truncated) == (400, True)


def test_the_stored_network_predicts_as_scikit_learns(monkeypatch):
    fitted, fit = [], MLPRegressor.fit

    def record(self, x, y):
        fitted.append(fit(self, x, y).predict(x))

    monkeypatch.setattr(MLPRegressor, "fit", record)
    x = np.random.default_rng(0).normal(5, 3, (40, 3))
    found = Network.fit(x, (x[:, 0] > 5).astype(float))(x)
    np.testing.assert_allclose(found, np.clip(fitted[0], 0, 1), atol=1e-9)


def test_the_order_is_the_plain_greedy_one(ranker):
    ranking = ranker.rank(Document(" ".join(pair()[0] for _ in range(5))))
    weights = dict(zip(ranking.article.stems, ranking.probability_W * ranking.idf_W, strict=True))
    left = {n: set(stems(text)) for n, text in enumerate(ranking.article.sentences)}
    covered = set()

    def gain(n):
        new, own = (sum(weights[s] + 1e-6 for s in x) for x in (left[n] - covered, left[n]))
        return ranking.score_N[n] * (new / own) ** 0.5

    for number in ranking.order():
        assert gain(number) == pytest.approx(max(map(gain, left)))
        covered |= left.pop(number)
    assert not left


def test_memory_grows_no_faster_than_the_text(ranker):
    def peak(sentences):
        document = Document(" ".join(f"Hill h{n} has a{n} and b{n}." for n in range(sentences)))
        tracemalloc.start()
        ranker.rank(document, whole=True)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(1_600) < 4 * peak(400)


@pytest.mark.parametrize("style", ["bullets", "long"])
def test_the_built_in_ranker_prefers_the_news_and_reads_only_body_text(style):
    news = "A court in Oslo jailed the banker Jo Reed for six years for fraud on Monday."
    document = Document(f"By Bo Li\n\n{news} It was a cold day, as it often is.\n\n* * *")
    ranking = builtin.rankers().for_style(style).rank(document, whole=True)
    assert ranking.article.numbers == [1, 2] and ranking.score_N[0] > ranking.score_N[1] > 0
