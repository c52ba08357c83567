import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from catjax.errors import CatjaxError
from catjax.text.tokenizers import case
from catjax.text.tokenizers.bpe import BpeTokenizer


@given(text=st.text() | st.text("aAbBİıßǅ.↑↓▁ \n\r\t"))
@example(text="McDonald's iPhone, U.S. MPs in İstanbul\n\n  ↑↑ ▁x <s> <long> <0x41> \x00")
@example(text="")
def test_any_text_comes_back(tokenizer, text):
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert not {*tokenizer.control_ids, tokenizer.eos_id}.intersection(ids)


def test_case_is_marked_as_in_the_paper():
    assert case.fold(" News from CNN") == "↑ news from↑↑ cnn"
    assert case.fold(" McDonald MPs") == "↑ mc↑donald↑↑ mp↓s"


def test_a_word_has_one_piece_in_any_case_and_at_a_line_start(tokenizer):
    (piece,) = tokenizer.encode("council")
    for text in ("Council", "COUNCIL", "the\nCouncil"):
        assert tokenizer.encode(text)[-1] == piece


def test_a_very_long_line_is_learned_from():
    tokenizer = BpeTokenizer.train(["marmalade " * 1000], 10_000)
    assert len(tokenizer.encode("marmalade")) == 1
    assert len(tokenizer.pieces) < 10_000


def test_a_vocabulary_too_small_for_the_alphabet_is_refused():
    with pytest.raises(CatjaxError, match="vocab_size=300"):
        BpeTokenizer.train(["".join(map(chr, range(0x4E00, 0x4F00)))], 300)


def test_a_marker_among_a_characters_bytes_does_not_break_it(tokenizer):
    ids, marker = tokenizer.encode("łódź"), tokenizer.marker_ids[0]
    for place in range(len(ids)):
        assert tokenizer.decode([*ids[:place], marker, *ids[place:]]).lower() == "łódź"
    assert tokenizer.decode(ids[:-1]) == "łód\ufffd"
