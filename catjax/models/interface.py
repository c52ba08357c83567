"""What the trainer and the search know about a model.

Shapes: B articles, K beams, S article tokens, T summary tokens, V vocabulary, D width, H heads,
C slots of the cache.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp

#: Nested dicts of arrays.
Params = Any
#: What a model keeps of each article. Leaves start with B; the search never copies them.
Memory = Any


class State(NamedTuple):
    """What a model keeps of the tokens that it has read."""

    #: Leaves start with B, K. The search reorders them with the beams.
    beams: Any
    #: Leaves start with B and hold C slots, which an article's beams share. They never move.
    cache: Any
    #: The attention that each place has had in all, if the model points. It moves with the beams.
    attended_BxKxS: Any = None


class History(NamedTuple):
    """Where each beam's tokens lie in the cache. Beams with a common past see the same slots."""

    position_B: jax.Array  # Of the token being read. Each article has its own.
    slots_BxK: jax.Array  # Where that token goes.
    visible_BxKxC: jax.Array  # The beam's tokens, that one included.
    positions_BxC: jax.Array  # Of the token in each slot.


class Model(Protocol):
    """A `flax.linen` module with its parameters bound."""

    def loss(
        self, batch: Mapping[str, jax.Array], label_smoothing: float, train: bool, early: bool
    ) -> tuple[jax.Array, jax.Array]:
        """The objective and the negative log-likelihood, each summed over real summary tokens.

        A model that trains in two stages has another objective while it is `early`.
        """

    def encode(self, article_BxS: jax.Array, lengths_B: jax.Array) -> Memory:
        """Reads the articles."""

    def init_state(self, memory: Memory, beams: int, slots: int) -> State:
        """Empty beams, and a cache with `slots` places for each article."""

    def step(
        self,
        memory: Memory,
        state: State,
        tokens_BxK: jax.Array,
        history: History,
        mask_threshold: float,
    ) -> tuple[jax.Array, State]:
        """Reads each beam's latest token; returns float32 logits_BxKxV for the next.

        A model with a selector copies only what that scores above `mask_threshold`.
        """


@runtime_checkable
class Freezing(Protocol):
    """A `Model` with parts that only the early stage trains."""

    #: The keys of those parts in the parameters. After that stage no update reaches them.
    frozen_after_early: ClassVar[tuple[str, ...]]


class Decoded(NamedTuple):
    """What a decoder makes of each token. Leaves start with B, T or, in a search, with B, K."""

    #: Over the tokens that have an embedding. None if the model only points.
    logits: jax.Array | None
    log_attention: jax.Array
    #: What p_gen is computed from.
    features: jax.Array


class Backbone(Protocol):
    """What `Pointing` makes a `Model` of. It has a model's `encode` and `init_state` too."""

    def read(self, batch: Mapping[str, jax.Array], train: bool, early: bool) -> Decoded:
        """Reads whole summaries."""

    def read_next(
        self, memory: Memory, state: State, tokens_BxK: jax.Array, history: History
    ) -> tuple[Decoded, State]:
        """Reads each beam's latest token."""


def decoder_inputs(summary_BxT: jax.Array, bos_id: int) -> jax.Array:
    return jnp.pad(summary_BxT[:, :-1], ((0, 0), (1, 0)), constant_values=bos_id)
