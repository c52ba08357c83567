"""The constraint that keeps a model of whole words from writing [UNK]."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import DecodeConfig
from catjax.decoding.search.constraints import Context


@dataclasses.dataclass(frozen=True)
class KnownWords:
    """Bans the unknown token.

    It stands for all the rare words at once, so it is often more probable than any one of them.
    """

    @classmethod
    def of(cls, value: Any, settings: DecodeConfig) -> "KnownWords":
        return cls()

    def start(self, context: Context) -> None:
        return None

    def ban(self, context: Context, state: None, scores_V: jax.Array) -> jax.Array:
        return jnp.where(context.tokens.unknown, -jnp.inf, scores_V)

    def advance(self, context: Context, state: None, token: jax.Array, is_first: jax.Array) -> None:
        return None
