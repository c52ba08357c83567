"""The search against exhaustive search, which reads text and knows nothing of its bookkeeping."""

import dataclasses
import functools
import itertools
import re
import types

import jax
import numpy as np
import pytest

from catjax.config import DecodeConfig, TrainConfig
from catjax.decoding.generation.keywords import Keyword, tabulate
from catjax.decoding.search import batch
from catjax.decoding.search.batch import Replica
from catjax.decoding.search.constraints import enabled
from catjax.decoding.search.constraints.runs import CopyLimit, NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.program import Program
from catjax.decoding.search.scheduler import Scheduler
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, init_params
from catjax.models.pointer.config import LstmConfig
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.objectives.likelihood import Likelihood

PIECES = ["", "", "", " a", " b", "c", "-"]
BOS, EOS, MARKER, A, B, C, DASH = range(7)
PROPERTIES = TokenProperties.of(
    types.SimpleNamespace(
        pieces=PIECES, eos_id=EOS, control_ids=[BOS], marker_ids=[MARKER], kind="bpe", unknown_id=0
    )
)
MAX_LENGTH = 4
WIDE = Plan(BOS, beam=5**MAX_LENGTH, max_length=MAX_LENGTH, n_best=5)
ARTICLE = [A, MARKER, B, A, A, B, C]
SIZES = {"width": 8, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}
MODULE = build(
    TransformerConfig(**SIZES, pre_norm=True, rotary=True, copy_taps=2), VocabSpec(7, BOS)
)
PARAMS = init_params(MODULE, 3)
MODEL = Replica(MODULE, PARAMS, PROPERTIES)
UNNAMED = types.SimpleNamespace(text="")  # The search reads only the spellings of a keyword.


def text(ids):
    return "".join(PIECES[i] for i in ids)


def phrase(*spellings):
    return Keyword(UNNAMED, spellings, whole=True)


def piece(token):
    return Keyword(UNNAMED, ((token,),), whole=False)


def uses(keyword, ids):
    for spelling in map(text, keyword.spellings):
        start = r"(?<!\w)" if keyword.whole and spelling[0].isalpha() else ""
        if re.search(start + spelling + (r"(?!\w)" if keyword.whole else ""), text(ids)):
            return True
    return False


@functools.cache
def log_probabilities():
    """Of every summary that shows some text, from the uncached model. The limit ends for free."""
    tokens = range(MARKER, 7)
    every = [ids for n in range(MAX_LENGTH + 1) for ids in itertools.product(tokens, repeat=n)]
    every = [ids for ids in every if text(ids)]
    batch = {"summary_BxT": pad([[*ids, EOS] for ids in every], MAX_LENGTH + 1)[0]}
    batch["article_BxS"], batch["article_lengths_B"] = pad([ARTICLE] * len(every), len(ARTICLE))
    logits = jax.jit(
        functools.partial(MODULE.apply, method=lambda model, batch: model.read(batch, False).logits)
    )({"params": PARAMS}, batch)
    log_p = np.asarray(jax.nn.log_softmax(logits))
    return {
        ids: sum(row[t, token] for t, token in enumerate([*ids, EOS][:MAX_LENGTH]))
        for ids, row in zip(every, log_p, strict=True)
    }


def query(article=ARTICLE, keywords=(), beta=0.0, alpha=0.0, min_length=0, padded=8, **more):
    (ids,), (length,) = pad([article], padded)
    table = tabulate(keywords, {UNNAMED.text: beta}, 16)
    return Query(ids, length, table, np.int32(min_length), np.float32(alpha), **more)


def in_order_of_finishing(plan, queries, rows=1, model=MODEL, workers=1):
    devices = jax.devices() * workers
    with Scheduler(functools.cache(model.on), rows, devices=devices) as scheduler:
        pending = {scheduler.submit(model.module, plan, q): n for n, q in enumerate(queries)}
        while pending:
            for future in scheduler.wait(pending):
                yield pending.pop(future), future.result()


