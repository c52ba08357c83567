"""Bans and lengths against exhaustive search, which reads the text with regular expressions."""

import functools
import itertools
import re

import jax
import numpy as np
import pytest

from catjax.decoding.generation.keywords import tabulate
from catjax.decoding.search.batch import Replica
from catjax.decoding.search.constraints.bans import Automaton
from catjax.decoding.search.constraints.runs import CopyLimit, NoRepeat
from catjax.decoding.search.lengths import LengthConstraint
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.scheduler import Scheduler
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, init_params
from catjax.models.transformer.config import TransformerConfig
from catjax.text.document import Document
from catjax.text.lengths import Lengths
from catjax.text.names.bans import Ban
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.spec import VocabSpec

BOS, EOS, LONGEST = 0, 1, 4


class Pieces:
    """As much of a tokenizer as the search needs."""

    eos_id, control_ids, marker_ids, extended, has_styles = EOS, (BOS,), (), 0, False
    kind, unknown_id = "bpe", 0

    def __init__(self, *pieces):
        self.pieces = ["", "", *pieces]

    encode = decode = str  # No character is unknown.

    def text(self, ids):
        return "".join(self.pieces[i] for i in ids)


WORDS = Pieces(" Jo", " j", "O", "-", " o'jo")
SENTENCES = Pieces(" Go", " Mr", " the", ".", "5")
EVERY = [ids for n in range(LONGEST) for ids in itertools.product(range(2, 7), repeat=n + 1)]
WIDE = Plan(BOS, 5**LONGEST + 2, LONGEST, n_best=len(EVERY))
SIZES = {"width": 8, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}
MODULE = build(TransformerConfig(**SIZES, pre_norm=True), VocabSpec(7, BOS))
PARAMS = init_params(MODULE, 3)
ARTICLE = [2, 3, 4, 3, 6]


def search(vocabulary, plan=WIDE, module=MODULE, params=PARAMS, **order):
    """Returns the score of each finished summary, best first."""
    query = Query(np.array(ARTICLE), np.int32(5), tabulate([], {}, 8), np.int32(0), np.float32(0))
    model = Replica(module, params, TokenProperties.of(vocabulary))
    with Scheduler(model.on, 1) as scheduler:
        future = scheduler.submit(module, plan, query._replace(**order))
        found = scheduler.wait([future])[0].result()
    rows = zip(found.tokens_T.tolist(), found.length, found.score, strict=True)
    return {tuple(ids[:n]): score for ids, n, score in rows if np.isfinite(score)}


@functools.cache
def log_p():
    """Of each token after each start of every summary, from the uncached model."""
    batch = {"summary_BxT": pad([[*ids, EOS] for ids in EVERY], LONGEST + 1)[0]}
    batch["article_BxS"], batch["article_lengths_B"] = pad([ARTICLE] * len(EVERY), len(ARTICLE))
    read = functools.partial(MODULE.apply, method=lambda model, x: model.read(x, False).logits)
    logits = jax.jit(read)({"params": PARAMS}, batch)
    return dict(zip(EVERY, np.asarray(jax.nn.log_softmax(logits)), strict=True))


@pytest.mark.parametrize("banned", [["jo"], ["j"], ["o"], ["j j"], ["jo-o", "joo"], ["o jo j"]])
def test_a_ban_forbids_its_words_and_no_others_and_changes_no_score(banned):
    automaton = Automaton(Ban(banned, Document("The j jo o")).forbidden, "j jo o", WORDS, WORDS)
    found = search(WORDS, bans=automaton.table(automaton.width))
    pattern = "|".join(rf"\b{re.sub('[ -]', '[^a-z]+', phrase)}\b" for phrase in banned)
    allowed = {ids for ids in EVERY if not re.search(pattern, WORDS.text(ids).lower())}
    assert set(found) <= allowed < set(EVERY)
    # The last token that the length limit permits may not even start a banned word.
    shorter = [ids for ids in allowed if len(ids) < LONGEST]
    expected = [log_p()[ids][range(len(ids) + 1), [*ids, EOS]].sum() for ids in shorter]
    np.testing.assert_allclose([found[ids] for ids in shorter], expected, atol=1e-4)


@pytest.mark.parametrize("constraint", [CopyLimit(1), NoRepeat(1)], ids=repr)
def test_repeats_and_the_span_cap_forbid_the_word_and_not_its_first_piece(constraint):
    vocabulary = Pieces(" a", " b", "c", "d", " e")  # The article is "a bc b e".
    found = search(vocabulary, Plan(BOS, WIDE.beam, LONGEST, WIDE.n_best, (constraint,)))

    def is_allowed(ids):
        words = vocabulary.text(ids).split()
        if constraint == NoRepeat(1):
            return len(set(words)) == len(words)
        return not {("a", "bc"), ("bc", "b"), ("b", "e")} & set(itertools.pairwise(words))

    assert [ids for ids in found if not is_allowed(ids)] == []
    assert [ids for ids in EVERY if is_allowed(ids) and len(ids) < LONGEST] == [
        ids for ids in EVERY if ids in found and len(ids) < LONGEST
    ]


def meets(text, lengths):
    sentences = re.findall(r".+?(?:(?<! Mr)\.(?= )|$)", text)
    words = [len(sentence.split()) for sentence in sentences]
    return (
        all(re.search(r"\w\.$", each) for each in sentences)
        and " the." not in text
        and len(words) == (lengths.sentences or len(words))
        and max(words) <= (lengths.sentence_words or 9)
        and sum(words) <= (lengths.max_words or 9)
    )


def test_a_wide_beam_finds_every_summary_of_the_ordered_lengths_without_compiling_again():
    compiled = set()
    orders = [(1, None, None), (2, None, None), (1, 2, None), (None, 1, None), (None, None, 2)]
    for lengths in itertools.starmap(Lengths, [*orders, (2, 1, 2), (3, None, None)]):
        found = search(SENTENCES, lengths=LengthConstraint.of(lengths, SENTENCES, -np.inf))
        # These are the texts whose sentences any reader would count alike.
        texts = {ids: SENTENCES.text(ids) for ids in EVERY}
        clear = [ids for ids in EVERY if not re.search(r"^\S|\.\.|Mr\.$|the\.5", texts[ids])]
        expected = [texts[ids] for ids in clear if meets(texts[ids], lengths)]
        assert [texts[ids] for ids in clear if ids in found] == expected
        assert bool(expected) == (lengths.sentences != 3)
        compiled.add(len(jax.devices()[0].client.live_executables()))
    assert len(compiled) == 1


def test_a_narrow_beam_keeps_an_early_full_stop_and_none_is_forced():
    """The model would write "Go" for ever, and gives a full stop a log p of about -15."""
    config = TransformerConfig(**SIZES, pre_norm=True, output_bias=True)
    model = (
        build(config, VocabSpec(7, BOS)),
        PARAMS | {"output_bias": np.r_[0, 0, 25, 22, 22, 10, 0.0]},
    )
    plan, lengths = Plan(BOS, 3, 12), Lengths(2, 4)
    (best,) = search(
        SENTENCES, plan, *model, lengths=LengthConstraint.of(lengths, SENTENCES, -np.inf)
    )
    assert meets(SENTENCES.text(best), lengths)
    assert not search(SENTENCES, plan, *model, lengths=LengthConstraint.of(lengths, SENTENCES, -8))
