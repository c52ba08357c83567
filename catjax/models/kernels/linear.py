"""A dense layer whose weights are either plain, for training, or packed for decoding.

Shapes: N vectors, I input features, O output features.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

#: The names of a low-rank adapter's two matrices, which `models/adapters.py` puts beside a kernel.
ADAPTER_IN, ADAPTER_OUT = "adapter_in", "adapter_out"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed:
    """A kernel transposed to one row for each output, with each row's scale if it is int8."""

    rows_OxI: jax.Array
    scale_O: jax.Array | None
    #: The kind of device whose way of multiplying it takes.
    platform: str = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, rows_OxI: np.ndarray, precision: str, platform: str) -> "Packed":
        """Stores the rows in `precision`, which is "float32", "bfloat16" or "int8"."""
        if precision == "int8":
            rounded_OxI, scale_O = _quantize_weights(rows_OxI)
            return cls(rounded_OxI, scale_O, platform)
        return cls(on_device(rows_OxI, precision), None, platform)

    def apply(self, x: jax.Array) -> jax.Array:
        """Returns x @ rows.T in float32. With int8 weights, each vector of x is quantized too."""
        x_NxI = x.reshape(-1, x.shape[-1])
        if self.scale_O is None:
            y_NxO = self._product(x_NxI.astype(self.rows_OxI.dtype), jnp.float32)
        else:
            x_NxI, scale_N = _quantize(x_NxI)
            y_NxO = self._product(x_NxI, jnp.int32) * scale_N[:, None] * self.scale_O
        return y_NxO.reshape(*x.shape[:-1], -1)

    def _product(self, x_NxI: jax.Array, dtype: type) -> jax.Array:
        if self.platform != "cpu":
            return jnp.dot(x_NxI, self.rows_OxI.T, preferred_element_type=dtype)
        # XLA's CPU kernels copy their right operand into their own layout on every call, so the
        # weights go on the left. The barriers keep XLA from swapping the two back. The flattening
        # hides the transpose, behind which XLA would widen int8 to int32.
        x_IxN = jax.lax.optimization_barrier(x_NxI.T.ravel()).reshape(x_NxI.shape[::-1])
        y_OxN = jnp.dot(self.rows_OxI, x_IxN, preferred_element_type=dtype)
        return jax.lax.optimization_barrier(y_OxN).T


def on_device(x: np.ndarray, dtype: Any) -> jax.Array:
    """Returns `x` as a JAX array of `dtype`. On a CPU the two share their memory if they can."""
    return jax.device_put(x, may_alias=True).astype(dtype)


def _quantize(x_NxI: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns each row rounded to int8, and the scale that restores it."""
    x_NxI = x_NxI.astype(jnp.float32)
    scale_N = jnp.maximum(jnp.abs(x_NxI).max(-1), 1e-30) / 127
    return jnp.rint(x_NxI / scale_N[:, None]).astype(jnp.int8), scale_N


_quantize_weights = jax.jit(_quantize)


@jax.custom_vjp
def _matmul(x: jax.Array, kernel_IxO: jax.Array) -> jax.Array:
    """Returns x @ kernel, with a gradient that is faster on a CPU.

    The default gradient transposes the output's gradient, and XLA computes that twice on the way.
    """
    return x @ kernel_IxO


def _gradients(inputs: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel_IxO = inputs

    def gradients(barrier: Callable[[Any], Any]) -> tuple[jax.Array, jax.Array]:
        x_NxI, dy_NxO = barrier([a.reshape(-1, a.shape[-1]) for a in (x, dy)])
        dkernel_IxO = barrier(jnp.tensordot(x_NxI, dy_NxO, (0, 0)))
        return (dy_NxO @ kernel_IxO.T).reshape(x.shape), dkernel_IxO

    return jax.lax.platform_dependent(
        cpu=lambda: gradients(jax.lax.optimization_barrier), default=lambda: gradients(lambda a: a)
    )


_matmul.defvjp(lambda *inputs: (jnp.matmul(*inputs), inputs), _gradients)


class Linear(nn.Module):
    """A dense layer like `nn.Dense`, which also accepts a `Packed` kernel or an adapter."""

    features: int
    use_bias: bool
    dtype: str
    kernel_init: nn.initializers.Initializer

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        if self.is_initializing():
            self.param("kernel", self.kernel_init, (x.shape[-1], self.features))
            if self.use_bias:
                self.param("bias", nn.initializers.zeros, self.features)
        kernel: Packed | jax.Array = self.get_variable("params", "kernel")
        if isinstance(kernel, Packed):
            y = kernel.apply(x).astype(self.dtype)
        else:
            y = _matmul(x.astype(self.dtype), kernel.astype(self.dtype))
        if self.has_variable("params", ADAPTER_IN):
            a_IxR: jax.Array = self.get_variable("params", ADAPTER_IN)
            b_RxO: jax.Array = self.get_variable("params", ADAPTER_OUT)
            y += x.astype(self.dtype) @ a_IxR.astype(self.dtype) @ b_RxO.astype(self.dtype)
        return y + self.get_variable("params", "bias").astype(self.dtype) if self.use_bias else y
