"""What needs no GPU compiler. tests/integration/test_targets.py has the rest."""

import importlib.util
import math

import pytest

import catjax
from catjax.data.folder import DataFolder
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.finetune import recipe
from catjax.models.families import load_config
from catjax.training.planning import fitting
from catjax.training.planning.compiled import CompiledStep, collective_bytes

HLO = """HloModule step, entry_computation_layout={(f32[8]{0})->f32[8]{0}}

%scatter (x: bf16[16,4]) -> bf16[2,4] {
  ROOT %r = bf16[2,4]{1,0} reduce-scatter(%x), dimensions={0}, to_apply=%add
}

%body (p: (s32[], f32[8])) -> (s32[], f32[8]) {
  %s = ((bf16[2,4]{1,0}), bf16[16,4]{1,0}) all-gather-start(%a), dimensions={0}
  %d = bf16[16,4]{1,0} all-gather-done(%s)
  %t = ((bf16[16,4]{1,0}), bf16[2,4]{1,0}) async-start(%d), calls=%scatter
  %u = bf16[2,4]{1,0} async-done(%t), calls=%scatter
}

ENTRY %main (p: f32[8]) -> f32[8] {
  %w = (s32[], f32[8]{0}) while(%i), body=%body, backend_config={"known_trip_count":{"n":"3"}}
  ROOT %e = (f32[8]{0}, /*index=1*/s32[]) all-reduce(%g, %n), to_apply=%add
}
"""


def test_collectives_are_counted_whole_and_in_each_turn_of_a_loop():
    expected = {"all-gather": 3 * 128, "all-reduce": 36, "reduce-scatter": 3 * 128}
    assert collective_bytes(HLO, 8) == expected


def fitted(monkeypatch, free, devices, fixed=()):
    """Fits a model of 300 bytes of state and 100 of gradients, whose rows take 50, or 10."""

    def compile_step(config, vocab, target):
        train, parts = config.train, devices if config.train.shard_parameters else 1
        rows = train.batch_size // devices // train.accumulation
        scratch = 100 // parts + rows * (10 if config.model.remat else 50)
        return CompiledStep(config, None, None, devices, 300 // parts, scratch, 100 // parts, [])

    monkeypatch.setattr(fitting, "compile_step", compile_step)
    config = load_config("fine-tune", {"train.batch_size": 16 * devices})
    found = fitting.fit(config, None, free, devices, fixed).config
    return found.train.accumulation, found.model.remat, found.train.shard_parameters


@pytest.mark.parametrize(
    ("free", "devices", "fixed", "expected"),
    [
        (1200, 4, (), (1, False, False)),
        (900, 4, (), (2, False, False)),
        (650, 1, (), (4, False, False)),
        (420, 1, (), (16, True, False)),
        (350, 4, (), (4, False, True)),
        (650, 1, ["train.accumulation"], (1, True, False)),
    ],
)
def test_a_step_is_made_to_fit_with_the_least_change(monkeypatch, free, devices, fixed, expected):
    assert fitted(monkeypatch, free, devices, fixed) == expected


def test_finetune_takes_the_devices_limit_and_keeps_what_the_user_set(monkeypatch):
    fitted(monkeypatch, 1200, 1)
    monkeypatch.setattr(recipe, "_memory_limit", lambda: 1000)
    config = load_config("fine-tune")
    assert recipe.for_memory(config, None, ()).train.accumulation == 2
    own = recipe.for_memory(config, None, ["train.accumulation=1"])
    assert (own.train.accumulation, own.model.remat) == (1, True)


def test_a_step_that_cannot_fit_is_refused(monkeypatch):
    with pytest.raises(CatjaxError, match="Train adapters"):
        fitted(monkeypatch, 400, 1)


def test_the_time_follows_from_the_flops_and_the_datas_size(cli, small_data):
    overrides = ["train.epochs=3", "train.steps=null", "model.copy_taps=0"]
    options = {"data": small_data, "overrides": overrides, "compile": False}
    found = catjax.plan("quickstart", target="l4x2", utilization=0.5, **options)
    width, s, t = 96, 96, 40
    encoder = s * (8 * width**2 + 2 * width * s)
    decoder = t * (10 * width**2 + 2 * width * (t + s)) + s * 2 * width**2
    flops = 6 * 16 * (encoder + 2 * decoder + t * width * 600)
    pairs = len(DataFolder(paths.path(small_data)).train)
    assert found.steps == math.ceil(3 * pairs / 16)
    assert found.seconds == pytest.approx(found.steps * flops / 121e12, rel=0.02)
    command = "train", "--config", "quickstart", "--dry-run", "--target", "l4", "--time-only"
    assert "for 600 steps, assuming 30% of peak" in cli(*command).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target h100", "needs both --dry-run and --target"),
        ("--dry-run --time-only", "needs both --dry-run and --target"),
        ("--dry-run --target h200", "give one of a100"),
        ("--dry-run --target h100x0", "1 to 8 GPUs"),
        ("--dry-run --target h100x12", "a multiple of 8"),
        ("--dry-run --target v5ex3", "a slice has"),
        ("--dry-run --target h100x32", "a multiple of 32 devices"),
        ("--dry-run --target h100 --utilization 30", "utilization cannot be"),
        ("--dry-run --target h100 --data absent", "absent does not exist"),
    ],
)
def test_a_bad_target_is_refused(cli, options, message):
    assert message in cli("train", "--config", "quickstart", *options.split(), fails=True)


@pytest.mark.skipif(importlib.util.find_spec("jax_plugins"), reason="JAX has a plugin here")
def test_a_missing_compiler_is_named():
    with pytest.raises(CatjaxError, match=r"pip install ..\[plan\]"):
        catjax.plan("quickstart", target="h100")
