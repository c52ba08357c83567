import collections
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats

from catjax.evaluation import cores, uncertainty
from catjax.evaluation.analyses.oracle import oracle
from catjax.evaluation.metrics.rouge import KINDS, Scorer, overlap

# Few words, so that subsequences tie.
WORDS = ["a", "b", "c", "Runs", "running", "run", "skies", "sky", "é", "İ", "3.5", "\n", "\n", "-"]
texts = st.lists(st.sampled_from(WORDS), max_size=90).map(" ".join)


@given(st.lists(texts, min_size=1, max_size=3), texts, st.booleans())
def test_scores_equal_rouge_scores_to_the_last_bit(references, text, stem):
    expected = RougeScorer(KINDS, use_stemmer=stem).score_multi(references, text)
    assert Scorer(stem, split=False).score(references, text) == list(expected.values())


@pytest.mark.parametrize(("with_breaks", "expected"), [(1, 100), (9, 50)])
def test_one_line_is_split_unless_nearly_all_the_others_have_breaks(with_breaks, expected):
    texts = ["B? A.", *["a\nb"] * with_breaks]
    assert Scorer().score_all([["a b"]] * len(texts), texts)[0, -1, -1] == expected


def test_several_processes_give_the_same_scores(corpus, monkeypatch):
    pairs = [[r.summary] for r in corpus["test"]], [r.article for r in corpus["test"]]
    alone = Scorer(stem=False).score_all(*pairs)
    monkeypatch.setattr(cores, "_MIN_PARALLEL_ROWS", 0)
    np.testing.assert_array_equal(Scorer(stem=False).score_all(*pairs), alone)


def test_the_oracle_is_greedy_and_stops_when_nothing_helps():
    article = "Rain fell all day. The port shut. Ships waited at sea. The mayor spoke of the port."
    found = oracle(Scorer(), article, ["Nothing alike.", "Ships wait at sea as the port shuts"])
    assert found == "The port shut.\nShips waited at sea."
    assert oracle(Scorer(), article, ["zebra"]) == ""


def _plain_oracle(sentences, reference):
    def f1(chosen, n):
        def count(texts):
            return collections.Counter(
                tuple(words[i : i + n]) for words in texts for i in range(len(words) - n + 1)
            )

        ours, theirs = count(sentences[i] for i in chosen), count([reference])
        return overlap((ours & theirs).total(), theirs.total(), ours.total())[2]

    best, chosen = 0, []
    while left := [i for i in range(len(sentences)) if i not in chosen]:
        score, i = max((f1([*chosen, i], 1) + f1([*chosen, i], 2), -i) for i in left)
        if score <= best:
            break
        best, chosen = score, [*chosen, -i]
    return [sentences[i] for i in sorted(chosen)]


letters = st.sampled_from("abc")


@given(st.lists(st.lists(letters, min_size=1, max_size=4), max_size=12), st.lists(letters))
def test_the_oracle_chooses_as_a_plain_greedy_search_does(sentences, reference):
    found = oracle(Scorer(), "\n".join(map(" ".join, sentences)), [" ".join(reference)])
    assert list(map(str.split, found.splitlines())) == _plain_oracle(sentences, reference)


def test_the_oracle_takes_whole_sentences_from_a_wrapped_article():
    article = (
        "Rain fell all day and all night, and the\nport shut. Ships waited at sea for the\nsun."
    )
    assert oracle(Scorer(), article, ["Ships wait"]) == "Ships waited at sea for the sun."


@pytest.mark.parametrize(
    "text", ["ships wait in Oslo. the port shut.", "Ships wait in Oslo.The port shut."]
)
def test_sentence_breaks_are_found_in_one_line_as_models_write_it(text):
    assert Scorer().score_all([["The port shut ships wait in Oslo"]], [text])[0, -1, -1] == 100


def test_intervals_are_those_of_the_normal_law():
    values = np.random.default_rng(0).normal(30, 10, (2000, 1))
    ((mean, interval),) = uncertainty.means(values)
    assert interval == pytest.approx(
        stats.norm.interval(0.95, mean, stats.sem(values)[0]), abs=0.04
    )
    assert uncertainty.means(values[:1]) == [(values[0, 0], None)]


def test_p_values_are_near_those_of_all_swaps():
    gains = np.random.default_rng(0).normal([0, 0.5, 1], 1, (10, 3))
    sums = np.array(list(itertools.product([-1, 1], repeat=10))) @ gains
    exact = np.mean(np.abs(sums) >= np.abs(gains.sum(0)) - 1e-9, axis=0)
    assert uncertainty.p_values(gains) == pytest.approx(exact, abs=0.03)
    assert uncertainty.p_values(np.zeros((5, 1))) == [1]
