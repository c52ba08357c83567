import itertools
import pathlib
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catjax.text.sentences import sentence_spans, split_sentences, unwrap
from catjax.text.treebank import lowercase_and_tokenize

CASES = pathlib.Path(__file__).parent.parent / "cases"


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Ode met J. K. Lam in the U.S. on Jan. 5.|It cost $3.50!|Why?",
        '"We won."|"Did we?" she asked.|Yes.|"Why?" Ode asked.|"Why not?"|He said nothing.',
        "mr. ode left the u.s. embassy .|`` we won . ''|it rained .",
        "Mr. Ode left -LRB- at last . -RRB-|`` We won . ''|It rained .",
        "mr. ode left the u.s. embassy.|it rained.|no. 5 won.",
        # An abbreviation can end a sentence.
        "The U.S. Army left the U.K.|It's gone.|She joined Tolva Inc.|The firm grew.",
        "It shut at 9 p.m.|Crews came at 6 a.m. Monday, or 5 a.m. GMT.|At 7 a.m. Ode woke.",
        "Take vitamin D.|Doctors like Plan B.|So do I.|Jo A. Lam and I. M. Ode do not.",
        "He sold pens, ink, etc.|Sales rose on Main St.|They fell in St. Ives.",
        "She is a sales rep.|He is not.|Rep. Ode said no.|Lam is No. 1.",
        "It cost £5m.|Ode paid on the 21st.|Lam didn't.|Ode's dog is Lam's.|Kim came.",
        # And it need not.
        "Lam et al. (2020) and Ode et al. [4] agree.|See Fig. 2, p. 14, e.g. Oslo vs. Rome.",
        "Tolva Corp. (NYSE: TLV) hired Sgt. Ode and Jo Lam Jr. (left).|(It was late.)|Few came.",
        "The dept. said that approx. 40 left.|Tolva Inc. Chairman Ode stayed.",
        "1. Boil the water.|2. Add the rice.",
        # Closing marks and footnotes belong to their sentence.
        "He said «we won.»|She said « non. »|Er sagte: „Nein.“|Done.",
        "It fell.[1]|It rose.[2][3]|It held.[citation needed]|It sank.²|“It is gone.”[a]|Done.",
        "Sales fell.|iPhone sales rose.|eBay grew.|al-Amin agreed.",
        "iPhone sales rose at Tolva Inc. and fell elsewhere.|Yahoo! said so.",
        "We waited ... and waited . . . and left (!) at last…|Then it came.",
        "बंदरगाह बंद है।|नावें रुकी हैं।",
        "هل أغلق الميناء؟|نعم.",
        # As models write.
        "the Tolva board met.|it shut the U.S. pier.|Ode agreed.",
        "Ode shut the pier.|traders are cross.|ferries still sail.",
        "Ode shut the pier .|traders are cross .",
        "See Tolva.Com or tolva.org/News.Today for the .NET file notes.txt and v2.0 too.",
    ],
)
def test_sentences(marked):
    sentences = marked.split("|")
    for between in (" ", " \t\u00a0", "\r\n\r\n"):
        assert split_sentences(between.join(sentences)) == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["港が閉鎖された。", "船は止まった。"],
        ["Mr.Ode left in 2019.", "Traders met .", "It rained."],
    ],
)
def test_sentences_with_no_space_between_them(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("name", "last_words"),
    [
        ("sentence-ends", ["I.", "p.m.", "U.S.", "May.", "cross."]),
        ("abbreviations", ["eels.", "fell.", "agree.", "due."]),
        ("wrapped", ["ramp.", "pounds.", "done.", "season."]),
    ],
)
def test_files_as_people_save_them(cli, name, last_words):
    lines = cli("summarize", CASES / f"{name}.txt", "--model", "lead-9").out.splitlines()
    assert [line.split()[-1] for line in lines] == last_words
    assert " ".join(lines).split() == (CASES / f"{name}.txt").read_text().split()


PIECES = [*"..!?…。»'\"()-•,Aİ5", "[1]", "The", "u.s.", "Mr.", "ode", "a long run of words"]
texts = st.lists(st.sampled_from([*PIECES, *" \n\r\t\u2028", " ", " ", "\n"]), max_size=60)


@given(texts.map("".join))
def test_spans_cover_all_but_white_space_in_order(text):
    spans = sentence_spans(text)
    cuts = [0, *itertools.chain(*spans), len(text)]
    assert cuts == sorted(cuts)
    parts = [text[start:end] for start, end in itertools.pairwise(cuts)]
    assert not "".join(parts[::2]).strip()
    assert all(part.strip().splitlines() == [part] for part in parts[1::2])


@given(texts.map("".join))
def test_unwrapping_only_turns_line_breaks_into_spaces(text):
    changes = {pair for pair in zip(text, unwrap(text), strict=True) if pair[0] != pair[1]}
    assert changes <= {("\n", " "), ("\r", " ")}


PARAGRAPHS = [
    "The harbour board voted on Tuesday to close the north pier for the whole of the winter - a "
    "blow to traders - after Dr. Hilda Marsh of the Tolva Marine Institute found cracks in 2 of "
    "the piles. Repairs will take five months, and I think that Mr. Ode will pay for them.",
    "Ferries will sail from the South Quay until the work is done, said Jo Lam of Tolva Ferries.",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_wrapping_at_any_width_is_undone(newline, case):
    paragraphs = list(map(case, PARAGRAPHS))
    for width in range(32, 121):
        wrapped = "\n\n".join(textwrap.fill(part, width) for part in paragraphs)
        lines = unwrap(wrapped.replace("\n", newline)).splitlines()
        assert [" ".join(line.split()) for line in lines if line] == paragraphs, width


def test_a_wrapped_article_keeps_its_headline_and_bullets():
    lines = [
        "North pier to close for the winter as divers find cracks",
        "By Jo Lam",
        *PARAGRAPHS,
        "- The ferry ramp is shut to cars and lorries until the spring, and to walkers at night",
        "- fares stay as they are for all who hold a season ticket",
        "- Buses run",
    ]
    wrapped = "\n".join(textwrap.fill(line, 60) for line in lines)
    assert split_sentences(unwrap(wrapped)) == split_sentences("\n".join(lines))


@pytest.mark.parametrize(
    "lines",
    [
        ["North pier to close for the winter", *PARAGRAPHS, "What comes next", PARAGRAPHS[1]],
        ["Board votes to close the north pier", "Divers found cracks in two piles", "Fares hold."],
        ["board votes to close the north pier", "divers found cracks in two piles", "fares hold"],
        ["the board shut the pier on tuesday .", "divers found cracks in two piles ."],
        ["The board listed what it will need:", "• timber for the deck and the", "• steel piles."],
        [PARAGRAPHS[0], "The sea is wide and grey and deep,", "and we have piers to keep."],
        ["Apple holds its prices for the winter", "iPhone sales rose in the last quarter."],
    ],
)
def test_lines_that_were_not_wrapped_stay(lines):
    assert unwrap("\n".join(lines)) == "\n".join(lines)


def test_tokenized_copies_look_like_the_preprocessed_corpus():
    text = "Ode didn't say “yes”\nLam's dog ran."
    expected = "ode did n't say `` yes '' .\nlam 's dog ran ."
    assert lowercase_and_tokenize(text, "\n") == expected
