"""A story's sentences, and their ranking across its articles."""

import pytest

from catjax.text.document import Location
from catjax.text.ranking import builtin
from catjax.text.story import Story

PIER = [
    "The harbour board voted on Tuesday to close the north pier for the winter.",
    "The north pier will close for the winter after a vote by the harbour board on Tuesday.",
    "On Tuesday the harbour board decided to close the north pier all winter.",
]
OWN = [
    "A baker won the county prize for rye bread at the autumn fair.",
    "The school choir raised money for new uniforms with a concert.",
    "A rare owl was seen over the salt marsh by two walkers.",
]


def rank(*articles):
    return builtin.rankers().for_style("bullets").rank(Story(articles))


def order(*articles, allowed=bool):
    ranking = rank(*articles)
    return [ranking.article.sentences[number] for number in ranking.order(allowed)]


def test_no_sentence_runs_into_the_next_article():
    story = Story(["The board met and", "voted to close it. Rain fell."])
    assert story.sentences == ["The board met and", "voted to close it.", "Rain fell."]
    assert list(map(story.article_of, range(3))) == [0, 1, 1]
    assert story.text[slice(*story.span_of(Location(1, 19, 29)))] == "Rain fell."


def test_an_open_quotation_ends_with_its_article():
    words = Story(['Reed said: "We will', 'Rain fell. Li said: "It is wet."']).words
    assert words.quotes("It is wet") and not words.quotes("Rain fell")


def test_what_all_articles_report_comes_first_and_only_once():
    first, *rest = order(*(f"{own} {shared}" for own, shared in zip(OWN, PIER, strict=True)))
    assert first in PIER and sorted(rest) == sorted(OWN)


def test_a_paraphrase_is_a_repeat_but_the_same_articles_next_fact_is_not():
    paraphrase = (
        "Councillors on the harbour board have shut the north pier until spring, they said."
    )
    fact = "The harbour board will pay traders on the north pier for lost sales."
    found = order(f"{PIER[0]} {fact}", PIER[1], paraphrase)
    assert len({*PIER, paraphrase} & set(found)) == 1
    assert fact in order(f"{PIER[0]} {fact}", OWN[0])


def test_a_full_name_comes_before_its_surname_alone():
    full = "The mayor of Whitby, Jo Reed, resigned on Monday after an audit."
    assert order("Reed resigned as mayor of Whitby on Monday after an audit.", full) == [full]


def test_every_articles_dateline_is_dropped():
    assert sorted(order(f"LONDON (AP) — {OWN[0]}", f"(CNN) -- {OWN[1]}")) == OWN[:2]
    assert sorted(order(OWN[0], f"MONSEY, N.Y. (AP) — {OWN[1]}")) == OWN[:2]


@pytest.mark.parametrize(
    "dependent",
    [
        "He was fined for speeding.",
        "Police said he was fined.",
        "“It was dark,” police said.",
        "Two heads of the RAC say he was drunk.",
        "The former senator was fined for speeding.",
        "The incident closed the road for an hour.",
        "Nobody in town can believe it.",
    ],
)
def test_a_reference_is_selected_only_after_its_own_antecedent(dependent):
    articles = "Jo Reed opened the new pier.", f"Bo Li crashed a lorry. {dependent}"
    found = order(*articles)
    assert found.index(dependent) > found.index("Bo Li crashed a lorry.")
    assert dependent not in order(*articles, allowed=lambda text: "Bo Li" not in text)


def test_an_opening_may_have_a_description_but_no_pronoun():
    opening, described = "Jo Reed opened the new pier.", "The former senator was fined."
    assert order(opening, "He was fined for speeding.") == [opening]
    assert described in order(opening, described)


def test_part_of_a_quotation_is_not_selected():
    assert order(OWN[0], f"{PIER[0]} “It is a sad day. We all lose,” said a trader.")[2:] == []


def test_an_articles_sentences_are_read_together():
    assert rank(" ".join(OWN[:2]), f"{OWN[2]} {PIER[0]}").arranged([3, 0, 2]) == [2, 3, 0]


def test_an_article_without_words_is_passed_over():
    assert order("?!", OWN[0]) == OWN[:1] and rank("?", "!") is None