def search_all(plan, queries, *args, **options):
    found = dict(in_order_of_finishing(plan, queries, *args, **options))
    return [found[number] for number in range(len(queries))]


def search(plan, model=MODEL, **options):
    return search_all(plan, [query(**options)], model=model)[0]


def summaries(found):
    rows = zip(found.tokens_T, found.length, found.score, strict=True)
    return [tuple(ids[:n].tolist()) for ids, n, score in rows if np.isfinite(score)]


KEYWORDS = {
    "empty": [],
    "pieces": [piece(A), piece(C)],
    "multi-piece": [phrase((A, C, B))],
    "overlapping": [phrase((A, B)), phrase((B, A)), phrase((A,)), phrase((A, B, A))],
    "overlaps itself": [phrase((A, A, B))],
    "duplicate spellings": [phrase((A, B), (A, B), (A, C), (A,))],
    "after punctuation": [phrase((C,)), phrase((B, C), (C, C))],
    "too long to finish": [phrase((A, B, A, B, A)), piece(DASH)],
}


@pytest.mark.parametrize("keywords", KEYWORDS.values(), ids=KEYWORDS)
@pytest.mark.parametrize(
    ("beta", "alpha", "min_length"), [(0, 0, 0), (3, 0, 0), (12, 0, 0), (2, 1, 0), (12, 0.7, 3)]
)
def test_a_wide_beam_finds_the_best_summaries(keywords, beta, alpha, min_length):
    scores = {
        ids: (log_p + beta * sum(uses(k, ids) for k in keywords)) / (len(ids) + 1) ** alpha
        for ids, log_p in log_probabilities().items()
        if len(ids) >= min_length
    }
    best = sorted(scores, key=scores.get, reverse=True)[:5]
    found = search(WIDE, keywords=keywords, beta=beta, alpha=alpha, min_length=min_length)
    assert summaries(found) == best
    np.testing.assert_allclose(found.score, [scores[ids] for ids in best], atol=1e-4)
    used = [[uses(keyword, ids) for keyword in keywords] for ids in best]
    assert found.used_N[:, : len(keywords)].tolist() == used


def test_a_wide_beam_finds_the_best_under_bottom_ups_penalties(monkeypatch):
    config = LstmConfig(width=4, embedding_width=4, pointer="mixed")
    module = build(config, VocabSpec(7, BOS, EOS))
    params, article = init_params(module, 0), [A, B]
    every = list(log_probabilities())
    batch = {"summary_BxT": pad([[*ids, EOS] for ids in every], MAX_LENGTH + 1)[0]}
    batch["article_BxS"], batch["article_lengths_B"] = pad([article] * len(every), 2)
    batch["summary_lengths_B"] = np.array([min(len(ids) + 1, MAX_LENGTH) for ids in every])

    def measure(row):
        model, row = module.bind({"params": params}), jax.tree.map(lambda x: x[None], row)
        return Likelihood(TrainConfig(), False)(model, row, False)[1], model.backbone.read(
            row, False, False
        ).log_attention[0]

    scores = {}
    for ids, nll, log_a in zip(
        every, *jax.device_get(jax.jit(jax.vmap(measure))(batch)), strict=True
    ):
        excess = np.maximum(np.exp(log_a[: len(ids) + 1]).sum(0), 1).sum() - len(article)
        scores[ids] = (9 * (C in ids) - nll) / ((5 + len(ids) + 1) / 6) ** 0.9 - 0.7 * excess
    best = sorted(scores, key=scores.get, reverse=True)[:5]
    plan = dataclasses.replace(WIDE, length_offset=5)
    model = Replica(module.clone(coverage_penalty=0.7), params, PROPERTIES)
    # It follows an article that was longer, and whose last positions were attended to many times.
    monkeypatch.setattr("catjax.decoding.search.batch._ARTICLE_STEP", 2)
    asked = {"keywords": [piece(C)], "beta": 9, "alpha": 0.9}
    queries = [query([A, B, C], min_length=4, **asked), query(article, **asked)]
    _, found = search_all(plan, queries, model=model)
    assert summaries(found) == best and max(map(len, best)) > 1
    np.testing.assert_allclose(found.score, [scores[ids] for ids in best], atol=1e-4)


