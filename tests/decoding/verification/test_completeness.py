"""A published sentence is complete, and is written as its article writes it."""

import pytest

ARTICLE = """\
By Ann Cole and Bo Dunn

Ronan McDonald opened a repair shop for the iPhone in the U.S. town of Elk Falls on Monday.

Pictured: the shop on Main Street, with its new sign

The shop has cut the price of a new screen to $40. Rivals charge twice as much.

"We fix every phone within an hour," McDonald said. "Nobody else in the county can do that."

The mayor, Lucy Hart, praised the shop at a meeting. She wants more firms on Main Street.

Screens | 40 | 80 | 95

Two banks lent the money (about $9,000). They expect to be repaid by June.
"""
OPENED = (
    "Ronan McDonald opened a repair shop for the iPhone in the U.S. town of Elk Falls on Monday."
)
RIVALS = "Rivals charge twice as much."


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (OPENED.lower().replace("monday.", "monday ."), OPENED),
        (OPENED.replace("McDonald", "McDonnald").removesuffix("."), OPENED),
        (f"But {OPENED}", OPENED),
        (
            '"We fix every phone within an hour," mcdonald said .',
            '"We fix every phone within an hour," McDonald said.',
        ),
        (
            "Two banks lent the money (about $9,000) They expect to be repaid by June",
            "Two banks lent the money (about $9,000).\nThey expect to be repaid by June.",
        ),
    ],
)
def test_case_spelling_and_stops_are_the_articles(scripted, written, expected):
    (found,) = scripted(f"{written}\nrivals charge twice as much .").decode(ARTICLE)
    assert (found.summary, found.rejected) == (f"{expected}\n{RIVALS}", ())


def test_a_tokenized_article_keeps_its_form(scripted):
    article = "on monday , the board voted to close the pier . repairs will take five months ."
    assert scripted("repairs will take five months").summarize(article).endswith("five months .")


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("The shop has cut the price of a new screen to $40 Rivals charge twice as much.", "runs"),
        ('"We fix every phone within an hour, McDonald said.', "open quotation"),
        ('The shop has "cut the price of a new screen" to $40.', "does not quote"),
        ("Nobody else in the county can do that.", "without the speaker"),
        ("Pictured: the shop on Main Street, with its new sign", "caption"),
        ("By Ann Cole and Bo Dunn", "byline"),
        ("Screens | 40 | 80 | 95", "table row"),
        ("The shop has cut the price of the.", "unfinished"),
        ("Has cut the price of a new screen to $40.", "only a part"),
        ("They expect to be repaid by June.", "nothing to refer to"),
    ],
)
def test_an_incomplete_sentence_is_rejected(scripted, sentence, reason):
    (found,) = scripted(f"{OPENED}\n{sentence}").decode(ARTICLE)
    (rejected,) = found.rejected
    assert reason in "; ".join(rejected.reasons) and rejected.text not in found.summary


def test_a_pronoun_needs_its_antecedent_in_the_summary(scripted):
    praised = "The mayor, Lucy Hart, praised the shop at a meeting."
    wants = "She wants more firms on Main Street."
    assert scripted(f"{praised}\n{wants}").summarize(ARTICLE) == f"{praised}\n{wants}"
    assert scripted(f"{wants}\n{RIVALS}").summarize(ARTICLE) == f"{OPENED}\n{RIVALS}"
