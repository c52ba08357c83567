"""The loop that runs the beam search on a batch of articles. `program.py` compiles it.

A row of the batch holds one article and its K beams. Each row is at its own position in its
summary, so a new article can take over a finished row while the others continue.

The beams of an article share one key/value cache. A slot holds one token, and a mask says which
slots each beam attends to. Each step writes to slots that are no longer visible to any beam, and
reordering the beams moves only their masks. Shapes: B rows, K beams, C slots, S article tokens.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.decoding.search import drafts
from catjax.decoding.search.beams import Beams, BeamStep, take
from catjax.decoding.search.plan import NO_LIMIT, Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.interface import History, Memory, Model, Params, State


class Articles(NamedTuple):
    """The part of a batch that the loop only reads. Every array has B as its first axis."""

    queries: Query
    memory: Memory


class SearchState(NamedTuple):
    """The part of a batch that each step changes. Every array has B as its first axis."""

    beams: Beams
    model: State
    visible_BxKxC: jax.Array  # Marks the slots that hold each beam's tokens.
    positions_BxC: jax.Array  # The position in the summary of the token in each slot.


def encode(module: Model, params: Params, ids_BxS: Any, lengths_B: Any) -> Memory:
    """Runs the model's encoder on padded articles."""
    with module.matmul_precision():
        return module.bind({"params": params}).encode(ids_BxS, lengths_B)


def start(
    module: Model,
    plan: Plan,
    params: Params,
    properties: TokenProperties,
    articles: Articles,
    slots: int,
) -> SearchState:
    """Returns the state before the first step, with an empty cache of `slots` slots a row."""
    beams = jax.vmap(lambda query: BeamStep(query, properties, plan).start())(articles.queries)
    rows = len(beams.done)
    return SearchState(
        beams,
        module.bind({"params": params}).init_state(articles.memory, plan.beam, slots),
        jnp.zeros((rows, plan.beam, slots), bool),
        jnp.zeros((rows, slots), jnp.int32),
    )


def beam_search(
    module: Model,
    plan: Plan,
    params: Params,
    properties: TokenProperties,
    articles: Articles,
    state: SearchState,
    min_done: int,
    max_steps: int = NO_LIMIT,
    draft: int = 0,
) -> SearchState:
    """Advances all rows until `min_done` of them are done, or one has too few free slots.

    Rows that were done at the start count too. It takes at most `max_steps` steps. In each, the
    model also reads a `draft` of so many tokens for each beam, if it `can_draft`.
    """
    model = module.bind({"params": params})

    def should_continue(counted: tuple[int, SearchState]) -> jax.Array:
        steps, state = counted
        has_slots = jnp.sum(~state.visible_BxKxC.any(1), axis=-1).min() >= plan.beam * (1 + draft)
        return (state.beams.done.sum() < min_done) & has_slots & (steps < max_steps)

    def advance(query: Query, beams: Beams, *outputs: Any) -> tuple[jax.Array, Beams]:
        return drafts.advance(BeamStep(query, properties, plan), beams, *outputs)

    def step(state: SearchState) -> SearchState:
        beams, queries = state.beams, articles.queries
        tokens = jax.vmap(functools.partial(drafts.propose, length=draft))(queries, beams)
        assign = jax.vmap(functools.partial(_assign_slots, 1 + draft))
        history = assign(beams.position, state.visible_BxKxC, state.positions_BxC)
        flat = jax.lax.collapse(tokens, 1)
        logits, new, penalty = model.step(articles.memory, state.model, flat, history)
        parents, beams = jax.vmap(advance)(queries, beams, tokens, logits, penalty)
        # Each new beam takes its parent's mask and state. The cache stays where it is.
        per_beam = new._replace(cache=None), history.visible_BxKxC
        moved, visible = jax.vmap(take)(per_beam, parents)
        visible &= ~beams.done[:, None, None]
        return SearchState(beams, moved._replace(cache=new.cache), visible, history.positions_BxC)

    with module.matmul_precision():
        return jax.lax.while_loop(should_continue, lambda x: (x[0] + 1, step(x[1])), (0, state))[1]


def can_draft(state: SearchState) -> bool:
    """Returns whether the model can read several tokens of a beam at once.

    It cannot if each step changes a beam's own state, as in an LSTM.
    """
    return not any(leaf.size for leaf in jax.tree.leaves(state.model.beams))


def stop(state: SearchState, row: int) -> SearchState:
    """Marks a row as done and frees its cache slots, as a step does for a row that finishes."""
    beams = state.beams._replace(done=state.beams.done.at[row].set(True))
    return state._replace(beams=beams, visible_BxKxC=state.visible_BxKxC.at[row].set(False))


def _assign_slots(
    count: int, position: jax.Array, visible_KxC: jax.Array, positions_C: jax.Array
) -> History:
    """Gives each beam of one article `count` free slots for its next tokens, lowest slots first.

    To the model, each of those tokens is the latest of a beam of its own.
    """
    free_C = ~visible_KxC.any(0)
    beam_C, offset_C = jnp.divmod(jnp.cumsum(free_C) - 1, count)
    own_Kx1xC = free_C & (beam_C == jnp.arange(len(visible_KxC))[:, None, None])
    offsets_Rx1 = jnp.arange(count)[:, None]
    slots_KxR = jnp.argmax(own_Kx1xC & (offset_C == offsets_Rx1), axis=-1)
    visible_KxRxC = visible_KxC[:, None] | (own_Kx1xC & (offset_C <= offsets_Rx1))
    positions_C = jnp.where(own_Kx1xC.any((0, 1)), position + offset_C, positions_C)
    return History(slots_KxR.ravel(), jax.lax.collapse(visible_KxRxC, 0, 2), positions_C)
