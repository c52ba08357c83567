"""Quantities, compared by what they mean and not by how they are written."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from catjax.text.quantities import find_quantities


def follows(ours, theirs):
    return find_quantities(ours)[0].follows_from_any(find_quantities(theirs))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("£4,500,000", "£4.5 million"),
        ("£4.5m", "4.5 million pounds"),
        ("€2bn", "two billion euros"),
        ("2.5 million books", "2,500,000 books"),
        ("$500", "USD 500"),
        ("£4m", "4\u00a0million  pounds"),
        ("twenty-one", "21"),
        ("two hundred and five", "205"),
        ("half a million", "500,000"),
        ("a dozen eggs", "12 eggs"),
        ("12%", "12 per cent"),
        ("minus five degrees", "-5C"),
        ("5 km", "5,000 metres"),
        ("30m", "30 metres"),
        ("10 miles", "16 kilometres"),  # A mile is 1.609 km.
        ("two decades", "20 years"),
        ("86F", "30C"),
        ("£3 million", "between £3 and £4 million"),
        ("more than 300", "312"),
        ("nearly 300", "297"),
        ("£4.5 million", "£4,512,000"),
        ("300 people", "On May 5, 300 people came"),
    ],
)
def test_one_amount_in_two_forms(ours, theirs):
    assert follows(ours, theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("$4.5 million", "£4.5 million"),
        ("£4.5 billion", "£4.5 million"),
        ("£4.5", "£4.5m"),
        ("£500", "USD 500"),
        ("80 million dollars", "80 million kronor"),
        ("5 degrees", "-5 degrees"),
        ("30 feet", "30 metres"),
        ("30F", "30C"),
        ("20 percent", "5,000 decibels"),
        ("six months", "six years"),
        ("20 kg", "20 pounds"),
        ("300", "297"),
        ("2010", "2012"),
        ("more than 300", "297"),
        ("nearly 300", "312"),
        ("£2 million", "£2.4 million"),
    ],
)
def test_different_amounts(ours, theirs):
    assert not follows(ours, theirs)


def test_a_hyphen_between_numbers_is_no_sign():
    assert [each.amounts[0].value for each in find_quantities("Won 2-1 in 2014-15")] == [
        2,
        1,
        2014,
        15,
    ]


@given(st.integers(1, 10**12), st.sampled_from("£$€"))
def test_digits_read_back(value, sign):
    (found,) = find_quantities(f"It lost -{sign}{value:,}.")
    assert found.amounts[0].value == -value and found.amounts[0].is_money


PIECES = regex.split(" ", "1 9999999999 . , - £ % ° m C F a half one second twenty trillion dozen")


@given(st.lists(st.sampled_from([*PIECES, " ", " ", "²", "٣", "İ", "ſ", "dB"])).map("".join))
def test_any_text_is_read(text):
    found = find_quantities(text)
    assert all(0 <= q.outer_start <= q.start < q.end <= q.outer_end <= len(text) for q in found)
    assert all(each.follows_from_any(found) for each in found)


def test_offsets_refer_to_the_text_with_its_own_spaces():
    text = "It  cost   more than\u00a0four  million pounds,\nand  5%."
    found = [text[each.outer_start : each.outer_end] for each in find_quantities(text)]
    assert found == ["more than\u00a0four  million pounds", "5%"]
