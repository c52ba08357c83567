import pytest

from catjax.config import DataConfig
from catjax.errors import CatjaxError
from catjax.text.tokenizers import controls
from catjax.text.tokenizers.bpe import BpeTokenizer
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.words import WordTokenizer

PAIRS = [("word " * n, "Daily Mail" if n % 2 else "CNN") for n in range(1, 101)]
NAMES = controls.token_names(["entity", "source", "length"], PAIRS)
ARTICLE = "Police met Ann Lee in Rome."


def test_lengths_hold_equal_shares():
    lengths = [f"<length:{n}>" for n in range(10, 101, 10)]
    assert [*lengths, "<source:cnn>", "<source:dailymail>", "<entity>"] == NAMES


def test_the_entity_is_a_name_of_both_texts():
    found = ControlValues.fulfilled_by("Police : Bob , Ann Lee", ARTICLE, "CNN")
    assert found == ControlValues(4, "CNN", "Ann Lee")


@pytest.mark.parametrize(
    "own",
    [BpeTokenizer.train([ARTICLE], 400, NAMES), WordTokenizer.train([ARTICLE], 400, 5, NAMES)],
)
def test_control_tokens_stand_between_the_style_and_the_article(own):
    def ids(*control_values):
        return EncodedArticle(
            ARTICLE, "long", ControlValues(*control_values), own, DataConfig()
        ).ids

    (style,), _ = own.frame("long")
    named = [own.controls[name] for name in ("<length:30>", "<source:dailymail>", "<entity>")]
    expected = [style, *named[:2], *own.encode("Rome"), named[2], *own.encode(ARTICLE)]
    assert ids(21, "daily-mail", "Rome") == ids(30, "DailyMail", "Rome") == expected
    assert ids(999)[1] == own.controls["<length:100>"]
    assert ids(None, "bbc") == [style, *own.encode(ARTICLE)]
    assert set(named) < set(own.control_ids) and not own.decode(named)
    with pytest.raises(CatjaxError, match="unknown source 'bbc'; the model has cnn, dailymail"):
        controls.check(own, ControlValues(source="bbc"), 400)


def test_a_model_without_controls_says_so(tokenizer):
    with pytest.raises(CatjaxError, match="not trained with 'length'"):
        controls.check(tokenizer, ControlValues(length=20), 400)
