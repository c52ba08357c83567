import numpy as np
import pytest

from catjax.training.logs import embedding_metrics


def test_a_large_table_with_a_row_of_zeros_is_sampled_and_has_a_finite_spread():
    table = np.random.default_rng(0).normal(size=(20_000, 16)).astype("float32")
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    table[10_000:] *= 0.25  # So a row of the first half always outscores one of the second.
    table[1] = 0
    found = embedding_metrics(table, table)
    assert found["embedding/property_1"] == pytest.approx(0.5, abs=0.01)
    assert found["embedding/norm_spread"] == pytest.approx(4)
