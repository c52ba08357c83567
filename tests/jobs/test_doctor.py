import dataclasses
import json

import jax
import pytest

import catjax
from catjax.jobs.doctor import arithmetic
from catjax.models.build import build, param_shapes
from catjax.models.families import load_config
from catjax.models.kernels import attention
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training import speed
from catjax.training.step import Trainer

SMALL = ["model.width=32", "model.decoder_layers=1", "model.copy_taps=0", "train.batch_size=8"]


@pytest.fixture(autouse=True)
def short_measurement(monkeypatch):
    monkeypatch.setattr(speed, "_SECONDS", 0.01)


def test_a_sound_machine_is_ready_and_its_folder_is_left_as_it_was(cli, tmp_path):
    argv = ["--config", "quickstart", *SMALL, "--workdir", tmp_path / "new" / "run", "--json"]
    found = json.loads(cli("doctor", *argv).out)
    names = ["devices", "run folder", "train step", "search", "attention", "speed"]
    assert [finding["name"] for finding in found["findings"]] == names
    assert (found["ready"], found["devices"], found["versions"]["jax"]) == (
        True,
        {"cpu": 1},
        jax.__version__,
    )
    assert found["tokens_per_second"] > 0 < found["flop_utilization"]
    assert list(tmp_path.iterdir()) == []


def test_each_fault_is_found_and_comes_with_its_remedy(cli, monkeypatch, tmp_path):
    """The reference is given weights in bfloat16, and the attention kernel loses its mask."""
    (tmp_path / "file").touch()
    exact, attend = arithmetic._mean_nll, arithmetic.attend_sequences

    def rounded(params, *rest):
        return exact(jax.tree.map(lambda x: jax.lax.reduce_precision(x, 8, 4), params), *rest)

    monkeypatch.setattr(arithmetic, "_mean_nll", rounded)
    monkeypatch.setattr(arithmetic, "_on_cpu", arithmetic._on_cpu.__wrapped__)
    monkeypatch.setattr(
        arithmetic, "attend_sequences", lambda q, k, v, _, c: attend(q, k, v, None, c)
    )
    found = catjax.doctor(workdir=tmp_path / "file" / "run")
    failed = {finding.name: finding.remedy for finding in found.findings if not finding.ok}
    assert list(failed) == ["run folder", "train step", "search", "attention"] and not found.ready
    assert "model.attention=xla" in failed["attention"] and "--workdir" in failed["run folder"]
    assert 'pip install ".[tpu]"' in cli("doctor", "--device", "tpu", fails=True)


def test_the_train_step_has_padding_and_the_configs_kernel(monkeypatch):
    """The fused kernel stands in for cuDNN's, and ignores the lengths of the rows."""
    fused, build = attention.attend_fused, arithmetic.build

    def with_cudnn(config, *rest):
        module = build(dataclasses.replace(config, attention="xla"), *rest)
        chosen = "cudnn" if config.attention == "cudnn" else "xla"
        return module.clone(config=dataclasses.replace(module.config, attention=chosen))

    def unmasked(q, k, v, lengths, _, bias):
        return fused(q, k, v, None if lengths is None else 0 * lengths + k.shape[3], "xla", bias)

    monkeypatch.setattr(arithmetic, "build", with_cudnn)
    monkeypatch.setattr(attention, "attend_fused", unmasked)
    with pytest.raises(arithmetic.Mismatch):
        arithmetic.train_step(load_config("quickstart", ["model.attention=cudnn"]), jax.devices())


@pytest.mark.integration
def test_the_largest_batch_is_near_the_compilers_own_limit():
    config, free = load_config("quickstart", SMALL), 80e6
    largest = speed.measure(config, free).largest_batch
    module, vocab = build(config.model, VocabSpec(600)), VocabSpec(600)
    train = load_config(config, {"train.batch_size": largest}).train
    trainer = Trainer(module, param_shapes(config.model, vocab), train, jax.devices())
    memory = trainer.compile(
        trainer.place(speed.random_batch(largest, 96, 40, 600))
    ).memory_analysis()
    assert largest > 32
    assert 0.75 < (memory.argument_size_in_bytes + memory.temp_size_in_bytes) / free < 1.1
    assert speed.measure(config, 1e6) == speed.Speed(largest_batch=pytest.approx(0, abs=7))
