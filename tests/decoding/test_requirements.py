"""Bans and lengths from the call to the text, with the tiny models that the release stored."""

import functools
import json
import pathlib
import random
import re
import unicodedata

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import catjax
from catjax.decoding.search.constraints.bans import Automaton
from catjax.decoding.summarizer import Summary
from catjax.models import exported
from catjax.text.document import Document
from catjax.text.names.bans import Ban

MODELS = pathlib.Path(__file__).parents[1] / "release/4df2e10/models"
LINES = (MODELS.parent / "articles.jsonl").read_text().splitlines()
ARTICLES = [json.loads(line)["article"] for line in LINES]
NEWS = "Jo Reed shut the old pier on Monday after a storm. Rain fell. Ms Reed left. The sea rose."


@functools.cache
def model(name):
    return catjax.load(MODELS / name)


@functools.cache
def tokenizer_of(name):
    return exported.load(MODELS / name).vocabulary.tokenizer


def words(text):
    return re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", text).lower())


@pytest.mark.parametrize("name", ["cat", "t5", "rewriting"])
def test_no_banned_word_appears_even_if_it_is_required(name):
    chance, articles = random.Random(0), ARTICLES * 6
    lines = json.loads((MODELS.parent / "expected.json").read_text())["models"][name]["lines"]
    plain = [line["summary"] for line in lines] * 6
    banned = [[chance.choice([w, w.upper()]) for w in chance.sample(words(x), 2)] for x in plain]
    required = [each[:1] * (i % 2) for i, each in enumerate(banned)]
    order = {"banned": banned, "required": required, "given_beta": 1}
    found = model(name).decode(articles, "bullets", n_best=2, raw=True, **order)
    for summary, bans, needed in zip(found, banned, required, strict=True):
        assert summary.summary and summary.keywords_missing == tuple(needed)
        for each in (summary, *summary.alternatives):
            assert not set(words(each.summary)) & {word.lower() for word in bans}


@jax.jit
def is_stopped(table, ids, length):
    """Says whether the table bans one of the tokens, or the end after them."""

    def step(i, carry):
        scores = table.ban(None, carry[0], jnp.zeros(len(table.flags_V)))
        return table.advance(None, carry[0], ids[i], False), carry[1] | (scores[ids[i]] == -np.inf)

    state, stopped = jax.lax.fori_loop(0, length, step, (table.start(None), False))
    return stopped | ~table.may_end(None, state)


@pytest.mark.parametrize("name", ["cat", "t5", "pointer-generator"])
@given(
    before=st.sampled_from(["", "the ", 'the "', "mill-", "hall. (", "Rain\n", "the “"]),
    word=st.sampled_from(["Ana", "ANA", "hall", "Hall", "Ibáñez", "ibáñez"]),
    after=st.sampled_from(["", " fell", "'s", "’s", ",", "-mill", "\nRain"]),
)
def test_the_search_stops_a_banned_name_in_any_surroundings(name, before, word, after):
    article, tokenizer = "Ana Hall met Ibáñez and Anas in the halls.", tokenizer_of(name)
    own = tokenizer.for_article(f"{article} {before}{word}{after}")
    automaton = Automaton(
        Ban(["ibanez", "Ana Hall"], Document(article)).forbidden, article, tokenizer, own
    )
    assume(own.decode(own.encode(word)).lower() == word.lower() or "ñ" in word)  # T5 lacks "H".
    for text, stopped in (before + word + after, True), ("the halls sold", False):
        ids = own.encode(text)
        assert is_stopped(automaton.table(automaton.width), np.resize(ids, 64), len(ids)) == stopped


def test_ordered_lengths_are_met_or_reported():
    orders = {"sentences": [1, 2, 1, None, 30], "sentence_words": [3, 4, None, None, 2]}
    orders["max_words"] = [None, None, None, 3, None]
    *met, unmet = model("cat").decode(
        [*ARTICLES, ARTICLES[0]], "bullets", batch_size=1, raw=True, **orders
    )
    sizes = [[len(line.split()) for line in each.summary.split("\n")] for each in met]
    assert [each.unmet for each in met] == [()] * 4 and "sentences" in unmet.unmet
    assert list(map(len, sizes[:3])) == [1, 2, 1]
    assert max(sizes[0]) <= 3 and max(sizes[1]) <= 4 and sum(sizes[3]) <= 3


