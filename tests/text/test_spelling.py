"""Summaries go through a tokenizer and back, as if a model had written them."""

import pathlib
import string

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, normalizers, pre_tokenizers

from catjax.config import DataConfig
from catjax.text.spacing import attach_punctuation
from catjax.text.spelling import Speller
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.pretrained import Layout, PretrainedTokenizer

CASES = pathlib.Path(__file__).parents[1] / "cases"
SPECIAL = ["<pad>", "</s>", "<unk>"]


def pretrained(model):
    model.add_special_tokens(SPECIAL)
    layout = Layout(model.get_vocab_size(), 0, 1, 0, "", None, False)
    return PretrainedTokenizer.of(model.to_str(), layout)


def like_t5():
    """It has the pipeline of the real one, and lacks the same characters."""
    characters = set(string.printable.strip() + "▁£°áéóöü’“”авдеиклмнорсту") - set("<{}~^\\`")
    pieces = [(piece, -1.0) for piece in [*SPECIAL, *sorted(characters)]]
    model = tokenizers.Tokenizer(models.Unigram(pieces, unk_id=2))
    model.normalizer = normalizers.Sequence([normalizers.Nmt(), normalizers.NFKC()])
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    model.pre_tokenizer, model.decoder = pre_tokenizers.Sequence(steps), decoders.Metaspace()
    return pretrained(model)


def like_bart():
    pieces = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    model = tokenizers.Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, []))
    model.pre_tokenizer, model.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    return pretrained(model)


T5, BART = like_t5(), like_bart()


def written(tokenizer, summary, article, keywords=()):
    return Speller(tokenizer, article, keywords).restore(
        tokenizer.decode(tokenizer.encode(summary))
    )


COPIED = [
    ((CASES / "accents.txt").read_text(), "Søren Dvořák designed Lucía Ibáñez's ¥900m library."),
    ((CASES / "less-than.txt").read_text(), "<5% of homes have one. Grants of £500 are offered."),
    ("Paweł Wałęsa beat Żółć in Łódź.", "Żółć lost Łódź to Wałęsa."),
    ("Дмитрий Жуков left Известия for Правда.", "Правда hired Жуков from Известия."),
    ("The Ελευθερία sank near Σύρος, far from Αθήνα.", "A ship sank near Σύρος, the Ελευθερία."),
    (
        "任天堂 opened in 京都 and 索尼 closed in 東京.",
        "索尼 closed in 東京, 任天堂 opened in 京都.",
    ),
    ("She posted 👍🏽 first, and he wrote 👨‍👩‍👧 back.", "He wrote 👨‍👩‍👧 when she posted 👍🏽."),
    ("Type {user} or ~/a^2 in C:\\data.", "C:\\data takes ~/a^2 or {user}."),
    ("Acme™ waited… 2½ years for its ﬁrst 9 m² at 20℃.", "Acme™ got 9 m² at 20℃ in 2½ years…"),
    ("It rose by 10² and fell by 102 units.", "It fell by 102 units and rose by 10²."),
    ("Møller scored, Mıller saved and Müller left.", "Mıller saved before Møller scored."),
    ("The tag </s> ends and <b> starts.", "<b> starts and </s> ends."),
    ("Poems by लता मंगेशकर and محمود درويش sold.", "محمود درويش sold, as did Poems by लता मंगेशकर"),
    ("He said don´t go to Wal\u200bes.", "Don´t go to Wal\u200bes."),
    ("Ο δήμαρχος άνοιξε τη νέα βιβλιοθήκη της πόλης μας χθες το πρωί με τον υπουργό.",) * 2,
]


@pytest.mark.parametrize(("article", "summary"), COPIED, ids=range(len(COPIED)))
def test_a_copied_word_keeps_its_spelling(article, summary, tokenizer):
    assert T5.decode(T5.encode(summary)) != summary
    for each in (T5, T5.for_training(), BART, tokenizer):
        assert written(each, summary, article) == summary


WORDS = st.text("aZ5é-<½™ﬁłŁЖж東👍.", min_size=1, max_size=6)


@given(st.lists(WORDS, min_size=1, max_size=8), st.data())
def test_any_run_of_an_articles_words_comes_back(words, data):
    phrases = [f"before{n} {word} after{n}" for n, word in enumerate(words)]
    summary = " ".join(phrases[data.draw(st.integers(0, len(words) - 1)) :])
    assert written(T5, summary, " ".join(phrases)) == summary


@given(st.lists(st.integers(2, len(BART.pieces) - 1)), st.lists(WORDS))
def test_no_tokens_leave_a_replacement_character(ids, words):
    for each in (T5, BART):
        text = each.decode([i % len(each.pieces) for i in ids])
        assert "\ufffd" not in Speller(each, " ".join(words)).restore(text)


