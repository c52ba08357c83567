import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catjax.evaluation.analyses.spans import ArticleIndex
from catjax.evaluation.analyses.traits import repeated_trigrams, with_keywords
from catjax.evaluation.inputs import System
from catjax.evaluation.words import words_of

words = st.lists(st.sampled_from(["a", "ab", "b"]), max_size=20)


@given(words, words)
def test_spans_are_the_longest_runs_that_a_plain_search_finds(article, summary):
    index, start = ArticleIndex(" , ".join(article).upper()), 0
    for span in index.spans(summary):
        runs = [
            (n, -i)
            for n in range(len(summary) - start + 1)
            for i in range(len(article) + 1)
            if article[i : i + n] == summary[start : start + n]
        ]
        assert (span.start, span.length, -span.origin) == (start, *max(runs))
        start += span.length or 1
    assert start == len(summary)


@given(words, words.filter(bool))
def test_a_keyword_may_go_on_only_if_the_article_has_it_as_a_start_alone(article, keyword):
    text, start = f" {' '.join(article)} ", " " + " ".join(keyword)
    is_prefix = start in text and start + " " not in text
    assert ArticleIndex(text).pattern(start) == start + " " * (not is_prefix)


def test_a_span_costs_one_step_a_word_however_the_text_repeats():
    # A search of the article for each longer run would take minutes here.
    article = ["go"] * 200_000 + ["on"]
    assert list(ArticleIndex(" ".join(article)).spans(article[5:])) == [(0, 199_996, 5)]


@pytest.mark.parametrize("text", ["किताबें मेज़ पर", "كَتَبَ الوَلَدُ", "می\u200cروم خانه"])
def test_words_with_combining_marks_stay_whole(text):
    assert words_of(text + ".") == text.split()
    (system,) = with_keywords([text], [System("s", [""], [None])])
    assert set(system.keywords[0]) == {word for word in text.split() if len(word) > 2}


def test_an_accent_saved_apart_from_its_letter_is_the_same_word():
    assert words_of("Zu\u0308rich") == ["z\u00fcrich"]


def test_a_repeated_trigram_counts_once():
    assert repeated_trigrams("The port shut today\nthe port shut today and the port shut") == 2


def test_analyses_worked_out_by_hand(cli, jsonl):
    article = "Palestinian art sold for 40 dollars at the fair in Oslo. An artist was there."
    references = jsonl("r.jsonl", [{"article": article, "summary": "Art sold at the fair."}])
    summary = "Palestinian artist sold for 50 dollars at the fair in Oslo"
    own = jsonl("own.jsonl", [{"summary": summary, "keywords": ["pal", "art", "the fair"]}])
    argv = "--references", references, "--predictions", own, "--analyze", "--json"
    found = json.loads(cli("evaluate", *argv).out)
    analysis = found["systems"][0]["analysis"]
    shares = [100 * n / 11 for n in (1, 2, 2, 0, 6, 0)]
    assert list(analysis.pop("spans").values()) == pytest.approx(shares)
    assert analysis == {
        "repeated_trigrams": 0,
        "keywords": 3,
        "keywords_used": 2,
        "unsupported": 100,
    }
    assert found["reference"]["analysis"]["keywords_used"] == 2
    assert found["oracle"]["recall"]["rouge1"] == 100
