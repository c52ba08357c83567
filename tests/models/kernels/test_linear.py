import jax
import numpy as np

from catjax.models.kernels.linear import Linear


def test_gradients_follow_the_formula():
    rng = np.random.default_rng(0)
    x, kernel, dy = (rng.normal(size=s).astype("f4") for s in [(2, 3, 4), (4, 5), (2, 3, 5)])
    layer = Linear(5, False, "float32", jax.nn.initializers.zeros)
    _, back = jax.vjp(lambda x, kernel: layer.apply({"params": {"kernel": kernel}}, x), x, kernel)
    dx, dkernel = back(dy)
    np.testing.assert_allclose(dx, dy @ kernel.T, atol=1e-5)
    np.testing.assert_allclose(dkernel, np.einsum("bli,blo->io", x, dy), atol=1e-5)
