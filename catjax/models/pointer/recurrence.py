"""LSTMs and additive attention, from which the recurrent models are built.

Shapes: B sequences of L positions, K queries, S keys, D input width, A width of the attention.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.kernels.attention import mask
from catjax.models.kernels.linear import Linear


class LstmState(NamedTuple):
    """An LSTM's memory cell and its output."""

    cell: jax.Array
    hidden: jax.Array


def dense(width: int, dtype: str, bias: bool = True, name: str | None = None) -> Linear:
    """Returns a dense layer with `width` outputs and Flax's default initialization."""
    return Linear(width, bias, dtype, nn.initializers.lecun_normal(), name=name)


def scan(module: nn.Module, step: Callable[..., Any], carry: Any, xs: Any, **options: Any) -> Any:
    """Scans `step(module, carry, x)` over axis 1 of `xs`, with the same parameters at each step."""
    shared: dict[str, Any] = {"variable_broadcast": "params", "split_rngs": {"params": False}}
    return nn.scan(step, in_axes=1, out_axes=1, **shared, **options)(module, carry, xs)


class Lstm(nn.Module):
    """One LSTM layer. A call takes one step, and `read` runs over whole sequences."""

    width: int
    dtype: str

    def setup(self) -> None:
        self.input = dense(4 * self.width, self.dtype)
        self.recurrent = dense(4 * self.width, self.dtype, bias=False)

    def __call__(self, state: LstmState, x: jax.Array) -> LstmState:
        return self._update(state, self.input(x))

    def zeros(self, *shape: int) -> LstmState:
        """Returns a state of zeros whose leading axes are `shape`."""
        return LstmState(*jnp.zeros((2, *shape, self.width)))

    def read(
        self, x_BxLxD: jax.Array, real_BxL: jax.Array, reverse: bool
    ) -> tuple[LstmState, jax.Array]:
        """Returns the last state and the output at each position. Padding changes no state."""

        def step(lstm: Lstm, state: LstmState, at: Any) -> tuple[LstmState, jax.Array]:
            gates, real_B = at
            new = lstm._update(state, gates)
            state = jax.tree.map(lambda a, b: jnp.where(real_B[:, None], a, b), new, state)
            return state, state.hidden

        inputs = self.input(x_BxLxD), real_BxL
        return scan(self, step, self.zeros(len(x_BxLxD)), inputs, reverse=reverse)

    def _update(self, state: LstmState, from_input: jax.Array) -> LstmState:
        gates = (from_input + self.recurrent(state.hidden)).astype(jnp.float32)
        input_gate, new, forget, output_gate = jnp.split(gates, 4, axis=-1)
        cell = nn.sigmoid(forget + 1) * state.cell + nn.sigmoid(input_gate) * jnp.tanh(new)
        return LstmState(cell, nn.sigmoid(output_gate) * jnp.tanh(cell))


class BiLstm(nn.Module):
    """A bidirectional LSTM. It returns its last state and its outputs, each twice `width` wide."""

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
    """Bahdanau's attention, whose scores are v · tanh(key + query).

    With `coverage`, the attention that a position has had so far is a third term inside the tanh.
    The caller projects the keys with `key`, once for all steps.
    """

    width: int
    dtype: str
    coverage: bool = False

    def setup(self) -> None:
        self.key, self.query = dense(self.width, self.dtype, False), dense(self.width, self.dtype)
        self.v = self.param("v", nn.initializers.normal(self.width**-0.5), self.width)
        if self.coverage:  # It starts at zero, so switching coverage on changes nothing at first.
            self.w_coverage = self.param("w_coverage", nn.initializers.zeros, self.width)

    def __call__(
        self,
        x_BxKxD: jax.Array,
        keys_BxSxA: jax.Array,
        visible_BxKxS: jax.Array,
        coverage_BxKxS: jax.Array | None = None,
    ) -> jax.Array:
        """Returns the log attention weights, BxKxS, of the queries `x_BxKxD`."""
        covered = () if coverage_BxKxS is None else (coverage_BxKxS, self.w_coverage)
        scores = _scores(self.query(x_BxKxD), keys_BxSxA, self.v, *covered)
        return nn.log_softmax(scores + mask(visible_BxKxS, None))


@jax.checkpoint  # Without it, each decoder step keeps B x S x A numbers for the backward pass.
def _scores(q_BxKxA: jax.Array, keys_BxSxA: jax.Array, v: jax.Array, *covered: Any) -> jax.Array:
    x = q_BxKxA[:, :, None] + keys_BxSxA[:, None]
    if covered:
        x += covered[0][..., None] * covered[1]
    return (jnp.tanh(x) * v).sum(-1, dtype=jnp.float32)