def test_many_sentences_are_written_from_consecutive_parts():
    article = " ".join(ARTICLES[:2])
    (found,) = model("cat").decode(
        article, "bullets", sentences=5, max_words=24, batch_size=1, raw=True
    )
    lines = found.summary.split("\n")
    assert len(lines) == 5 and len(found.summary.split()) <= 24 and not found.unmet
    assert "Cy" in " ".join(lines[:3]) and "Di" in " ".join(lines[3:])


def test_a_summary_is_no_longer_than_its_article():
    articles = ["Rain fell.", "Bo sold mills.", "Rain"]
    found = model("cat").decode(articles, "bullets", batch_size=1, min_length=9, raw=True)
    for each, article in zip(found, articles, strict=True):
        assert 0 < len(each.summary.split()) <= len(article.split())
        assert set(each.unmet) <= {"min_length"}


def test_sentence_rewriting_keeps_whole_sentences():
    one, short = model("rewriting").decode(
        ARTICLES[:1] * 2, "bullets", sentences=[1, None], max_words=[None, 5], raw=True
    )
    assert (one.summary, one.unmet) == (short.summary, short.unmet) == ("cy opened the hall", ())


@pytest.mark.parametrize(
    ("order", "text", "unmet"),
    [
        ({"banned": "jo reed"}, "Rain fell.\nThe sea rose.", ()),
        ({"sentences": 1, "sentence_words": 5}, "Rain fell.", ()),
        ({"sentences": 3, "max_words": 13}, "Rain fell.\nMs Reed left.\nThe sea rose.", ()),
        ({"sentences": 3, "banned": "Reed"}, "Rain fell.\nThe sea rose.", ("sentences",)),
        ({"sentence_words": 1, "banned": "the,rain"}, "Ms Reed left.", ("sentence_words",)),
        ({"banned": "reed,rain,sea"}, "", ("banned",)),
    ],
)
def test_lead_passes_over_sentences(order, text, unmet):
    (found,) = catjax.load("lead-2").decode(NEWS, **order)
    assert (found.summary, found.unmet) == (text, unmet)


def test_the_flags_replace_a_records_order_and_a_failure_gets_a_notice(cli, jsonl):
    file = jsonl("a.jsonl", [{"article": NEWS, "sentences": n, "max_words": 1} for n in (1, 3)])
    flags = "--ban", "pier,x y", "--ban", "rain", "--max-words", 9, "--output", "-"
    done = cli("summarize", file, "--model", "lead-3", *flags)
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert (rows[0]["summary"], rows[0]["unmet"], rows[1]["unmet"]) == (
        "Ms Reed left.",
        [],
        ["sentences"],
    )
    assert "line 2: requirements not met: sentences" in done.err
    assert "1 of 2 summaries do not meet their requirements" in done.err


def test_a_misspelled_name_is_passed_over_or_searched_again(answer):
    trained, article = exported.load(MODELS / "cat"), "Rain fell on Tikrit."
    found = answer(trained, article, ["Rain on Ikrit", "Rain fell"], banned="Tikrit", n_best=2)
    assert (found.summary, found.alternatives, len(answer.queries)) == ("Rain fell", (), 1)
    assert answer(trained, article, ["Rain on Ikrit"], banned="Tikrit").unmet == ("banned",)
    ids = trained.vocabulary.tokenizer.encode("on Ikrit")
    stopped = [is_stopped(query.bans, np.resize(ids, 64), len(ids)) for query in answer.queries]
    assert stopped == [False, True, True, True]


@pytest.mark.parametrize(
    ("text", "again"),
    [
        ('He said "not yet" A judge left.', True),
        ("It is in the U.S. Rain fell.", True),
        ("He left the U.S. Navy.", False),
        ('He said "not yet." A judge left.', False),
    ],
)
def test_two_sentences_that_pass_for_one_are_searched_again_once(start, text, again):
    retry = start(exported.load(MODELS / "t5"), f"The U.S. Navy. {NEWS}", max_words=9).retry
    assert retry.update(Summary(text), Summary(text)) == retry.bans_ambiguous_ends == again
    assert not retry.update(Summary(text), Summary(text))
