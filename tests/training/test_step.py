import re

import jax
import numpy as np
import optax
import pytest

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models import adapters
from catjax.models.build import build, param_shapes
from catjax.models.families import load_config
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training import step
from catjax.training.logs import embedding_metrics
from catjax.training.objectives.likelihood import Likelihood
from catjax.training.optimizer import Budget, learning_rate, make_optimizer

RANDOM = np.random.default_rng(0)
BATCH = {
    "article_BxS": RANDOM.integers(20, size=(16, 8)),
    "article_lengths_B": RANDOM.integers(1, 9, 16),
    "summary_BxT": RANDOM.integers(20, size=(16, 6)),
    "summary_lengths_B": np.sort(RANDOM.integers(0, 7, 16)),  # Devices get unequal shares.
}


@pytest.mark.parametrize(
    ("devices", "accumulation", "dropout", "split"),
    [(1, 1, 0.2, False), (8, 1, 0.2, False), (8, 2, 0.0, True)],
)
def test_the_update_is_the_gradient_of_the_global_mean(
    devices, accumulation, dropout, split, monkeypatch, use_devices
):
    use_devices(devices)
    # Adam's first update is only the gradient's sign, which would hide a wrong weighting.
    monkeypatch.setattr(step, "make_optimizer", lambda config: optax.scale(-1.0))
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}
    module = build(TransformerConfig(width=8, heads=2, **sizes, dropout=dropout), VocabSpec(20))
    shapes = param_shapes(module.config, VocabSpec(20))
    params = jax.tree.map(lambda x: RANDOM.normal(0, 0.5, x.shape).astype(np.float32), shapes)

    def mean_loss(params):
        rngs = {"dropout": jax.random.fold_in(jax.random.key(0), 0)}
        total, _ = Likelihood(config, False)(
            module.bind({"params": params}, rngs=rngs), BATCH, True
        )
        return total / BATCH["summary_lengths_B"].sum()

    config = TrainConfig(accumulation=accumulation, label_smoothing=0.1, shard_parameters=split)
    trainer = step.Trainer(module, params, config, jax.devices())
    batch, before = trainer.place(BATCH), trainer.init(params)
    assert len(batch["article_BxS"].addressable_shards) == devices
    after, _ = trainer.train(before, batch, 0.5)
    expected = jax.tree.map(lambda p, g: p - 0.5 * g, params, jax.jit(jax.grad(mean_loss))(params))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-6), after.params, expected)
    assert jax.tree.leaves(before.params)[0].is_deleted()
    shard = after.params["embed"]["embedding"].addressable_shards[0].data
    assert shard.shape == ((20, 1) if split else (20, 8))
    if not split:
        kinds = r"all-reduce|all-gather|all-to-all|collective-\w+|reduce-scatter"
        used = re.findall(rf" ({kinds})(?:-start)?\(", trainer.compile(batch).as_text())
        assert set(used) == ({"all-reduce"} if devices > 1 else set())


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("pointer-generator-coverage", ["embedding_width=8"]),
        ("cat-news", ["mlp_width=8", "decoder_layers=1", "remat=true", "dropout=0.1"]),
    ],
)
def test_sharding_changes_neither_the_loss_nor_the_gradient(name, sizes, use_devices):
    use_devices(2)
    config = load_config(name, [f"model.{size}" for size in ("width=8", *sizes)])
    module, shapes = build(config.model, VocabSpec(20)), param_shapes(config.model, VocabSpec(20))
    params = jax.tree.map(lambda x: RANDOM.normal(0, 0.5, x.shape).astype(np.float32), shapes)
    found = []
    for split in False, True:
        trainer = step.Trainer(module, params, TrainConfig(shard_parameters=split), jax.devices())
        _, results = trainer.train(trainer.init(params), trainer.place(BATCH), 0.0)
        found.append([float(results[key]) for key in ("nll", "gradient_norm")])
    assert found[1] == pytest.approx(found[0], rel=1e-5)


