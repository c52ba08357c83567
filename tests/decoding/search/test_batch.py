"""A query's result does not depend on what else its batch holds or has held."""

import collections
import dataclasses
import functools
import types

import jax
import numpy as np
import pytest

from catjax.decoding.generation.keywords import tabulate
from catjax.decoding.search.batch import Batch, Job, Replica
from catjax.decoding.search.constraints.runs import NoRepeat
from catjax.decoding.search.plan import NO_LIMIT, Plan, Query, compiled_length
from catjax.decoding.search.program import Program, lru_cache
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, init_params
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec

PIECES = ["", "", *(f" {letter}" for letter in "abcdefg"), "s"]
BOS, EOS, ROWS, MAX_LENGTH = 0, 1, 3, 12


@functools.cache
def replica():
    config = TransformerConfig(width=8, heads=2, encoder_layers=1, decoder_layers=1, mlp_width=8)
    module = build(config, VocabSpec(len(PIECES), BOS))
    tokenizer = types.SimpleNamespace(
        pieces=PIECES, eos_id=EOS, control_ids=[BOS], marker_ids=[], kind="bpe", unknown_id=0
    )
    model = Replica(module, init_params(module, 1), TokenProperties.of(tokenizer))
    return model.on(jax.devices()[0])


def random_query(rng):
    article = rng.integers(2, len(PIECES), 8, np.int32)
    length, min_length = rng.integers(1, [9, MAX_LENGTH + 1], dtype=np.int32)
    return Query(
        article, length, tabulate([], {}, 4), min_length, np.float32(rng.choice([0, 1, 2]))
    )


keep = lru_cache(8)


def new_batch(plan, query):
    keep(program := Program.of(replica().module, plan, query))
    return Batch(replica(), replica().encode, program, ROWS)


def alone(plan, query):
    batch = new_batch(plan, query)
    batch.refill(collections.deque([job := Job(query, 0)]))
    while not (ended := batch.advance(False, NO_LIMIT)):
        pass
    return ended[job]


def assert_same(found, expected):
    length = expected.length[0]
    assert found.tokens_T[0, : found.length[0]].tolist() == expected.tokens_T[0, :length].tolist()
    assert found.truncated[0] == expected.truncated[0]
    np.testing.assert_allclose(found.score, expected.score, atol=1e-5)


@pytest.mark.parametrize(("beam", "first_slots"), [(1, 6), (3, 4)])
def test_any_order_of_arrivals_and_cancellations_gives_each_query_its_own_result(
    monkeypatch, beam, first_slots
):
    monkeypatch.setattr("catjax.decoding.search.batch._FIRST_SLOTS", first_slots)
    plan, rng = Plan(BOS, beam, MAX_LENGTH, constraints=(NoRepeat(2),)), np.random.default_rng(0)
    queries = [random_query(rng) for _ in range(20)]
    expected = [alone(plan, query) for query in queries]
    batch, queue, slots = new_batch(plan, queries[0]), collections.deque(), []
    submitted, finished, cancelled = set(), set(), set()
    for turn in range(500):
        # Bursts alternate with quiet spells, in which the cache can shrink.
        if turn < 400 and rng.random() < (0.7 if turn % 40 < 15 else 0.05):
            number = rng.integers(len(queries))
            queue.append(Job(queries[number], number))
            submitted.add(queue[-1])
        batch.refill(queue)
        if not batch.jobs:
            continue
        for job in batch.jobs.values():
            if rng.random() < 0.1:
                job.cancelled.set()
        for job, found in batch.advance(bool(queue), int(rng.integers(4))).items():
            if found is None:
                assert job.cancelled.is_set()
                cancelled.add(job)
            else:
                assert_same(found, expected[job.number])
                finished.add(job)
        slots.append(batch._state.positions_BxC.shape[1])
    assert finished | cancelled == submitted
    assert min(len(finished), len(cancelled)) > 20
    assert np.diff(slots).min() < 0 < np.diff(slots).max()


@pytest.mark.parametrize(
    "rules",
    [
        {"stopping": "exact"},
        {"stopping": "heuristic"},
        {"stopping": "early", "first_id": 2, "forces_end": True},
    ],
    ids=lambda rules: rules["stopping"],
)
def test_a_limit_in_the_query_equals_the_same_limit_compiled_in(rules):
    plan, rng = Plan(BOS, 3, 5, constraints=(NoRepeat(2),), **rules), np.random.default_rng(0)
    rounded, truncated = dataclasses.replace(plan, max_length=MAX_LENGTH), set()
    for _ in range(30):
        query = random_query(rng)._replace(min_length=rng.integers(7, dtype=np.int32))
        expected = alone(plan, query)
        assert_same(alone(rounded, query._replace(max_length=np.int32(5))), expected)
        truncated.add(bool(expected.truncated[0]))
    assert truncated == {False, True}


def test_few_lengths_are_compiled_and_the_default_is_not_rounded():
    rounded = {length: compiled_length(length, 142) for length in range(1, 569)}
    assert sorted(set(rounded.values())) == [17, 35, 71, 142, 284, 568]
    assert all(size >= length for length, size in rounded.items())
    assert (rounded[72], rounded[142], rounded[143]) == (142, 142, 284)
