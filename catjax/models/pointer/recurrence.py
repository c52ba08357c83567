"""LSTMs and additive attention, from which the recurrent systems are built."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.kernels.attention import mask
from catjax.models.kernels.linear import Linear


class LstmState(NamedTuple):
    cell: jax.Array
    hidden: jax.Array


def dense(width: int, dtype: str, bias: bool = True, name: str | None = None) -> Linear:
    return Linear(width, bias, dtype, nn.initializers.lecun_normal(), name=name)


def scan(module: nn.Module, step: Callable[..., Any], carry: Any, xs: Any, **options: Any) -> Any:
    """Runs step(module, carry, x) along the axis after the batch's."""
    shared: dict[str, Any] = {"variable_broadcast": "params", "split_rngs": {"params": False}}
    return nn.scan(step, in_axes=1, out_axes=1, **shared, **options)(module, carry, xs)


class Lstm(nn.Module):
    width: int
    dtype: str

    def setup(self) -> None:
        self.input = dense(4 * self.width, self.dtype)
        self.recurrent = dense(4 * self.width, self.dtype, bias=False)

    def __call__(self, state: LstmState, x: jax.Array) -> LstmState:
        return self._update(state, self.input(x))

    def zeros(self, *shape: int) -> LstmState:
        return LstmState(*jnp.zeros((2, *shape, self.width)))

    def read(
        self, x_BxLxD: jax.Array, real_BxL: jax.Array, reverse: bool
    ) -> tuple[LstmState, jax.Array]:
        """The last state and every output. Padding leaves the state as it is."""

        def step(lstm: Lstm, state: LstmState, at: Any) -> tuple[LstmState, jax.Array]:
            gates, real_B = at
            new = lstm._update(state, gates)
            state = jax.tree.map(lambda a, b: jnp.where(real_B[:, None], a, b), new, state)
            return state, state.hidden

        inputs = self.input(x_BxLxD), real_BxL
        return scan(self, step, self.zeros(len(x_BxLxD)), inputs, reverse=reverse)

    def _update(self, state: LstmState, from_input: jax.Array) -> LstmState:
        gates = (from_input + self.recurrent(state.hidden)).astype(jnp.float32)
        let_in, new, forget, let_out = jnp.split(gates, 4, axis=-1)
        cell = nn.sigmoid(forget + 1) * state.cell + nn.sigmoid(let_in) * jnp.tanh(new)
        return LstmState(cell, nn.sigmoid(let_out) * jnp.tanh(cell))


class BiLstm(nn.Module):
    """Its last state and its outputs are twice as wide as each direction."""

    width: int
    dtype: str

    @nn.compact
    def __call__(self, x_BxLxD: jax.Array, real_BxL: jax.Array) -> tuple[LstmState, jax.Array]:
        both = (
            Lstm(self.width, self.dtype, name=name).read(x_BxLxD, real_BxL, name == "backward")
            for name in ("forward", "backward")
        )
        return jax.tree.map(lambda *x: jnp.concatenate(x, -1), *both)


class AdditiveAttention(nn.Module):
    """Bahdanau's scores, v . tanh(key + query), with a coverage term if it is asked for."""

    width: int
    dtype: str
    coverage: bool = False

    def setup(self) -> None:
        self.key, self.query = dense(self.width, self.dtype, False), dense(self.width, self.dtype)
        self.v = self.param("v", nn.initializers.normal(self.width**-0.5), self.width)
        if self.coverage:  # Zero, so that switching it on changes nothing at first.
            self.w_coverage = self.param("w_coverage", nn.initializers.zeros, self.width)

    def __call__(
        self,
        x_BxKxD: jax.Array,
        keys_BxSxA: jax.Array,
        visible_BxKxS: jax.Array,
        coverage_BxKxS: jax.Array | None = None,
    ) -> jax.Array:
        """The logarithms of the weights."""
        covered = () if coverage_BxKxS is None else (coverage_BxKxS, self.w_coverage)
        scores = _scores(self.query(x_BxKxD), keys_BxSxA, self.v, *covered)
        return nn.log_softmax(scores + mask(visible_BxKxS, None))


@jax.checkpoint  # Else each step of a decoder keeps B x S x A numbers for the backward pass.
def _scores(q_BxKxA: jax.Array, keys_BxSxA: jax.Array, v: jax.Array, *covered: Any) -> jax.Array:
    x = q_BxKxA[:, :, None] + keys_BxSxA[:, None]
    if covered:
        x += covered[0][..., None] * covered[1]
    return (jnp.tanh(x) * v).sum(-1, dtype=jnp.float32)
