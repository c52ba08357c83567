import pytest

from catjax.text.document import Document

ARTICLE = "Zoë Ode's U.S. team of three won 1,200 euros on May 5th, the American said. One fell."


def unsupported(summary, article):
    return Document(article).unsupported(summary)


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("Zoe ODE and 3 Americans won 1200 euros in the US on May 5.\n1 fell", ()),
        ("Officials were glad. The team won. However, it was raining.", ()),
        ("Ode met Kim Lam, then Lam left with 1.2 million.", ("Kim Lam", "Lam", "1.2 million")),
        ("Smith says four won.\nSmith won 120", ("Smith", "four", "120")),
        ("Half of the team won. Nearly everyone was glad. Women won.", ()),
        (
            "Hughes won. Despite that, Mark Reed lost. Young people cheered.",
            ("Hughes", "Mark Reed"),
        ),
        ("susan Ode won $1,200.", ("susan", "$1,200")),
        ("The United States team won 1.2 thousand euros.", ()),
        ("Team Wins Prize And Thanks Its Supporters", ()),
        ("ode met lam and won 200 euros .", ("200 euros",)),
    ],
)
def test_names_and_numbers_that_the_article_lacks(summary, expected):
    assert unsupported(summary, ARTICLE) == expected


def test_a_name_with_combining_marks_is_one_word():
    # Yoruba has no single character for a letter with both a dot and a tone mark.
    name = "Ad\u1eb9\u0301k\u1ecd\u0300la"
    assert unsupported(f"We met {name}.", "Ade met Kola.") == (name,)
    assert unsupported("We met Adekola.", f"{name} spoke.") == ()
