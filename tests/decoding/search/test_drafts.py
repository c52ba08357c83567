"""A search with drafts finds what one without them finds, in fewer passes of the model."""

import collections
import dataclasses
import functools
import types

import jax
import numpy as np
import optax
import pytest

from catjax.decoding.generation.keywords import Keyword, tabulate
from catjax.decoding.search import drafts
from catjax.decoding.search.batch import Batch, Job, Replica
from catjax.decoding.search.constraints.runs import NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.program import Program
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, init_params
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec

PIECES = ["", "", *(f" {letter}" for letter in "abcdefghij")]
BOS, EOS, LENGTH = 0, 1, 10
SIZES = {"width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "mlp_width": 16}


def article(rng):
    """It counts up, with a jump now and then."""
    return (2 + np.cumsum(rng.choice([1, 3], LENGTH, p=[0.8, 0.2])) % 10).astype(np.int32)


@functools.cache
def replica():
    """A model that has learned to count, with all kinds of positions, so drafts are often right."""
    config = TransformerConfig(**SIZES, pre_norm=True, rotary=True, relative_buckets=8, dropout=0.0)
    module, rng = build(config, VocabSpec(len(PIECES), BOS)), np.random.default_rng(0)
    texts, lengths = np.stack([article(rng) for _ in range(32)]), np.full(32, LENGTH)
    batch = {"article_BxS": texts, "summary_BxT": texts}
    batch |= {"article_lengths_B": lengths, "summary_lengths_B": lengths}
    loss = jax.grad(lambda p: module.bind({"params": p}).predict(batch).nll_BxT.mean())
    step = jax.jit(lambda p: optax.tree.add_scale(p, -0.5, loss(p)))
    params = functools.reduce(lambda p, _: step(p), range(60), init_params(module, 0))
    tokenizer = types.SimpleNamespace(
        pieces=PIECES, eos_id=EOS, control_ids=[BOS], marker_ids=[], kind="bpe", unknown_id=0
    )
    return Replica(module, params, TokenProperties.of(tokenizer)).on(jax.devices()[0])


def search(plan, queries):
    """Returns each query's result, and the number of passes of the model."""
    queue = collections.deque(Job(query, n) for n, query in enumerate(queries))
    program = Program.of(replica().module, plan, queries[0])
    batch, found, passes = Batch(replica(), replica().encode, program, 2), {}, 0
    while queue or batch.jobs:
        batch.refill(queue)
        found |= {job.number: result for job, result in batch.advance(bool(queue), 1).items()}
        passes += 1
    return [found[n] for n in range(len(queries))], passes


@pytest.mark.parametrize(("beam", "most_passes"), [(1, 0.7), (3, 0.99)])
def test_drafts_change_only_the_number_of_passes(monkeypatch, beam, most_passes):
    monkeypatch.setattr("catjax.decoding.search.batch._FIRST_SLOTS", 8)  # So the cache must grow.
    rng, word = np.random.default_rng(1), types.SimpleNamespace(text="")
    queries = [
        Query(
            article(rng),
            rng.integers(5, LENGTH + 1, dtype=np.int32),
            tabulate([Keyword(word, ((int(rng.integers(2, 12)),),), whole=False)], {"": 2.0}, 4),
            np.int32(6),
            np.float32(1),
        )
        for _ in range(30)
    ]
    plan = Plan(BOS, beam, 12, n_best=beam, constraints=(NoRepeat(2),), draft=0)
    expected, passes = search(plan, queries)
    found, fewer = search(dataclasses.replace(plan, draft=3), queries)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.score, theirs.score, atol=1e-5)
        np.testing.assert_equal(ours[1:], theirs[1:])
    assert fewer < most_passes * passes


@pytest.mark.parametrize(
    ("written", "draft"),
    [
        ([], [5, 6]),
        ([9], [5, 6]),
        ([6], [7, 8]),
        ([8, 6], [4, 3]),
        ([7, 8, 6], [4, 3]),
        ([3], [5, 6]),
    ],
)
def test_a_draft_follows_the_longest_match(written, draft):
    query = types.SimpleNamespace(article_S=np.array([5, 6, 7, 8, 6, 4, 3, 9, 9]), article_length=7)
    tokens = jax.numpy.array([[*written, 6, 6, 6][:4]])
    live = types.SimpleNamespace(tokens_T=tokens, last=np.array([BOS, *written][-1:]))
    beams = types.SimpleNamespace(position=len(written), live=live)
    assert drafts.propose(query, beams, 2).tolist() == [[*live.last, *draft]]
