"""A dense layer whose weights are plain or sharded, for training, or packed for decoding.

Shapes: N vectors, I input features, O output features.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.kernels.packed import Packed
from catjax.models.kernels.sharding import Sharded

#: The names of a low-rank adapter's two matrices, which `models/adapters.py` puts beside a kernel.
ADAPTER_IN, ADAPTER_OUT = "adapter_in", "adapter_out"


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    """Returns a @ b. XLA uses a CPU's bfloat16 instructions only for a result in float32."""
    return jnp.matmul(a, b, preferred_element_type=jnp.float32).astype(a.dtype)


@jax.custom_vjp
def _matmul(x: jax.Array, kernel_IxO: jax.Array) -> jax.Array:
    """Returns x @ kernel, with a gradient that is faster on a CPU.

    The default gradient transposes the output's gradient, and XLA computes that twice on the way.
    """
    return _dot(x, kernel_IxO)


def _gradients(inputs: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel_IxO = inputs

    def gradients(barrier: Callable[[Any], Any]) -> tuple[jax.Array, jax.Array]:
        x_NxI, dy_NxO = barrier([a.reshape(-1, a.shape[-1]) for a in (x, dy)])
        dkernel_IxO = barrier(jnp.tensordot(x_NxI, dy_NxO, (0, 0)))
        return _dot(dy_NxO, kernel_IxO.T).reshape(x.shape), dkernel_IxO

    return jax.lax.platform_dependent(
        cpu=lambda: gradients(jax.lax.optimization_barrier), default=lambda: gradients(lambda a: a)
    )


_matmul.defvjp(lambda *inputs: (_dot(*inputs), inputs), _gradients)


@jax.custom_vjp
def _sharded_matmul(x: jax.Array, kernel: Sharded) -> jax.Array:
    """Returns x @ kernel. The backward pass gathers the kernel again, so that it is not kept."""
    return _dot(x, kernel.gather(x.dtype))


def _sharded_gradients(inputs: tuple[jax.Array, Sharded], dy: jax.Array) -> tuple[Any, ...]:
    x, kernel = inputs
    # The barrier keeps XLA from reusing the result of the first gather.
    dx, dkernel_IxO = _gradients((x, jax.lax.optimization_barrier(kernel).gather(x.dtype)), dy)
    return dx, kernel.scatter(dkernel_IxO)


_sharded_matmul.defvjp(lambda *inputs: (_sharded_matmul(*inputs), inputs), _sharded_gradients)


class Linear(nn.Module):
    """A dense layer like `nn.Dense`, which takes a `Packed` or `Sharded` kernel, or an adapter."""

    features: int
    use_bias: bool
    dtype: str
    kernel_init: nn.initializers.Initializer

    @property
    def is_int8(self) -> bool:
        """Whether its kernel is packed in 8 bits."""
        kernel: Packed | jax.Array = self.get_variable("params", "kernel")
        return isinstance(kernel, Packed) and kernel.scale_O is not None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        if self.is_initializing():
            self.param("kernel", self.kernel_init, (x.shape[-1], self.features))
            if self.use_bias:
                self.param("bias", nn.initializers.zeros, self.features)
        kernel: Packed | Sharded | jax.Array = self.get_variable("params", "kernel")
        if isinstance(kernel, Packed):
            y = kernel.apply(x).astype(self.dtype)
        elif isinstance(kernel, Sharded):
            y = _sharded_matmul(x.astype(self.dtype), kernel)
        else:
            y = _matmul(x.astype(self.dtype), kernel.astype(self.dtype))
        if self.has_variable("params", ADAPTER_IN):
            a_IxR: jax.Array = self.get_variable("params", ADAPTER_IN)
            b_RxO: jax.Array = self.get_variable("params", ADAPTER_OUT)
            y += x.astype(self.dtype) @ a_IxR.astype(self.dtype) @ b_RxO.astype(self.dtype)
        return y + self.get_variable("params", "bias").astype(self.dtype) if self.use_bias else y
