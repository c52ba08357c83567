import pytest

from catjax.text.lengths import Lengths, count_words, is_complete


@pytest.mark.parametrize(
    ("text", "words"),
    [("Rain fell - hard.", 4), ("`` rain fell -- hard , '' -lrb- he -rrb- said .", 5), ("", 0)],
)
def test_words(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(
    "text", ["Rain fell", "Rain fell\nBo left", 'He said "go."', "It is plan A.", "rain fell ."]
)
def test_whole_sentences(text):
    assert is_complete(text)


@pytest.mark.parametrize(
    "text", ["", "He said the.", "he left and .", "Rain fell. Bo sold", "He left,", "He met Mr."]
)
def test_sentences_that_break_off(text):
    assert not is_complete(text)


def test_the_parts_of_an_order_that_fail_are_named():
    text = "Mr. Reed paid $3.5 million to the U.S. Navy. Rain fell."
    assert Lengths(2, 9, 11).unmet(text) == Lengths().unmet("and the") == ()
    assert Lengths(3, 8, 10).unmet(text) == ("sentences", "sentence_words", "max_words")
    assert Lengths(2).unmet(text, truncated=True) == ("whole_sentences",)
