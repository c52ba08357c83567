"""A copied sentence may differ from its source only in ways that keep the meaning."""

import pytest

from catjax.decoding.verification.edits import is_safe_edit
from catjax.text.document import Document

SOURCES = [
    "Captain Ada Voss, who has led the crew since 2019, resigned on Monday after a long dispute.",
    "The 52-year-old was criticised for a late launch, and the union has written to the harbour "
    "board about the rota.",
    "Most of the lifeboat stations are open at night, the board said.",
    "A sailor accused of pushing a young deckhand from the quay was named in court.",
    "The board denied that the rota was unsafe.",
    "Voss told reporters she would remain in the town.",
    "On Friday, the harbour master, Tom Lee, questioned the cost of the new boat.",
    "Despite her assertions that the launch was on time, the board ordered a review.",
    "Lee surveys the damage the storm has done to the quay.",
    "The old quay sank in the storm, leaving the boats that were moored there adrift.",
    "The pumps failed in the harbour just ten minutes after the launch.",
    "The town chose the winner of a long-contested -- and long-vacant -- board seat.",
]
ARTICLE = Document(" ".join(SOURCES))


@pytest.mark.parametrize(
    ("number", "sentence"),
    [
        (0, "Ada Voss resigned on Monday."),
        (0, "Captain Ada Voss has led the crew since 2019."),
        (1, "The union has written to the board about the rota."),
        (1, "Ada Voss was criticised for a late launch."),
        (1, "She was criticised for a late launch."),
        (2, "The board says most of the lifeboat stations are open at night."),
        (5, "Ada Voss said she would stay in the town."),
        (9, "The old quay sank in the storm."),
    ],
)
def test_safe_edits(number, sentence):
    assert is_safe_edit(sentence, number, ARTICLE, SOURCES[:1])


@pytest.mark.parametrize(
    ("number", "sentence"),
    [
        (0, "The crew resigned on Monday after a long dispute."),
        (0, "Captain Ada Voss resigned on Monday after a long."),
        (0, "Captain Ada Voss."),
        (0, "Captain Ada Voss, who has led the crew."),
        (1, "The harbour board has written to the union about the rota."),
        (1, "The 52-year-old criticised for a late launch."),
        (1, "The union was criticised for a late launch."),
        (2, "The lifeboat stations are open at night."),
        (2, "Jones says most of the lifeboat stations are open at night."),
        (3, "A young deckhand was named in court."),
        (4, "The rota was unsafe."),
        (4, "The."),
        (6, "On Friday questioned the cost of the new boat."),
        (2, "Most of the lifeboat stations are open at night."),
        (5, "She would remain in the town."),
        (7, "The launch was on time."),
        (8, "The storm has done to the quay."),
        (10, "The pumps failed in the harbour just ten minutes."),
        (11, "The town chose the winner of a long-contested."),
    ],
)
def test_unsafe_edits(number, sentence):
    assert not is_safe_edit(sentence, number, ARTICLE, SOURCES[:1])
