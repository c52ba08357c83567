"""Quantizes vectors to int8, and multiplies them with the VNNI instructions of x86 CPUs.

Those instructions take one unsigned and one signed operand. So 128 is added to one operand,
and its part of the product is subtracted again. The result is exactly that of a signed product.
Shapes: M and N vectors, I features.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir
from numpy._core._multiarray_umath import __cpu_features__

#: Whether this CPU has VNNI. Without it, XLA has a fast kernel only for two signed operands.
HAS_VNNI: bool = __cpu_features__.get("AVX512VNNI", False)
OFFSET = 128


def quantize(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns each row scaled to ±127 and rounded, in float32, and the scale that restores it."""
    x = x.astype(jnp.float32)
    scale = jnp.maximum(jnp.abs(x).max(-1), 1e-30) / 127
    return jnp.rint(x * (1 / scale)[..., None]), scale


def unsigned(x: jax.Array) -> jax.Array:
    """Adds `OFFSET` to int8 numbers, which makes them uint8."""
    return x.view(jnp.uint8) ^ np.uint8(OFFSET)


def signed(x: jax.Array) -> jax.Array:
    """Undoes `unsigned`."""
    return (x ^ np.uint8(OFFSET)).view(jnp.int8)


def mixed_product(unsigned_MxI: jax.Array, signed_NxI: jax.Array) -> jax.Array:
    """Returns the dot product of each pair of rows, MxN in int32.

    JAX's own product would first widen operands of two types to int32.
    """
    return _mixed_product.bind(unsigned_MxI, signed_NxI)


def _lower(context: mlir.LoweringRuleContext, left: Any, right: Any) -> list[Any]:
    axes = stablehlo.DotDimensionNumbers.get([], [], [1], [1])
    shape = context.avals_out[0].shape
    result = ir.RankedTensorType.get(shape, ir.IntegerType.get_signless(32))
    return [stablehlo.dot_general(result, left, right, axes)]


_mixed_product = core.Primitive("mixed_product")
_mixed_product.def_abstract_eval(
    lambda left, right: left.update(shape=(left.shape[0], right.shape[0]), dtype=np.dtype("int32"))
)
_mixed_product.def_impl(jax.jit(mixed_product))
mlir.register_lowering(_mixed_product, _lower)
