import jax
import ml_dtypes
import numpy as np
import pytest

from catjax.models.kernels import int8
from catjax.models.kernels.packed import Packed

# A decoding step has few vectors and an article many, and each has its own way of multiplying.
VECTORS = pytest.mark.parametrize("vectors", [1, 12, 300])


def operands(vectors):
    rng = np.random.default_rng(vectors)
    return rng.normal(size=(96, 64)).astype("f4"), rng.normal(size=(vectors, 64)).astype("f4")


@VECTORS
@pytest.mark.parametrize("vnni", [False, True])
def test_int8_is_the_exact_product_of_the_rounded_operands(vectors, vnni, monkeypatch):
    monkeypatch.setattr(int8, "HAS_VNNI", vnni)
    rows, x = operands(vectors)
    row_scales, x_scales = (np.abs(a).max(-1, keepdims=True) / 127 for a in (rows, x))
    rounded = np.rint(x / x_scales) @ np.rint(rows / row_scales).T
    packed = Packed.of(rows, "int8", "cpu")
    compiled = jax.jit(Packed.apply).lower(packed, x).compile()
    np.testing.assert_allclose(compiled(packed, x), rounded * x_scales * row_scales.T, rtol=1e-5)
    # XLA has no fast kernel for weights that it has widened.
    assert vectors == 1 or "s32[96,64]" not in compiled.as_text()


@VECTORS
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_floats_are_rounded_to_their_precision_and_summed_in_float32(vectors, dtype):
    rows, x = operands(vectors)
    found = jax.jit(Packed.apply)(Packed.of(rows, np.dtype(dtype).name, "cpu"), x)
    expected = x.astype(dtype).astype(float) @ rows.astype(dtype).astype(float).T
    np.testing.assert_allclose(found, expected, atol=2e-5)
