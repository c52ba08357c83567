import pytest

from catjax.text.mentions import mentions


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("art", "Art for the artist, a smart art.", ["Art", "art"]),
        ("Ode's dog", "ode 's\ndog", ["ode 's\ndog"]),
        ("कम", "कमी और कम", ["कम"]),
        ("ताब", "किताब", []),
        ("cafe", "cafe\u0301", []),
    ],
)
def test_a_keyword_is_found_as_whole_words(phrase, text, expected):
    assert [match[0] for match in mentions(phrase, text)] == expected
