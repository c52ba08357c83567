"""The errors that rules find, which flag a sentence at every threshold."""

import json

import numpy as np
import pytest

from catjax.checking.calibration import Calibration
from catjax.checking.checker import Checker, open_checker


def last(article, summary, threshold=0):
    (checked,) = open_checker("overlap", threshold).check([(article, summary)])
    return checked.sentences[-1]


@pytest.mark.parametrize("name", ["claims", "currency-swap", "opposite-word", "number-forms"])
def test_the_made_up_cases(cases, name):
    rows = list(map(json.loads, (cases / f"{name}.jsonl").read_text().splitlines()))
    expected = [row.get("faithful", str(row["id"]).startswith("true")) for row in rows]
    for threshold in (None, 0):
        found = [last(row["article"], row["summary"], threshold) for row in rows]
        assert [sentence.supported for sentence in found] == expected
        assert all(sentence.supported != bool(sentence.reasons) for sentence in found)


@pytest.mark.parametrize(
    ("article", "summary", "cue"),
    [
        ("Hale denied that he had forged the will.", "Hale forged the will.", "denied"),
        ("Hale is accused of stealing the club's van.", "Hale stole the club's van.", "accused"),
        ("Hale forged the will, his sister claims.", "Hale forged the will.", "claims"),
        ("Prosecutors say Hale forged the will.", "Hale forged the will.", "prosecutors say"),
        (
            "It is claimed that Hale, 40, broke in and took the van.",
            "Hale took the van.",
            "claimed",
        ),
        ("Hale is believed to have fled to Spain.", "Hale has fled to Spain.", "believed"),
        ("There is no evidence that the drug causes cancer.", "The drug causes cancer.", "no evi"),
        ("It is unclear whether the pilot was drunk.", "The pilot was drunk.", "whether"),
        ("The fire may have started in the kitchen.", "The fire started in the kitchen.", "may"),
        ("A worker claims the firm dumps waste here.", "The firm dumps waste here.", "claims"),
        ("According to the lawsuit, Hale lied.", "Hale lied.", "according to the lawsuit"),
        ("The alleged thief appeared in court.", "The thief appeared in court.", "alleged"),
        ("The pier is expected to reopen in May.", "The pier reopened in May.", "expected"),
        ("Should talks fail, drivers will strike.", "Drivers will strike.", "should"),
        ("The mill could close in June.", "The mill will close in June.", "could"),
        ("The mill will close unless it finds a buyer.", "The mill will close.", "unless"),
        ("If the plan is approved, the mill will close.", "The plan is approved.", "if"),
        ("POLICE ALLEGE THAT HALE FORGED THE WILL.", "hale forged the will.", "allege"),
    ],
)
def test_a_dropped_cue_is_flagged(article, summary, cue):
    assert f'the article qualifies with "{cue}' in " ".join(last(article, summary).reasons)


@pytest.mark.parametrize(
    ("article", "summary"),
    [
        ("Police allege that Hale forged the will.", "Hale allegedly forged the will."),
        ("Police allege that Hale forged the will.", "Police say Hale forged the will."),
        ("The mill may close in June.", "The mill could close in June."),
        ("The pier is due to reopen in May.", "The pier will reopen in May."),
        ("Traders fear a quiet season, and have asked for aid.", "Traders have asked for aid."),
        ("The mill opened in May after repairs.", "The mill opened after repairs."),
        ("The mill, which may be sold, closed on Monday.", "The mill closed on Monday."),
        ("The suspect fled in a red van.", "He fled in a red van."),
        ("Reed claimed the title on Sunday and thanked her coach.", "Reed thanked her coach."),
        ("Police allege that Hale fled. Hale fled on Monday, he admitted.", "Hale fled."),
        ("The mill will close even if it finds a buyer.", "The mill will close."),
        ("The mayor said the mill has closed.", "The mayor announced the mill has closed."),
        (
            "The thieves steal copper from the railway.",
            "The thieves stole copper from the railway.",
        ),
        ("The path is 5 km long and was built by hand.", "The path is 5,000 metres long."),
        ("The fund raised 312 pounds at the fair.", "The fund raised more than £300 at the fair."),
        ("Jo Reed and Ann Lee won on Monday.", "Ann Lee and Jo Reed won on Monday."),
    ],
)
def test_a_true_change_is_no_finding(article, summary):
    sentence = last(article, summary)
    assert sentence.supported, sentence.reasons


@pytest.mark.parametrize(
    ("article", "summary", "reason"),
    [
        ("The mill shut before the flood came.", "The mill shut after the flood came.", '"after"'),
        ("The dog bit the postman on Monday.", "The postman bit the dog on Monday.", '"dog"'),
        ("jo reed beat ann lee on monday .", "Ann Lee beat Jo Reed on Monday.", '"Ann Lee"'),
        ("It cost £4 million. He owes £4 billion.", "It cost £4 billion.", '"£4 million"'),
        (
            "The wall is 30 metres tall and has 30 gates.",
            "The wall is 30 feet tall.",
            '"30 metres"',
        ),
    ],
)
def test_a_small_change_is_flagged(article, summary, reason):
    assert reason in " ".join(last(article, summary).reasons)


STORY = (
    "Ben Okafor reported the theft on Monday. Tom Hale left town that night. He was arrested in "
    "Leeds. Ann Hale runs the club. Hale has asked for an audit."
)


@pytest.mark.parametrize(
    ("summary", "reason"),
    [
        ("Tom Hale left town that night. He was arrested in Leeds.", None),
        ("Ann Hale runs the club. Hale has asked for an audit.", None),
        ("Tom Hale left town. Ann Hale runs the club. He was arrested in Leeds.", None),
        (
            "Ben Okafor reported the theft on Monday. He was arrested in Leeds.",
            '"He" refers to "Ben Okafor" here, and to "Tom Hale" in the article',
        ),
        (
            "Tom Hale left town that night. Hale has asked for an audit.",
            '"Hale" refers to "Tom Hale" here, and to "Ann Hale" in the article',
        ),
    ],
)
def test_a_summary_is_read_as_a_whole(summary, reason):
    assert last(STORY, summary).reasons == ((reason,) if reason else ())
    assert last(STORY, summary.lower()).supported == (not reason)


class Judge:
    """Takes the place of a model that knows one synonym."""

    fingerprint = ""

    def scores(self, pairs):
        return np.log([0.9 if "climbed" in claim else 0.3 for _, claim in pairs])


def test_a_model_judges_a_changed_word():
    checker = Checker(Calibration.shipped("question"), Judge()).with_threshold(0)
    claims = [f"Profits at the mill {verb} by a tenth." for verb in ("climbed", "fell")]
    pairs = [("Profits at the mill rose by a tenth.", claim) for claim in claims]
    assert [checked.supported for checked in checker.check(pairs)] == [True, False]
    assert not last(*pairs[0]).supported
