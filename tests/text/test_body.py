"""Body text is told from captions, bylines, headings and tables."""

import pytest

from catjax.text.document import Document
from catjax.text.treebank import lowercase_and_tokenize

BODY = [
    "The harbour board voted to close the north pier for five months of repairs.",
    "By May, divers had found 14 cracks in 3 of the 20 piles.",
    "No.",
    "The picture on the left (a gift) was sold by the board.",
    "The board must publish the cost of the repairs to the piles; and",
    "Marsh said: 'We have waited long enough for these repairs'",
]


@pytest.mark.parametrize(
    "line",
    [
        "By Jo Reed",
        "By Jo Reed and Bo Li.",
        "The Gazette's Jo Reed contributed to this report.",
        "Reporting by Jo Reed; editing by Bo Li.",
        "The north pier at dawn Photograph: Jo Reed/Harbour Press.",
        "Hilda Marsh (left) inspects the piles with a diver.",
        "Hilda Marsh, pictured in May, inspects the piles.",
        "Divers inspect the piles of the north pier on Monday .",
        "What the repairs will cost",
        "THE REPAIRS.",
        "| North pier | closed until May. |",
        "North pier\tclosed\tuntil May.",
        "North pier     closed     until May.",
        "North pier 120 14 3.5% 1998.",
    ],
)
def test_one_line_among_body_text(line):
    document = Document("\n\n".join([BODY[0], line, *BODY[1:]]))
    kept = [text for text, keep in zip(document.sentences, document.is_body, strict=True) if keep]
    assert kept == BODY


@pytest.mark.parametrize(
    "text",
    [
        lowercase_and_tokenize(" ".join(BODY[:3]), " "),
        " ".join(BODY[:2]).upper(),
        "so the pier is closed\nand the divers are back\nthanks for listening",
        "港の委員会はNHKに語った。桟橋は閉鎖される。",
        f"{BODY[0][:-1]} . {BODY[1]}",
        "    The harbour board voted to close\n    the north pier for five months of\n    repairs.",
    ],
)
def test_a_texts_own_convention_is_not_held_against_it(text):
    assert all(Document(text).is_body)
