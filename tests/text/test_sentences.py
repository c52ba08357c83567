import itertools
import pathlib
import re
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


@pytest.mark.parametrize(
    ("name", "last_words"),
    [("stray-break", ["Monday.", "July.", "March."]), ("german-date", ["Tore.", "gleich.", "zu."])],
)
def test_a_stray_break_or_an_ordinal_ends_no_sentence(cli, name, last_words):
    lines = cli("summarize", CASES / f"{name}.txt", "--model", "lead-9").out.splitlines()
    assert [line.split()[-1] for line in lines] == last_words


@pytest.mark.parametrize(
    "marked",
    [
        "Am 24. Dezember ruht der Betrieb.|Der 1. FC Tolva feiert sein 100. Jubiläum.",
        "Das Fest dauert vom 3. bis 5. Juni.|Die Karten gibt es ab 3./4. Mai im Rathaus.",
        "Der Markt ist am 24.12. Treffpunkt der Stadt.|Er endet am 3. 1. 2021 um Mitternacht.",
        "Die Zahl der Gäste stieg auf 12.|Der Rat tagt seit 2019.|Gäste kamen zum 3. Mal.",
        "Die Stadt belegte Platz 3.|Danach sank die Zahl der Gäste auf 45.|Es regnete.",
        "Badet åbner den 3. juni.|Prisen er uændret.",
        "Koupaliště otevře 3. 5. 2021.|Vstupné zůstává.",
        # A number can still end a sentence.
        "Le nombre de blessés est monté à 12.|Les secours sont arrivés dans la nuit.",
        "The toll rose to 3.|May Lam said that Jo Ode was 45.|Police Chief Kim agreed.",
        "Tolva won on May 3.|Oslo Rovers lost by 2.|20 fans left.",
    ],
)
def test_ordinal_numbers(marked):
    assert split_sentences(marked.replace("|", " ")) == marked.split("|")


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n  "])
def test_one_break_before_any_lower_case_word_is_undone(newline):
    article = "\n".join(["North pier to close", *PARAGRAPHS, "What comes next", PARAGRAPHS[1]])
    expected = split_sentences(article)
    for space in re.finditer(" (?=[a-z])", article):
        if any(space.start() - article.find(part) in range(len(part)) for part in PARAGRAPHS):
            broken = article[: space.start()] + newline + article[space.end() :]
            assert split_sentences(unwrap(broken)) == expected, broken


@pytest.mark.parametrize(
    "text",
    [
        "Rain fell. The board gave the contract to\nTolva Ferries. Work starts soon.",
        "Rain fell. The board met,\nvoted\nand left. Work starts soon.",
        "Rain fell. The board voted to close the pier,\n\nwhich is cracked. Work starts soon.",
        "Rain fell. It sells in the U.S.\nand in Norway. Work starts soon.",
    ],
)
def test_other_breaks_inside_a_sentence_are_undone(text):
    article = f"{PARAGRAPHS[0]}\n\n{text}"
    assert unwrap(article) == PARAGRAPHS[0] + "\n\n" + text.replace("\n", " ")


@pytest.mark.parametrize(
    "lines",
    [
        ["North pier to close", "by Jo Lam", PARAGRAPHS[0]],
        [PARAGRAPHS[0].removesuffix(".") + ",", PARAGRAPHS[1]],
        ["What to look out for", PARAGRAPHS[1], PARAGRAPHS[0]],
        [PARAGRAPHS[0], "Bring these:", "warm boots", "a torch", "a map."],
        ["North pier to close", "", "van drivers must use the quay.", PARAGRAPHS[0]],
    ],
)
def test_headings_bylines_and_lists_keep_their_breaks(lines):
    assert unwrap("\n".join(lines)) == "\n".join(lines)
