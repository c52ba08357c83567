import pytest

from catjax.text.names.finder import Names
from catjax.text.names.phrases import Phrase, find

HILDA = "Spokeswoman Hilda Marsh spoke. Marsh left."
HEALTH = "Doctors who met the WHO in the U.S. told us that Apple sold an apple, and Acme none."


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("art", "Art for the artist, a smart art.", ["Art", "art"]),
        ("Ode's dog", "ode 's\ndog", ["ode 's\ndog"]),
        ("कम", "कमी और कम", ["कम"]),
        ("ताब", "किताब", []),
        ("cafe", "cafe\u0301", ["cafe\u0301"]),
        ("500 euros", "1,500 euros or 2.500 euros or 500 euros", ["500 euros"]),
        ("1500 euros", "It cost 1,500 euros.", ["1,500 euros"]),
        ("Don’t", "do n't go", ["do n't"]),
        ("St Louis", "in St. Louis", ["St. Louis"]),
        ("Dale Washington", "He met Dale. Washington voted.", []),
        ("Reed", "Reed¹ and Reed™", ["Reed", "Reed"]),
        ("渡し船", "無料の渡し船が運航される。", ["渡し船"]),
        ("iPhone", "新しいiPhoneを", ["iPhone"]),
        ("김민수", "김민수는 이겼다", ["김민수"]),
        ("สะพาน", "สร้างสะพานใหม่", ["สะพาน"]),
    ],
)
def test_a_phrase_is_found_as_whole_words(phrase, text, expected):
    assert [text[start:end] for start, end in find(phrase, text)] == expected


@pytest.mark.parametrize(
    ("keyword", "article", "text", "holds"),
    [
        ("Hilda Marsh", HILDA, "Later Marsh left.", False),
        ("Hilda Marsh", HILDA, "hilda marsh's car left.", True),
        ("Marsh", HILDA, "Hilda Marsh left.", True),
        ("Marsh", HILDA, "marsh left.", True),
        ("Marsh", f"{HILDA} The marsh is wet.", "The marsh is wet.", False),
        ("Hilda Marsh", "By Hilda J. Marsh and Tom Marsh.", "By Hilda J. Marsh.", True),
        ("Hilda Marsh", HILDA, "Tom Marsh left.", False),
        ("South Africa", "Rain fell on South Africa.", "Rain fell on Africa.", False),
        ("ferry ramp", "The ferry ramp broke.", "The ramp broke.", False),
        ("Lucia Ibanez", "By Lucía Ibáñez.", "By Lucía Ibáñez.", True),
        ("5%", "It rose 5%.", "It took 5 days.", False),
        ("WHO", HEALTH, "Doctors who left.", False),
        ("WHO", HEALTH, "Who left?", False),
        ("WHO", "Doctors who left.", "Doctors who left.", False),
        ("WHO", HEALTH, "The WHO left.", True),
        ("US", HEALTH, "They told us.", False),
        ("US", HEALTH, "The U.S. left.", True),
        ("U.S.", HEALTH, "They told us.", False),
        ("Apple", HEALTH, "It sold an apple.", False),
        ("AIDS", "AIDS and hearing aids.", "Hearing aids.", False),
        ("COST", "The cost rose.", "The cost rose.", True),
        ("ACME", HEALTH, "Acme sold none.", True),
        ("Doctors", HEALTH, "The doctors left.", True),
        ("WHO", HEALTH.lower(), "the who left .", True),
    ],
)
def test_what_counts_as_a_keyword(keyword, article, text, holds):
    assert Phrase(keyword, Names(article)).is_in(text) == holds
