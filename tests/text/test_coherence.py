"""The built-in ranker's selection, with scores that are set by hand."""

import dataclasses

import numpy as np
import pytest

import catjax
from catjax.text.document import Document
from catjax.text.ranking import builtin

OPENING = "Storms closed two roads in Kent on Monday."
FILLER = "Rain is expected again by Friday evening."


def select(sentences, best, words=1, **options):
    """Returns the selection if sentence `best` scores highest and the others in their order."""
    ranking = builtin.rank(Document(" ".join(sentences)), "bullets")
    assert ranking.article.sentences == sentences
    scores = 0.1 / (1 + np.arange(len(sentences)))
    scores[best] = 1
    return dataclasses.replace(ranking, score_N=scores).sentences(words, **options)


@pytest.mark.parametrize(
    "dependent",
    [
        "He reopened both lanes before noon that day.",
        "Within two hours, a crane lifted his van from the ditch.",
        "And so was born a new flood map.",
        "Drivers welcomed this plan at a public meeting.",
        "The barrier will cost about a million pounds.",
    ],
)
def test_a_sentence_comes_with_the_one_before_it_that_it_needs(dependent):
    before = "Engineer Tom Vale inspected every drain at dawn."
    sentences = [OPENING, FILLER, before, dependent]
    assert select(sentences, 3) == [before]
    assert select(sentences, 3, at_least=2) == [before, dependent]


@pytest.mark.parametrize(
    "dependent",
    ["Vale expects more floods within ten years.", "The barrier will cost about a million pounds."],
)
def test_a_surname_or_subject_comes_with_its_first_mention(dependent):
    first = "Councillors heard Tom Vale propose a barrier."
    assert select([OPENING, first, FILLER, dependent], 3, at_least=2) == [first, dependent]


@pytest.mark.parametrize(
    "sentence",
    ["Tom Vale expects more floods within ten years.", "The roads will reopen early next week."],
)
def test_a_sentence_needs_nothing_that_is_in_it_or_already_selected(sentence):
    sentences = [OPENING, FILLER, FILLER.replace("Friday", "Sunday"), sentence]
    found = select(sentences, 3, at_least=2)
    assert found == [OPENING, sentence]


@pytest.mark.parametrize(
    "other",
    [
        "Could a higher wall have saved the town?",
        "Flooded: Cars stood in water on the high street.",
        "A long night of rain in the valley.",
        "Nobody was hurt.",
        "Including a bridge that was built in June.",
        "• Drivers should check their routes before they leave.",
    ],
)
def test_only_statements_are_selected(other):
    assert select([OPENING, other, FILLER], 1, words=100) == [OPENING, FILLER]


def test_a_sentence_is_left_out_with_its_banned_antecedent():
    sentences = [
        OPENING,
        "Tom Vale inspected every drain at dawn.",
        "He found six of them blocked.",
    ]
    assert select(sentences, 2, words=100, allowed=lambda text: "Vale" not in text) == [OPENING]


def test_other_sentences_make_up_a_required_number():
    sentences = [OPENING, "Nobody was hurt.", "Why did the pumps fail?"]
    assert select(sentences, 2, at_least=2) == [OPENING, sentences[2]]


def test_a_text_without_a_statement_is_still_summarized():
    sentences = ["Rain fell.", "Roads closed.", "Nobody was hurt."]
    assert select(sentences, 2, words=100) == sentences


@pytest.mark.parametrize(
    "opening",
    ["NEW DELHI: The mayor, Jo Reed, resigned on Monday.", "Jo Reed has died."],
)
def test_an_opening_may_be_short_or_have_a_dateline(opening):
    sentences = [opening, FILLER, "She had led the city for ten years."]
    assert select(sentences, 0) == [opening]


def test_the_items_of_a_text_that_is_mostly_a_list_are_selected():
    items = [f"• The council will close {what} by June." for what in ("a school", "two pools")]
    summary = catjax.load("extractive").summarize("\n".join([OPENING, *items]), raw=True)
    assert "a school" in summary and "two pools" in summary


def test_a_script_without_case_has_statements():
    first = "أعلنت الحكومة يوم الاثنين عن خطة جديدة لدعم الاقتصاد."
    assert select([first, "ونشر الخبر على موقع twitter صباح اليوم."], 0) == [first]


def test_a_limit_that_is_not_reached_changes_nothing():
    article = f"{OPENING} Could a higher wall have saved the roads in Kent? {FILLER}"
    model = catjax.load("extractive")
    assert model.summarize(article, max_words=1000) == f"{OPENING}\n{FILLER}"
