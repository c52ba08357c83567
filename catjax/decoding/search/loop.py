"""The loop that runs the beam search on a batch of articles. `program.py` compiles it.

A row of the batch holds one article and its K beams. Each row is at its own position in its
summary, so a new article can take over a finished row while the others continue.

The beams of an article share one key/value cache. A slot holds one token, and a mask says which
slots each beam attends to. Each step writes to slots that are no longer visible to any beam, and
reordering the beams moves only their masks. Shapes: B rows, K beams, C slots, S article tokens.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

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
) -> SearchState:
    """Advances all rows until `min_done` of them are done, or one has too few free slots.

    Rows that were done at the start count too. It takes at most `max_steps` steps.
    """
    model = module.bind({"params": params})

    def should_continue(counted: tuple[int, SearchState]) -> jax.Array:
        steps, state = counted
        has_slots = jnp.sum(~state.visible_BxKxC.any(1), axis=-1).min() >= plan.beam
        return (state.beams.done.sum() < min_done) & has_slots & (steps < max_steps)

    def advance(query: Query, beams: Beams, *outputs: Any) -> tuple[jax.Array, Beams]:
        return BeamStep(query, properties, plan).advance(beams, *outputs)

    def step(state: SearchState) -> SearchState:
        position, last = state.beams.position, state.beams.live.last
        history = jax.vmap(_assign_slots)(position, state.visible_BxKxC, state.positions_BxC)
        logits, new, penalty = model.step(articles.memory, state.model, last, history)
        parents, beams = jax.vmap(advance)(articles.queries, state.beams, logits, penalty)
        # Each new beam takes its parent's mask and state. The cache stays where it is.
        per_beam = new._replace(cache=None), history.visible_BxKxC
        moved, visible = jax.vmap(take)(per_beam, parents)
        visible &= ~beams.done[:, None, None]
        return SearchState(beams, moved._replace(cache=new.cache), visible, history.positions_BxC)

    with module.matmul_precision():
        return jax.lax.while_loop(should_continue, lambda x: (x[0] + 1, step(x[1])), (0, state))[1]


def stop(state: SearchState, row: int) -> SearchState:
    """Marks a row as done and frees its cache slots, as a step does for a row that finishes."""
    beams = state.beams._replace(done=state.beams.done.at[row].set(True))
    return state._replace(beams=beams, visible_BxKxC=state.visible_BxKxC.at[row].set(False))


def _assign_slots(position: jax.Array, visible_KxC: jax.Array, positions_C: jax.Array) -> History:
    """Gives each beam of one article a free slot for its latest token, lowest slots first."""
    free_C = ~visible_KxC.any(0)
    new_KxC = free_C & (jnp.cumsum(free_C) == jnp.arange(1, len(visible_KxC) + 1)[:, None])
    positions_C = jnp.where(new_KxC.any(0), position, positions_C)
    return History(position, jnp.argmax(new_KxC, axis=-1), visible_KxC | new_KxC, positions_C)
