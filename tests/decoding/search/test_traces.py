"""A saved trace gives what the function gives, and is used only for the same inputs."""

import numpy as np

from catjax.decoding.search.traces import saved_jit
from catjax.models.interface import State
from catjax.models.load_cache import LoadCache


def test_a_function_is_traced_once_for_each_constant_and_shape(tmp_path):
    traces = []

    def scale(factor, state, shift):
        traces.append(factor)
        return State(factor * state.beams + shift, [state.cache])

    for _ in range(2):
        for factor, size, shift in (2, 3, 0), (5, 3, 0), (2, 4, 0), (2, 3, 1):
            function = saved_jit(LoadCache(tmp_path), scale, factor, static_argnames="shift")
            found = function(State(np.arange(size), None), shift=shift)
            assert found.beams.tolist() == [factor * n + shift for n in range(size)]
            assert found.cache == [None]
    assert traces == [2, 5, 2, 2]


def test_only_a_hub_model_on_a_cpu_has_a_cache(monkeypatch):
    assert LoadCache.of("a" * 40, "b" * 64).folder and not LoadCache.of(None, "b" * 64).folder
    monkeypatch.setattr("jax.default_backend", lambda: "gpu")
    assert not LoadCache.of("a" * 40, "b" * 64).folder


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert saved_jit(LoadCache(tmp_path / "file"), lambda a, b: a * b, 2)(3) == 6
