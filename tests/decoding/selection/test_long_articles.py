"""With `whole`, the model reads sentences from all of an article that is past its window."""

import pathlib

import pytest

import catjax
from catjax.data.records import Record
from catjax.decoding.selection import long_articles
from catjax.text.ranking.builtin import rankers
from catjax.text.ranking.ranker import SentenceRanker
from catjax.text.sentences import split_sentences

OPENING = "A harbour board led by Hilda Marsh has voted to close the north pier for repairs."
FACT = "Repairs to the north pier will cost the harbour board $2 million, Hilda Marsh announced."
MANY_ASIDES = [f"Some gulls nest on cliff number {n}." for n in range(200)]
ASIDES = MANY_ASIDES[:20]
NOT_BODY = [
    "By Jo Reed",
    "Hilda Marsh (left) of the harbour board at the north pier, closed for repairs.",
    "North pier repairs | harbour board | Hilda Marsh.",
]


@pytest.fixture(autouse=True)
def known_scores(monkeypatch):
    """The ranker puts the pier first, then the gulls, and then the rest."""
    rank = SentenceRanker.rank

    def known(*args, **options):
        if ranking := rank(*args, **options):
            sentences = ranking.article.sentences
            ranking.score_N[:] = [("pier" in x) + 0.1 * ("gull" in x) for x in sentences]
        return ranking

    monkeypatch.setattr(SentenceRanker, "rank", known)


@pytest.fixture
def shown(scripted):
    """Returns the sentences that a model with a window of 66 words gets to read."""

    def shown(paragraphs, **options):
        model = scripted("The pier will close.", window=66)
        (found,) = model.decode("\n\n".join(paragraphs), whole=True, **options)
        assert not found.article_truncated
        return split_sentences(model.generator.read[0].passage.text)

    return shown


@pytest.mark.parametrize("asides", [ASIDES, MANY_ASIDES], ids=["short", "past the ranker's limit"])
def test_the_opening_and_a_late_fact_are_shown_in_order(shown, asides):
    found = shown([OPENING, *asides, FACT])
    assert (found[0], found[-1]) == (OPENING, FACT) and set(found[1:-1]) < set(asides)


def test_the_opening_is_kept_however_dull(shown):
    assert shown(["It was so.", OPENING, FACT, *ASIDES])[0] == "It was so."


def test_captions_bylines_and_tables_are_left_out(shown):
    found = shown([NOT_BODY[0], OPENING, *NOT_BODY[1:], *ASIDES])
    assert found[0] == OPENING and not set(found) & set(NOT_BODY)


def test_a_keyword_is_shown_with_the_sentence_that_says_who(shown):
    late = ["Bo Li runs a stall.", "He sells whelks."]
    article = [OPENING, *ASIDES, *late, *ASIDES]
    assert late[1] not in shown(article)
    assert " ".join(late) in " ".join(shown(article, keywords=["whelks"], given_beta=5))


def test_an_article_that_fits_is_left_alone(shown):
    assert shown([*NOT_BODY, OPENING]) == [*NOT_BODY, OPENING]


@pytest.mark.parametrize(
    "article", ["rain " * 50, "Rain fell on all of the hills. It did.", "? " * 9]
)
def test_an_article_whose_opening_does_not_fit_is_said_to_be_cut(scripted, article):
    (found,) = scripted("Rain.", window=5).decode(article, whole=True, raw=True)
    assert found.article_truncated


def test_the_summary_is_compared_with_all_of_the_article(scripted):
    article = "\n\n".join([OPENING, FACT, *ASIDES, "It pleased Jo Reed."])
    model = scripted("It pleased Jo Reed.", window=40)
    (found,) = model.decode(article, whole=True, banned=["jo reed"])
    (read,) = model.generator.read
    assert "Reed" not in read.passage.text and not read.ban.allows("Reed")
    assert found.unsupported == ()


def test_the_passages_fit_a_real_models_window():
    model = catjax.load(pathlib.Path(__file__).parents[2] / "release/4df2e10/models/cat")
    article = "On Monday, Bo sold the mill. " + "Rain fell. " * 40 + "On Monday, Cy sold the hall."
    found = model.decode([article] * 2, whole=[False, True])
    assert [each.article_truncated for each in found] == [True, False]


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({}, 64),
        ({"input_tokens": 50}, 50),
        ({"raw": True, "input_tokens": 50}, 50),
        ({"raw": True, "whole": True}, 64),
    ],
    ids=str,
)
def test_the_selected_sentences_fill_input_tokens_or_else_the_window(options, limit):
    model = catjax.load(
        pathlib.Path(__file__).parents[2] / "release/4df2e10/models/t5-transformers"
    )
    (request,) = model.requests([Record("Bo sold it. " + "It fell. " * 40)], options)
    selected = long_articles.select(request, model.generator)
    length = len(model.generator.start(selected).encoded.ids)
    assert request.options.selects_sentences and selected.passage.text.startswith("Bo sold it.")
    assert limit - model.generator.count_tokens(" It fell.") < length <= limit


def test_a_partial_output_of_the_earlier_selector_is_not_reused(scripted):
    model = scripted("Rain.")
    options = ({"raw": True, "whole": whole} for whole in (False, True))
    plain, whole = (next(model.requests([Record(OPENING)], each)) for each in options)
    assert model.method_key(plain) == "" and rankers().fingerprint in model.method_key(whole)


def test_the_extractive_system_needs_no_folder_and_reads_to_the_end():
    article = "\n\n".join([*NOT_BODY, OPENING, *MANY_ASIDES, FACT])
    (found,) = catjax.load("extractive").decode(article, sentences=2)
    assert found.summary.split("\n") == [OPENING, FACT] and not found.article_truncated
