"""Shortening deletes whole phrases, and never a speaker, a condition or part of a quotation."""

import pytest

from catjax.text.sentences.clauses import shortenings


@pytest.mark.parametrize(
    ("sentence", "shorter"),
    [
        ("The mayor, who is 60, opened the new bridge.", ["The mayor opened the new bridge."]),
        ("The board (founded in 1900) closed the pier.", ["The board closed the pier."]),
        ("In May, the board closed the north pier.", ["The board closed the north pier."]),
        (
            "The board closed the north pier after a storm broke its deck.",
            ["The board closed the north pier."],
        ),
        ("The mayor took the money from the fund, the lawsuit claims.", []),
        ("The board will close the north pier, but only if the cracks grow.", []),
        ('"The board closed the north pier, and nobody asked us," she said.', []),
        ("The board closed the north pier two days after a storm broke its deck.", []),
        ("The board closed the pier and its chairman, who is ill, has resigned.", []),
        ("The defeat reduced the manager to a sickly, sweating wreck.", []),
        ("Over the weekend, the pilot, Jo Reed, questioned the cost of the pier.", []),
        ("In the case of Jo Reed, the pilot, it was clear that he had lied.", []),
    ],
)
def test_shortenings(sentence, shorter):
    assert shortenings(sentence) == [sentence, *shorter]


def test_a_shortening_does_not_stop_before_a_noun():
    start = "The town voted for the winner of a long-contested"
    sentence = f"{start} -- and long-vacant -- board seat."
    assert shortenings(sentence) == [sentence, f"{start} board seat."]
