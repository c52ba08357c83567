"""The cost of splicing, against a search through every alignment."""

import functools
import random
import types

import jax
import numpy as np
import pytest

from catjax.decoding.search.splices import FULL, NO_TOKEN, SpliceTable
from catjax.decoding.search.tokens import TokenProperties

PIECES = ["", "", "\n", ".", " a", " b", " c"]
EOS, MARKER, BREAK, STOP = range(4)
PROPERTIES = TokenProperties.of(
    types.SimpleNamespace(
        pieces=PIECES, eos_id=EOS, control_ids=[], marker_ids=[MARKER], kind="bpe", unknown_id=0
    )
)
SENTENCES, LENGTH = [0, 0, 0, 0, 1, 1, 1, 2, 2], 8


@jax.jit
def paid(table, summary):
    def step(state, token):
        return table.advance(PROPERTIES, state, token), table.costs(PROPERTIES, state)[token]

    return jax.lax.scan(step, table.start(), summary)[1].sum()


def cheapest(table, summary):
    tokens, _, start, end, leave, resume, in_turn, _ = table
    places = range(len(SENTENCES))
    states = [*(("at", i) for i in places), *(("turn", n) for n in range(4))]

    def steps(kind, i, token):
        """Yields the cost and the next state of each way to write the token."""
        if token in (BREAK, EOS) and kind == "turn":
            yield 0, (kind, i)
        if token in (BREAK, EOS, STOP) and kind == "at":
            yield end[i], ("turn", (SENTENCES[i] + 1) * in_turn)
        if token in (BREAK, STOP):
            yield from ((FULL, ("turn", n)) for n in range(4))
        if token not in (BREAK, EOS):
            yield FULL, (kind, i)
        for j in (j for j in places if tokens[j] == token):
            yield FULL, ("at", j)
            if kind == "turn" and i == SENTENCES[j] * in_turn:
                yield start[j], ("at", j)
            if kind == "at" and j == i + 1:
                yield 0, ("at", j)
            if kind == "at" and j > i and SENTENCES[i] == SENTENCES[j]:
                yield leave[i] + resume[j], ("at", j)

    @functools.cache
    def rest(state, tokens):
        if not tokens:
            return 0 if state == ("turn", 3 * in_turn) else FULL
        return min(
            cost + FULL * (other != state) + rest(after, tokens[1:])
            for other in states
            for cost, after in steps(*other, tokens[0])
        )

    return rest(("turn", 0), tuple(token for token in summary if token != MARKER))


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_summary_pays_for_its_cheapest_alignment(in_turn):
    chance, costs = random.Random(0), set()
    for _ in range(150):
        article = [chance.randrange(STOP, 7) for _ in SENTENCES]
        cuts = [np.array([*chance.choices([0, 3, 9, FULL], k=9), FULL]) for _ in range(4)]
        rows = np.array([*article, NO_TOKEN]), np.array([*SENTENCES, 0])
        table = SpliceTable(*rows, *cuts, in_turn, 2.0 * FULL)
        summary = [article[i] for i in sorted(chance.sample(range(9), LENGTH))] + [EOS]
        for i in chance.sample(range(LENGTH), chance.randrange(4)):
            summary[i] = chance.randrange(MARKER, 7)
        costs.add(cost := cheapest(table, summary))
        assert paid(table, np.array(summary)) == 2 * cost
    assert len(costs) > 20


@pytest.mark.parametrize(("runs", "expected"), [((3, 3), 0), ((4, 2), 1), ((6, 0), 3)])
def test_only_three_blank_tokens_in_a_row_are_free(runs, expected):
    free = np.zeros(2, int)
    table = SpliceTable(np.array([4, 5]), free, free, free, free, free, False, 1.0)
    assert paid(table, np.array([*[MARKER] * runs[0], 4, *[MARKER] * runs[1], 5])) == expected
