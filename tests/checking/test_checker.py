"""The `overlap` checker on made-up news, where the true verdict of each sentence is plain."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catjax.checking.checker import open_checker

ARTICLE = """\
Police charged Tom Weller, 41, with stealing 300 lobsters from Ana Ruiz on Friday.
Ruiz, who has fished the bay for 20 years, did not notice the loss until the market opened.
"I have never seen the cages so empty in all my life," she said.
Harbour master Ben Okafor said that the cameras on the quay had been broken since March.
The market will stay closed until the inquiry has ended.
"We will mend every camera before the summer," Okafor said.
The insurer has paid for new locks on the cages of the whole fleet."""


def check(summary, article=ARTICLE, **options):
    (checked,) = open_checker("overlap", **options).check([(article, summary)])
    return checked


def evidence(sentence, article=ARTICLE):
    return [article[start:end] for start, end in sentence.evidence]


@pytest.mark.parametrize(
    ("claim", "line"),
    [
        ("The market will stay closed until the inquiry has ended.", 4),
        ("Police charged Tom Weller with stealing 300 lobsters from Ana Ruiz.", 0),
        ("Ruiz didn't notice the loss until the market opened.", 1),
        ("Ruiz has fished the bay for twenty years.", 1),
        ('"We will mend every camera before the summer," Ben Okafor said.', 5),
        ('"I have never seen the cages so empty in all my life," Ruiz said.', 2),
        ("police charged tom weller , 41 , with stealing 300 lobsters .", 0),
    ],
)
def test_true_sentences_pass_with_their_evidence(claim, line):
    (sentence,) = check(claim).sentences
    assert (sentence.supported, sentence.reasons) == (True, ())
    assert ARTICLE.splitlines()[line] in evidence(sentence)


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (
            "Police charged Ana Ruiz with stealing 300 lobsters from Tom Weller on Friday.",
            '"Ana Ruiz" stands where the article has "Tom Weller"',
        ),
        (
            "Police charged Ben Okafor, 41, with stealing 300 lobsters from Ana Ruiz.",
            '"Ben Okafor" stands where',
        ),
        ("Police charged Tom Baker, 41, with stealing 300 lobsters.", '"Baker" is not in'),
        (
            "Police charged Tom Weller, 41, with stealing 20 lobsters from Ana Ruiz.",
            '"20" stands where the article has "300"',
        ),
        (
            "Police charged Tom Weller, 41, with stealing 500 lobsters from Ana Ruiz.",
            '"500" is not in',
        ),
        ("The market will not stay closed until the inquiry has ended.", 'lacks this "not"'),
        (
            "Ruiz, who has fished the bay for 20 years, noticed the loss.",
            'drops the article\'s "not"',
        ),
        ('"We will mend every camera before the summer," Ruiz said.', '"Ruiz"'),
        (
            'Weller said: "We will mend every camera before the summer."',
            'to "Okafor", not to "Weller"',
        ),
        ('"I have never seen the cages so empty in all my life," Okafor said.', '"Okafor"'),
        (
            "The insurer has paid for new locks on the quay had been broken since March.",
            "joins two",
        ),
    ],
)
def test_false_sentences_are_flagged_with_the_reason(claim, reason):
    (sentence,) = check(claim).sentences
    assert not sentence.supported
    assert any(reason in each for each in sentence.reasons), sentence.reasons


def test_a_changed_subject_is_flagged(cases):
    claim = "The council voted on Tuesday to close the north pier for the whole of the winter."
    (sentence,) = check(claim, (cases / "pier.txt").read_text()).sentences
    assert sentence.reasons == ('"council" stands where the article has "harbour board"',)


def test_a_summary_is_as_weak_as_its_weakest_sentence():
    checked = check("The market will stay closed. Penguins invaded Norway with 12 submarines.")
    true, false = checked.sentences
    assert (true.supported, false.supported, checked.supported) == (True, False, False)
    assert (checked.support, false.evidence) == (false.support, ())
    assert check("The market will stay closed.", threshold=1).supported is False
    assert (check("").support, check("").sentences) == (0, ())


def test_a_made_up_sentence_without_names_or_numbers_is_flagged():
    assert not check("The market sold poisoned oysters to tourists.").supported


def test_the_end_of_a_long_article_is_read():
    article = "".join(f"Boat number {n} left the quay at dawn. " for n in range(5000)) + ARTICLE
    (sentence,) = check("The insurer has paid for new locks.", article).sentences
    assert sentence.supported and evidence(sentence, article) == ARTICLE.splitlines()[-1:]


def test_a_sentence_without_full_stops_is_read_to_its_end():
    text = " ".join(f"boat{chr(97 + n % 26)}{chr(97 + n // 26)} sailed" for n in range(300))
    assert check(text, text).supported
    assert not check(
        text + " and then Oslo lost 17 Viking submarines to pirates" * 5, text
    ).supported


def test_offsets_hold_for_accents_saved_apart_and_for_emoji():
    article = unicodedata.normalize("NFD", "\r\n 🦞 Café life is good.\r\nZoë Núñez won the cup.")
    (sentence,) = check("Zoë Núñez won the cup.", article).sentences
    assert sentence.supported
    assert evidence(sentence, article) == [unicodedata.normalize("NFD", "Zoë Núñez won the cup.")]


PIECES = st.sampled_from([*ARTICLE.split(), "\n", "n't", "...", '"', "%", "½", "中文。", "İ", "²"])
TEXTS = st.lists(PIECES, max_size=30).map(" ".join) | st.text(max_size=30)


@settings(max_examples=200)
@given(TEXTS, TEXTS)
def test_any_texts_get_verdicts_for_all_of_the_summary(article, summary):
    checked = check(summary, article)
    assert "".join("".join(s.text for s in checked.sentences).split()) == "".join(summary.split())
    for sentence in checked.sentences:
        assert 0 <= checked.support <= sentence.support <= 1
        assert all(0 <= start < end <= len(article) for start, end in sentence.evidence)
