import pytest

from catjax.text.names.finder import Names


@pytest.mark.parametrize(
    ("article", "expected"),
    [
        ("Spokeswoman Hilda Marsh met Mr. Reed on Main Street.", "Hilda Marsh|Reed|Main Street"),
        ("Yesterday Piet van der Dam won. Officials were glad.", "Piet van der Dam"),
        ("Hope Reed won. We hope so. Then Reed left.", "Hope Reed|Reed"),
        ("He left the U.S. The WHO stayed, as I'm told.", "U.S.|WHO"),
        ("The U.S. Embassy, or the U.S Embassy, shut.", "U.S. Embassy|U.S Embassy"),
        ("It was Detective Chief Inspector Ann O'Neill's case.", "Ann O'Neill"),
        ("They met Bashar al-Assad and Ban Ki-moon.", "Bashar al-Assad|Ban Ki-moon"),
    ],
)
def test_names_are_found_with_their_offsets(article, expected):
    assert [article[n.start : n.end] for n in Names(article).mentions] == expected.split("|")


@pytest.mark.parametrize(
    ("article", "full"),
    [
        ("Spokeswoman Hilda Marsh spoke. Ms Marsh left.", "Hilda Marsh"),
        ("Hilda Marsh spoke to Tom Marsh.", None),
        ("Marsh spoke. So did Hilda Marsh.", None),
        ("They met in Romney Marsh.", None),
    ],
)
def test_a_surname_has_a_full_name_only_if_that_is_sure(article, full):
    assert Names(article).full_name("Marsh") == full
