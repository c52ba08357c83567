"""With `whole`, the model reads passages from all of an article that is past its window."""

import pathlib

import pytest

import catjax
from catjax.text.sentences import split_sentences

OPENING = [
    "A harbour board led by Hilda Marsh has voted to close the north pier for repairs to piles.",
    "Divers found cracks in the piles of the pier, and repairs will take five months.",
]
REST = [
    '"It is a shame for the pier," Marsh said.',
    "But she hopes for a mild winter.",
    "Marsh told the board that traders on the pier would pay lower rates.",
    *(f"It {x} as well." for x in ("rained", "snowed", "thundered", "hailed", "froze", "thawed")),
    "Some gulls nest on nearby cliffs.",
    "Marsh expects the repairs to end in May.",
]


@pytest.mark.parametrize("paragraphs", [OPENING + REST, REST + OPENING], ids=["first", "last"])
def test_the_opening_is_shown_first_wherever_it_stands(scripted, paragraphs):
    model = scripted("The pier will close.", window=66)
    (found,) = model.decode("\n\n".join(paragraphs), whole=True)
    shown = split_sentences(model.generator.read[0].passage.text)
    assert shown[:2] == OPENING and set(shown) < set(paragraphs) and not found.article_truncated
    assert REST[-1] in shown and REST[-2] not in shown


def test_an_article_that_fits_is_left_alone(scripted):
    model, article = scripted("The pier will close."), "\n\n".join(REST + OPENING)
    model.decode(article, whole=True)
    assert model.generator.read[0].passage.text == article


def test_an_article_that_cannot_be_divided_is_said_to_be_cut(scripted):
    (found,) = scripted("Rain.", window=5).decode("rain " * 50, whole=True)
    assert found.article_truncated


def test_the_summary_is_compared_with_all_of_the_article(scripted):
    article = "\n\n".join([*OPENING, *REST, "It pleased Jo Reed."])
    model = scripted("It pleased Jo Reed.", window=40)
    (found,) = model.decode(article, whole=True, banned=["jo reed"])
    assert "Reed" not in model.generator.read[0].passage.text and not model.generator.read[
        0
    ].ban.allows("Reed")
    assert found.unsupported == ()


def test_the_passages_fit_a_real_models_window():
    model = catjax.load(pathlib.Path(__file__).parents[2] / "release/4df2e10/models/cat")
    article = "On Monday, Bo sold the mill. " + "Rain fell. " * 40 + "On Monday, Cy sold the hall."
    found = model.decode([article] * 2, whole=[False, True])
    assert [each.article_truncated for each in found] == [True, False]
