import functools
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import catjax
from catjax.evaluation.metrics.rouge import KINDS, rouge
from catjax.evaluation.words import WORD, words_of

nfd = functools.partial(unicodedata.normalize, "NFD")


def evaluate(references, predictions, **options):
    return catjax.evaluate(references, predictions, **options).to_json()["systems"]


def test_spanish_sentences_with_no_common_word_score_0(cases):
    (found,) = evaluate(cases / "accented-rouge.jsonl", cases / "accented-rouge.jsonl")
    assert [found[kind] for kind in KINDS] == [0] * 4
    assert "|words:unicode|" in found["signature"]


@pytest.mark.parametrize(
    ("reference", "summary", "expected"),
    [
        ("أغلق الميناء اليوم.", "أغلق الميناء اليوم", 100),
        ("Порт закрыт до весны.", "ПОРТ открыт до зимы.", 50),
        ("बंदरगाह आज बंद है।", "बंदरगाह कल बंदी है।", 50),
        ("港が閉鎖。", "港は閉店。", 50),
        ("NHKが3人", "ＮＨＫは３件", 50),
        ("น้ำมา", "น้ำดี", 40),
        ("항구가 오늘 닫혔다", nfd("항구가 오늘 닫혔다"), 100),
        ("La fábrica cerró ayer.", nfd("La fábrica cerro hoy."), 50),
        ("Die Straße ist für Räder zu.", "DIE STRASSE IST FÜR RÄ\xadDER ZU.", 100),
        ("BBC news", "BBC أغلق", 50),
    ],
)
def test_rouge_counts_words_in_any_script(reference, summary, expected):
    assert evaluate([reference], [summary])[0]["rouge1"] == pytest.approx(expected)
    assert rouge([reference], [summary])["rouge1"] == pytest.approx(expected)


def test_english_with_accented_words_equals_rouge_score():
    reference, summary = "The café sold for £5m to José of Oslo.", "A cafe in Málaga went to Jos."
    (found,) = evaluate([reference], [summary])
    expected = RougeScorer(KINDS, use_stemmer=True).score(reference, summary)
    assert [found[kind] for kind in KINDS] == [100 * expected[kind].fmeasure for kind in KINDS]
    assert "words:" not in found["signature"]


def test_all_systems_of_an_evaluation_are_scored_with_the_same_words():
    found = evaluate(["The caf shut"], {"a": ["The café shut"], "b": ["Кафе закрыто"]})
    assert found[0]["signature"] == found[1]["signature"]
    assert found[0]["rouge1"] == pytest.approx(200 / 3)


def test_one_reference_in_another_script_is_scored_among_english_ones():
    texts = [*["The port shut."] * 99, "أغلق الميناء"]
    assert evaluate(texts, texts)[0]["rouge2"] == 100


def test_analyses_count_characters_in_scripts_without_spaces():
    texts = {"articles": ["雨が降った。港が閉鎖された。"], "analyze": True}
    found = catjax.evaluate(["港が閉鎖。"], ["港が閉、港が閉。"], **texts).to_json()
    (system,) = found["systems"]
    assert system["words"] == 6
    assert system["analysis"]["spans"]["3-5"] == 100
    assert found["oracle"]["rouge1"] == pytest.approx(100 * 2 * 4 / (4 + 7))


@given(st.text("aZ9_ -.é\u0301\u200dß日ｶﾞก้ﷺ½"))
def test_each_match_is_one_word_without_spaces(text):
    """The report finds a word's place in a text by its index."""
    words = words_of(text)
    assert len(words) == len(WORD.findall(text)) == len(" ".join(words).split())
