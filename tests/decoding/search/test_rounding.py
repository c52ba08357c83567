"""The search as users run it: with XLA's optimizations, which the other tests turn off."""

import json
import pathlib

import jax
import pytest

import catjax

RELEASE = pathlib.Path(__file__).parents[2] / "release/4df2e10"


@pytest.fixture
def optimized():
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


def test_an_ending_is_not_its_own_rival_in_a_batch_of_any_size(optimized, one_device):
    """Bottom-Up's coverage penalty is a product, which XLA fuses into some sums and not others."""
    rows = list(map(json.loads, (RELEASE / "articles.jsonl").read_text().splitlines()))
    alone = json.loads((RELEASE / "expected.json").read_text())["models"]["bottom-up"]["lines"]
    model = catjax.load(RELEASE / "models/bottom-up")
    # No other test has this length limit, so none has compiled the program without optimizations.
    found = model.summarize([row["article"] for row in rows], "bullets", max_length=23)
    assert found == [line["summary"] for line in alone]
