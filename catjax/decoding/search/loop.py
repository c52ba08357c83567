"""Batched beam search for the highest (log p + reward for keywords used) / length ** alpha.

Each row of the batch has its own position, so a new article can take a finished one's row. The
beams of an article share one cache: a step writes to slots that no beam sees any more, and nothing
is copied when beams are reordered. Shapes: B rows, K beams, C slots of the cache.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.decoding.search.beams import Beams, BeamStep, take
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.interface import History, Memory, Model, Params, State


class Articles(NamedTuple):
    """What the loop only reads. Leaves start with B."""

    queries: Query
    memory: Memory


class SearchState(NamedTuple):
    """What the loop changes. Leaves start with B."""

    beams: Beams
    model: State
    visible_BxKxC: jax.Array
    positions_BxC: jax.Array


@functools.partial(jax.jit, static_argnames="module")
def encode(module: Model, params: Params, ids_BxS: Any, lengths_B: Any) -> Memory:
    return module.bind({"params": params}).encode(ids_BxS, lengths_B)


@functools.partial(jax.jit, static_argnames=("module", "plan", "slots"))
def start(
    module: Model,
    params: Params,
    traits: TokenProperties,
    plan: Plan,
    articles: Articles,
    slots: int,
) -> SearchState:
    beams = jax.vmap(lambda query: BeamStep(query, traits, plan).start())(articles.queries)
    rows = len(beams.done)
    return SearchState(
        beams,
        module.bind({"params": params}).init_state(articles.memory, plan.beam, slots),
        jnp.zeros((rows, plan.beam, slots), bool),
        jnp.zeros((rows, slots), jnp.int32),
    )


@functools.partial(jax.jit, static_argnames=("module", "plan"), donate_argnames="loop")
def beam_search(
    module: Model,
    params: Params,
    traits: TokenProperties,
    plan: Plan,
    articles: Articles,
    loop: SearchState,
    wanted: int,
) -> SearchState:
    """Steps until `wanted` rows are done, or one has filled its cache."""
    model = module.bind({"params": params})

    def goes_on(loop: SearchState) -> jax.Array:
        free_B = jnp.sum(~loop.visible_BxKxC.any(1), axis=-1)
        return (loop.beams.done.sum() < wanted) & (free_B.min() >= plan.beam)

    def advance(query: Query, beams: Beams, *outputs: Any) -> tuple[jax.Array, Beams]:
        return BeamStep(query, traits, plan).advance(beams, *outputs)

    def step(loop: SearchState) -> SearchState:
        history = jax.vmap(_claim)(loop.beams.position, loop.visible_BxKxC, loop.positions_BxC)
        last = loop.beams.live.last
        logits, state, penalty = model.step(articles.memory, loop.model, last, history)
        parents, beams = jax.vmap(advance)(articles.queries, loop.beams, logits, penalty)
        own = state._replace(cache=None), history.visible_BxKxC
        moved, visible = jax.vmap(take)(own, parents)
        visible &= ~beams.done[:, None, None]
        return SearchState(beams, moved._replace(cache=state.cache), visible, history.positions_BxC)

    return jax.lax.while_loop(goes_on, step, loop)


def _claim(position: jax.Array, visible_KxC: jax.Array, positions_C: jax.Array) -> History:
    """Gives each beam of one article one of the first free slots."""
    free_C = ~visible_KxC.any(0)
    new_KxC = free_C & (jnp.cumsum(free_C) == jnp.arange(1, len(visible_KxC) + 1)[:, None])
    positions_C = jnp.where(new_KxC.any(0), position, positions_C)
    return History(position, jnp.argmax(new_KxC, axis=-1), visible_KxC | new_KxC, positions_C)