def grams(ids, n):
    words = text(ids).split()
    return [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]


@pytest.mark.parametrize(("copy", "repeat"), [(2, 0), (0, 2), (1, 1)])
def test_constraints_ban_what_they_should(copy, repeat):
    plan = Plan(
        BOS,
        WIDE.beam,
        MAX_LENGTH,
        WIDE.beam,
        enabled(DecodeConfig(max_copy_words=copy, no_repeat_ngram=repeat)),
    )
    found = set(summaries(search(plan, min_length=MAX_LENGTH)))

    def breaks_a_rule(ids, article):
        copies = copy and set(grams(ids, copy + 1)) & set(grams(article, copy + 1))
        return bool(copies or (repeat and len(set(grams(ids, repeat))) < len(grams(ids, repeat))))

    assert not [ids for ids in found if breaks_a_rule(ids, ARTICLE) and text(ids).startswith(" ")]
    # The last token that the limit permits may not even start a forbidden word, as "b" starts "bc".
    plain = {ids for ids in itertools.product([MARKER, A, B], repeat=MAX_LENGTH) if text(ids)}
    allowed = {ids for ids in plain if not breaks_a_rule(ids, ARTICLE)}
    assert {ids for ids in allowed if ids[-1] == A} <= found and allowed != plain


def test_a_phrase_survives_a_beam_of_one():
    plan, wanted = Plan(BOS, beam=1, max_length=6), phrase((B, DASH, C, A))
    assert not uses(wanted, summaries(search(plan, keywords=[wanted]))[0])
    assert uses(wanted, summaries(search(plan, keywords=[wanted], beta=80))[0])


@pytest.mark.parametrize("stopping", ["exact", "early"])
def test_a_summary_depends_on_neither_its_batch_nor_its_padding_nor_its_device(
    stopping, monkeypatch, use_devices
):
    plan = Plan(BOS, 3, 12, n_best=2, constraints=(CopyLimit(2), NoRepeat(2)), stopping=stopping)
    rng, lists = np.random.default_rng(0), list(KEYWORDS.values())
    asked = [
        {"article": rng.integers(MARKER, 7, rng.integers(1, 9)), "keywords": lists[i % 8]}
        | {"beta": 3.0, "alpha": 0.5, "min_length": rng.integers(12)}
        | {"max_length": np.int32(12 - i % 3)}  # An exact search runs to the limit.
        for i in range(23)
    ]
    alone = [search(plan, **options) for options in asked]
    assert len({found.length[0] for found in alone}) > 2

    # Rows are refilled two at a time.
    monkeypatch.setattr(batch, "_ROWS_PER_REFILL", 2)
    queries = [query(**options, padded=16) for options in asked]
    use_devices(2)
    on_two_devices = search_all(plan, queries, 4)
    use_devices(1)

    # The cache grows and shrinks, and at last the batch shrinks.
    monkeypatch.setattr(batch, "_FIRST_SLOTS", 5)
    monkeypatch.setattr(batch, "LARGE_MODEL", 0)
    monkeypatch.setattr(batch, "_RELEASES_FROM", 0)
    shapes, advance = [], batch.Batch.advance

    def watched(self, *args):
        ended = advance(self, *args)
        shapes.append(self._state.positions_BxC.shape)
        return ended

    monkeypatch.setattr(batch.Batch, "advance", watched)
    monkeypatch.setattr(batch, "_SHRINK", 2)
    resized = search_all(plan, queries, 4)
    rows, slots = np.diff(shapes, axis=0).T
    assert rows.min() < 0
    assert slots.min() < 0 < slots.max()
    for one, other in zip(alone * 2, on_two_devices + resized, strict=True):
        assert summaries(one) == summaries(other)
        np.testing.assert_allclose(one.score, other.score, atol=1e-4)


