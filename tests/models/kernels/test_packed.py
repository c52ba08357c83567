import jax
import ml_dtypes
import numpy as np
import pytest

from catjax.models.kernels import int8
from catjax.models.kernels.packed import Packed

# A decoding step has few vectors and an article many, and each has its own way of multiplying.
# So has an output layer.
VECTORS = pytest.mark.parametrize(
    ("vectors", "outputs"), [(1, 96), (12, 96), (300, 96), (4, 20000), (16, 20000)]
)


def operands(vectors, outputs):
    """No number is so near a tie that rounding it to 8 bits could go either way."""
    rng = np.random.default_rng(vectors)

    def draw(count):
        x = rng.integers(-126, 127, (count, 64)) + rng.uniform(-0.4, 0.4, (count, 64))
        x[:, 0] = 127
        return (rng.permuted(x, axis=1) * rng.uniform(0.005, 0.01, (count, 1))).astype("f4")

    return draw(outputs), draw(vectors)


@VECTORS
@pytest.mark.parametrize("vnni", [False, True])
def test_int8_is_the_exact_product_of_the_rounded_operands(vectors, outputs, vnni, monkeypatch):
    monkeypatch.setattr(int8, "HAS_VNNI", vnni)
    rows, x = operands(vectors, outputs)
    row_scales, x_scales = (np.abs(a).max(-1, keepdims=True) / 127 for a in (rows, x))
    rounded = np.rint(x / x_scales) @ np.rint(rows / row_scales).T
    packed = Packed.of(rows, "int8", "cpu")
    compiled = jax.jit(Packed.apply).lower(packed, x).compile()
    np.testing.assert_allclose(compiled(packed, x), rounded * x_scales * row_scales.T, rtol=1e-5)
    # XLA has no fast kernel for weights that it has widened.
    assert vectors == 1 or f"s32[{outputs},64]" not in compiled.as_text()


@VECTORS
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_floats_are_rounded_to_their_precision_and_summed_in_float32(vectors, outputs, dtype):
    rows, x = operands(vectors, outputs)
    found = jax.jit(Packed.apply)(Packed.of(rows, np.dtype(dtype).name, "cpu"), x)
    expected = x.astype(dtype).astype(float) @ rows.astype(dtype).astype(float).T
    np.testing.assert_allclose(found, expected, atol=2e-5)
