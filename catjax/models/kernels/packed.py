"""A dense layer's weights in the layout and precision that decoding uses.

XLA's CPU kernels copy their right operand into their own layout on every call. So for the few
vectors of a decoding step the weights go on the left. For the many vectors of an article the copy
is cheap, and they go on the right, which saves transposing the result. So do the weights of an
output layer, whose result is too large to transpose within the CPU's cache.

Shapes: N vectors, I input features, O output features.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier

from catjax.models.kernels import int8

_RIGHT_FROM = 256  # From this many vectors on, the weights are the right operand on a CPU.
# A layer with at least this many outputs uses a lower threshold.
_WIDE, _RIGHT_FROM_IF_WIDE = 16384, 16


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed:
    """A kernel transposed to one row for each output."""

    #: The platform whose matrix product it uses.
    platform: str = dataclasses.field(metadata={"static": True})
    rows_OxI: jax.Array
    #: Each row's dequantization scale, if the rows are int8.
    scale_O: jax.Array | None = None
    #: The sum of each row's signed numbers, if they are multiplied with VNNI.
    sum_O: jax.Array | None = None

    @classmethod
    def of(cls, rows_OxI: np.ndarray, precision: str, platform: str) -> "Packed":
        """Stores the rows in `precision`, which is "float32", "bfloat16" or "int8"."""
        if precision == "int8":
            return cls(platform, *_quantize_rows(rows_OxI, platform == "cpu" and int8.HAS_VNNI))
        return cls(platform, on_device(rows_OxI, precision))

    def apply(self, x: jax.Array) -> jax.Array:
        """Returns x @ rows.T in float32. With int8 weights, each vector of x is quantized too."""
        x_NxI = x.reshape(-1, x.shape[-1])
        if self.scale_O is None:
            y_NxO = self._product(x_NxI, jnp.float32)
        else:
            x_NxI, scale_N = int8.quantize(x_NxI)
            y_NxO = self._product(x_NxI, jnp.int32) if self.sum_O is None else self._vnni(x_NxI)
            y_NxO = y_NxO * scale_N[:, None] * self.scale_O
        return y_NxO.reshape(*x.shape[:-1], -1)

    def _on_the_right(self, vectors: int) -> bool:
        return vectors >= (_RIGHT_FROM_IF_WIDE if len(self.rows_OxI) >= _WIDE else _RIGHT_FROM)

    def _product(self, x_NxI: jax.Array, dtype: type) -> jax.Array:
        x_NxI = x_NxI.astype(self.rows_OxI.dtype)
        if self.platform != "cpu" or self._on_the_right(len(x_NxI)):
            return jnp.einsum("ni,oi->no", x_NxI, self.rows_OxI, preferred_element_type=dtype)
        # The barriers keep XLA from swapping the operands back. The flattening hides the transpose,
        # behind which XLA would widen int8 to int32.
        x_IxN = optimization_barrier(x_NxI.T.ravel()).reshape(x_NxI.shape[::-1])
        return optimization_barrier(jnp.dot(self.rows_OxI, x_IxN, preferred_element_type=dtype)).T

    def _vnni(self, rounded_NxI: jax.Array) -> jax.Array:
        """Multiplies with VNNI, whose left operand is unsigned and whose right one is signed."""
        assert self.sum_O is not None
        x_NxI, rows_OxI = rounded_NxI.astype(jnp.int8), self.rows_OxI
        if rows_OxI.dtype == jnp.int8 or self._on_the_right(len(x_NxI)):
            rows_OxI = rows_OxI if rows_OxI.dtype == jnp.int8 else int8.signed(rows_OxI)
            operands = optimization_barrier((int8.unsigned(x_NxI), rows_OxI))
            return int8.mixed_product(*operands) - int8.OFFSET * self.sum_O
        y_OxN = int8.mixed_product(self.rows_OxI, optimization_barrier(x_NxI))
        sum_Nx1 = rounded_NxI.sum(-1, keepdims=True).astype(jnp.int32)
        return optimization_barrier(y_OxN).T - int8.OFFSET * sum_Nx1


def on_device(x: np.ndarray, dtype: Any) -> jax.Array:
    """Returns `x` as a JAX array of `dtype`. On a CPU the two share their memory if they can."""
    return jax.device_put(x, may_alias=True).astype(dtype)


@functools.partial(jax.jit, static_argnums=1)
def _quantize_rows(rows_OxI: Any, vnni: bool) -> tuple[jax.Array, jax.Array, jax.Array | None]:
    rounded_OxI, scale_O = int8.quantize(rows_OxI)
    rows_OxI = rounded_OxI.astype(jnp.int8)
    if not vnni:
        return rows_OxI, scale_O, None
    sum_O = rounded_OxI.sum(-1).astype(jnp.int32)
    # An output layer always goes on the right, so it stays signed.
    return rows_OxI if len(rows_OxI) >= _WIDE else int8.unsigned(rows_OxI), scale_O, sum_O