def test_a_finished_article_gives_up_its_row():
    plan = Plan(BOS, beam=1, max_length=40, stopping="early")
    queries = [query(min_length=40), query(), query(), query()]
    found = in_order_of_finishing(plan, queries, 2, model=biased(EOS))
    assert [number for number, _ in found] == [1, 2, 3, 0]


def test_two_batches_share_a_device_and_a_repeated_article_is_encoded_once(monkeypatch):
    plan = Plan(BOS, beam=2, max_length=6)
    queries = [query(keywords=keywords, beta=9) for keywords in KEYWORDS.values()]
    alone = [summaries(found) for found in search_all(plan, queries)]
    assert len(set(map(tuple, alone))) > 2

    calls, encode = [], Replica.encode
    monkeypatch.setattr(Replica, "encode", lambda *args: calls.append(1) or encode(*args))
    assert [summaries(found) for found in search_all(plan, queries, workers=2)] == alone
    assert 1 <= len(calls) <= 2  # Both may start before either has finished.


def test_beta_and_keywords_do_not_recompile():
    search(WIDE)
    beam_search = Program.of(MODULE, WIDE, query()).search
    compiled = beam_search._cache_size()
    search(WIDE, keywords=KEYWORDS["overlapping"], beta=0.3, alpha=0.2, min_length=1)
    assert beam_search._cache_size() == compiled > 0


def biased(favourite):
    module = build(dataclasses.replace(MODULE.config, output_bias=True), VocabSpec(7, BOS))
    return Replica(module, PARAMS | {"output_bias": 50 * np.eye(7)[favourite]}, PROPERTIES)


@pytest.mark.parametrize(("favourite", "truncated"), [(EOS, False), (MARKER, True), (A, True)])
def test_a_summary_is_never_empty_and_is_marked_if_cut(favourite, truncated):
    found = search(Plan(BOS, 1, 3), biased(favourite))
    assert text(summaries(found)[0]).strip()
    assert found.truncated[0] == truncated


def test_a_cut_summary_beats_an_unlikely_short_one():
    assert summaries(search(Plan(BOS, 40, 3), biased(A))) == [(A, A, A)]


def test_a_beam_with_every_token_banned_ends_before_the_minimum():
    properties = PROPERTIES._replace(
        control=PROPERTIES.control.at[np.array([MARKER, C, DASH])].set(True)
    )
    model = Replica(MODULE, PARAMS, properties)
    found = search(Plan(BOS, 2, 8, constraints=(NoRepeat(1),)), model, min_length=6)
    assert sorted(summaries(found)[0]) == [A, B]


@pytest.mark.parametrize(("platform", "most"), [("cpu", 64 + 16), ("gpu", 64 // 4 + 4)])
def test_the_host_waits_for_the_device_about_once_a_refill(monkeypatch, platform, most):
    """Each article ends at a step of its own, so that few share a round trip by luck."""
    module = biased(EOS).module
    module = module.clone(config=dataclasses.replace(module.config, platform=platform))
    model, waits = dataclasses.replace(biased(EOS), module=module), []
    for name in ("device_get", "block_until_ready"):
        real = getattr(jax, name)
        monkeypatch.setattr(jax, name, lambda x, real=real: waits.append(1) or real(x))
    lengths = [1 + 7 * i % 40 for i in range(64)]
    queries = [query(min_length=length) for length in lengths]
    found = search_all(Plan(BOS, 1, 41, stopping="early"), queries, rows=16, model=model)
    assert [each.length[0] for each in found] == lengths
    assert len(waits) <= most
