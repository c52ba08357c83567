import pytest

from catjax.decoding.generation import clause_boundaries
from catjax.decoding.search.splices import FULL, NO_TOKEN
from catjax.text.tokenizers.words import WordTokenizer


def parts(sentence):
    """Returns all that may be kept of a sentence, by cutting its start or its end."""
    words = sentence.split()
    cuts = clause_boundaries.sentence_cuts(words)
    ends = [words[: i + 1] for i, cut in enumerate(cuts[:-2]) if cut.end < FULL]
    starts = [words[i:] for i, cut in enumerate(cuts) if i and cut.start < FULL]
    return [" ".join(part) for part in ends + starts]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The council closed the old pier, police said.", ["The council closed the old pier,"]),
        ("the council closed the old pier after a storm .", ["the council closed the old pier"]),
        ("But the council closed it.", ["the council closed it."]),
        ("On Monday, the council closed the old pier.", ["the council closed the old pier."]),
        ("The prize was last won by Ann, Bo and Cy.", []),
        ("If the council had closed the old pier, nobody would be hurt.", []),
        ("Leaked files show that Jo Reed, the mayor since 2011, held shares.", []),
        ("Jo Reed, who was elected in 2011, held shares.", []),
        ('She said "we have closed the pier, and it stays closed."', []),
    ],
)
def test_a_sentence_is_cut_only_where_a_statement_is_left(sentence, expected):
    assert parts(sentence) == expected


def test_the_table_follows_the_words_through_their_pieces(tokenizer):
    text = "Zoë Reed, 33, left.\nShe said “no.” Rain fell"
    table = clause_boundaries.tabulate(tokenizer.encode(text), tokenizer, 1.0, False, 64)

    def spelled(marks):
        return tokenizer.decode(table.token_S[marks & (table.token_S != NO_TOKEN)].tolist())

    sentences = [spelled(table.sentence_S == n).replace(" ", "") for n in range(3)]
    assert sentences == ["zoëreed,33,left.", "shesaid“no.”", "rainfell"]


def test_a_vocabulary_of_words_has_its_own_spaces():
    text = "Jo Reed's pier, at last, shut. Rain fell."
    words = WordTokenizer.train([text], 300, 5, ())
    table = clause_boundaries.tabulate(words.encode(text), words, 1.0, False, 16)
    first = table.token_S[(table.start_S == 0) & (table.token_S != NO_TOKEN)]
    assert words.decode(first.tolist()) == "jo rain"