def test_known_text_has_the_librarys_tokens_and_an_unknown_token_shows():
    library, text = tokenizers.Tokenizer.from_str(T5.definition), "Lucía is <5 ft, José isn't."
    assert T5.encode(text) == library.encode(text).ids
    assert T5.decode([*T5.encode(text), T5.eos_id]) == "Luc\ufffda is \ufffd5 ft, José isn't."


@pytest.mark.parametrize(
    ("summary", "article", "expected"),
    [
        ("Muñoz won", "Smith won <5 games.", "Mu[UNK]oz won"),
        ("Visit 京都", "Both 東京 and 大阪 grew.", "Visit [UNK]"),
        ("Visit 京都", "東京 grew.", "Visit 東京"),
        ("mayor pawe東 won", "Paweł won.", "mayor Paweł won"),
        ("Office space", "The ofﬁce is big.", "Ofﬁce space"),
        ("just 5% of homes", "Only <5% of homes.", "just <5% of homes"),
        ("It closes at 5 today", "Only <5% of homes.", "It closes at 5 today"),
        ("Luca Ibáez spoke", "Then Lucía Ibáñez left.", "Lucía Ibáñez spoke"),
        ("Luca left", "Lucía came and Luca went.", "Luca left"),
        ("Walesa's Lodz", "Wałęsa runs Łódź.", "Wałęsa's Łódź"),
        ("Sales rose", "Sales of rosé grew.", "Sales rose"),
        ("O'Neill won't", "O’Neill will not.", "O’Neill won't"),
    ],
)
def test_a_word_that_was_not_copied_exactly(summary, article, expected):
    assert written(T5, summary, article) == expected


def test_a_keyword_spells_what_the_article_lacks():
    assert written(T5, "Łódź grew", "The town grew.", ["Łódź"]) == "Łódź grew"
    assert written(T5, "Lodz grew", "Then Łódź grew.", ["Lodz"]) == "Lodz grew"


def test_case_changes_only_for_a_name_that_the_model_could_not_know(tokenizer):
    article = "Élite runners met in Łódź on Monday at a café."
    assert written(tokenizer, "élite łódź monday Café", article) == "élite Łódź monday Café"


@pytest.mark.parametrize("text", ["Łódź", "Москва", "it’s late", "a single 🎉 on"])
def test_a_character_that_lost_a_byte_is_mended(text):
    article, ids = "In Łódź and Москва it’s late for a single 🎉 on air.", BART.encode(text)
    for lost, byte in enumerate(text.encode()):
        if byte > 127:
            broken = BART.decode(ids[:lost] + ids[lost + 1 :])
            assert "\ufffd" in broken and Speller(BART, article).restore(broken) == text


def test_an_articles_own_replacement_character_stays():
    assert written(BART, "The caf\ufffd shut", "A caf\ufffd shut.") == "The caf\ufffd shut"


def test_a_training_target_marks_what_the_article_will_fill():
    article, summary = (CASES / "accents.txt").read_text(), "Ibáñez opened it\nIt cost ¥900 million"
    encoded = EncodedArticle(article, "bullets", ControlValues(), T5.for_training(), DataConfig())
    target = encoded.tokenizer.decode(encoded.target(summary, None)).replace("\n ", "\n")
    assert Speller(encoded.tokenizer, article).restore(target) == summary


def test_a_cut_article_is_seen_to_the_end_of_a_word():
    config = DataConfig(max_article_tokens=12)
    assert (
        EncodedArticle("In Łódź trams run.", "long", ControlValues(), T5, config).seen_text
        == "In Łódź trams"
    )


@pytest.mark.parametrize(
    ("summary", "article", "expected"),
    [
        ("Jo 's up 5 % , is n't he ?\nyes .", "Jo is up.", "Jo's up 5%, isn't he?\nyes."),
        ("he left ( again ) .", "No marks", "he left ( again)."),
        ("a .5 gain ... on .com , 'sorry' :)", "It rose.", "a .5 gain ... on .com, 'sorry' :)"),
        ("jo 's up , too .", "mr. jo of the u.s. is up today .", "jo 's up , too ."),
        ("Quoi ? Rien .", "Quoi ? Rien du tout.", "Quoi ? Rien."),
        (
            'he left . "no," she said . iPhones sold .',
            "Hi.",
            'He left. "No," she said. iPhones sold.',
        ),
        ("he left .", "By . Smith left. Rain fell.", "he left."),
    ],
)
def test_punctuation_is_spaced_as_in_the_article(summary, article, expected):
    assert attach_punctuation(summary, article) == expected


@pytest.mark.parametrize("generated, name", [("Gudni", "Guðni"), ("Weissmann", "Weißmann")])
def test_a_transliterated_name_gets_the_articles_spelling(generated, name):
    assert written(BART, f"They met {generated}.", f"They met {name} today.") == f"They met {name}."