def test_frozen_weights_are_kept_in_the_compute_type():
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}
    module = build(TransformerConfig(width=8, heads=2, **sizes, dtype="bfloat16"), VocabSpec(20))
    shapes = param_shapes(module.config, VocabSpec(20))

    def narrow(rank):
        trainer = step.Trainer(
            module, adapters.add_shapes(shapes, rank), TrainConfig(), jax.devices()
        )
        leaves = jax.tree.leaves_with_path(trainer.state_shapes)
        return {path[-1].key for path, x in leaves if x.dtype == "bfloat16"}

    assert (narrow(0), narrow(2)) == (set(), {"kernel", "embedding"})


def test_the_count_of_operations_is_near_xlas_own():
    config = TransformerConfig(
        width=256, heads=4, encoder_layers=1, decoder_layers=2, mlp_width=1024, dropout=0.0
    )
    module, lengths = build(config, VocabSpec(1000)), np.ones(2, int)
    batch = {"article_BxS": np.ones((2, 200), int), "article_lengths_B": 200 * lengths}
    batch |= {"summary_BxT": np.ones((2, 50), int), "summary_lengths_B": 50 * lengths}
    gradient = jax.grad(lambda p, b: module.apply({"params": p}, b, method="predict").nll_BxT.sum())
    counted = (
        jax.jit(gradient)
        .lower(param_shapes(config, VocabSpec(1000)), batch)
        .cost_analysis()["flops"]
    )
    assert step.training_flops(module, batch) == pytest.approx(counted, rel=0.02)


def test_a_batch_that_devices_cannot_share_is_refused(use_devices):
    use_devices(8)
    with pytest.raises(CatjaxError, match="multiple of 8 devices"):
        step.Trainer(None, {}, TrainConfig(batch_size=12), jax.devices())


def test_weight_decay_spares_vectors():
    params = {"kernel": np.ones((2, 2)), "bias": np.ones(2)}
    optimizer = make_optimizer(TrainConfig(weight_decay=0.1))
    updates, _ = optimizer.update(optax.tree.zeros_like(params), optimizer.init(params), params)
    np.testing.assert_allclose(updates["kernel"], -0.1)
    np.testing.assert_allclose(updates["bias"], 0)


def test_muon_evens_out_a_kernels_gradient_and_leaves_the_rest_to_adam():
    u, _, vt = np.linalg.svd(RANDOM.normal(size=(4, 4)))
    gradient = (u * [8, 4, 2, 1] @ vt).astype(np.float32)
    grads = {"kernel": gradient, "embedding": gradient}
    optimizer = make_optimizer(TrainConfig(optimizer="muon"))
    updates, _ = jax.jit(optimizer.update)(grads, optimizer.init(grads), grads)
    np.testing.assert_allclose(updates["embedding"], -np.sign(gradient), atol=1e-4)
    # Newton-Schulz's five steps bring each singular value only near to 1.
    np.testing.assert_allclose(u.T @ updates["kernel"] @ vt.T, -0.4 * np.eye(4), atol=0.13)


@pytest.mark.parametrize(
    ("decay", "expected"), [("constant", 1), ("linear", 0.75), ("cosine", 0.85355), ("rsqrt", 0.5)]
)
def test_schedules(decay, expected):
    config = TrainConfig(learning_rate=1, warmup_steps=10, decay=decay)
    assert learning_rate(config, 4, 0) == 0.5
    assert learning_rate(config, 39, 0.25) == pytest.approx(expected, abs=1e-5)


def test_the_first_limit_reached_ends_the_budget():
    budget = Budget.of(TrainConfig(steps=100, epochs=2, minutes=1), steps_per_epoch=20)
    assert [budget.spent(10, 6), budget.spent(10, 30), budget.spent(40, 0)] == [0.25, 0.5, 1]
    with pytest.raises(CatjaxError, match="no budget"):
        Budget.of(TrainConfig(), 20)


def test_property_1_fails_for_the_papers_example():
    """A vector twice as long, at a cosine of 0.95, takes the shorter one's place."""
    table = np.array([[1, 0], [1.9, 2 * (1 - 0.95**2) ** 0.5], [-1, 0], [0, -1]], np.float32)
    metrics = embedding_metrics(table, table)
    assert metrics["embedding/property_1"] == 0.75
    assert metrics["embedding/norm_spread"] == pytest.approx(2)
