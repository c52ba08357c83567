import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models.build import build, count_params, init_params, pack, param_shapes
from catjax.models.interface import History
from catjax.models.kernels import attention, int8
from catjax.models.kernels.cache import Cache, TiledCache
from catjax.models.kernels.int8_cache import Int8Cache
from catjax.models.pointer.config import LstmConfig
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.objectives.likelihood import Likelihood

V = 30
PAPER = TransformerConfig(width=16, heads=2, encoder_layers=2, decoder_layers=2, mlp_width=24)
MODERN = dataclasses.replace(
    PAPER,
    pre_norm=True,
    rotary=True,
    output_bias=True,
    copy_taps=3,
    encoder_window=4,
    salience=True,
)
ABLATED = dataclasses.replace(
    PAPER, tied_embeddings=False, unit_norm_embeddings=True, copy_attention=True
)
LIKE_T5 = dataclasses.replace(
    PAPER, head_width=6, gated_mlp=True, norm="rms", relative_buckets=4, tied_output=False
)
RANDOM = np.random.default_rng(0)
BATCH = {
    "article_BxS": RANDOM.integers(V, size=(2, 11)),
    "article_lengths_B": np.array([11, 6]),
    "summary_BxT": RANDOM.integers(V, size=(2, 5)),
    "summary_lengths_B": np.array([5, 3]),
}


def make(config):
    """With random biases and scales too, so that none can be forgotten."""
    rng = np.random.default_rng(1)

    def draw(path, x):
        return rng.normal(path[-1].key == "scale", 0.2, x.shape).astype(np.float32)

    return build(config, VocabSpec(V)), {
        "params": jax.tree.map_with_path(draw, param_shapes(config, VocabSpec(V)))
    }


def logits(module, variables, batch=BATCH):
    return jax.jit(
        lambda v, b: module.apply(v, b, method=lambda model, batch: model.read(batch, False).logits)
    )(variables, batch)


def cached_logits(module, variables):
    """Of the second of two beams, which reads the batch's summaries a token at a time."""
    model = module.bind(variables)
    memory = jax.jit(lambda *args: module.apply(*args, method="encode"))(
        variables, BATCH["article_BxS"], BATCH["article_lengths_B"]
    )
    step = jax.jit(lambda *args: module.apply(*args, method="step"))
    state, tokens, steps = model.init_state(memory, 2, 12), np.ones((2, 2), int), []
    for t in range(5):
        # Beam k keeps its token t in slot 2t + k.
        positions, beams = np.divmod(np.arange(12), 2)
        visible = (positions <= t) & (beams == np.arange(2)[:, None])
        history = History(*(np.stack([x, x]) for x in (2 * t + np.arange(2), visible, positions)))
        out, state, _ = step(variables, memory, state, tokens, history)
        steps.append(out[:, 1])
        tokens = np.stack([RANDOM.integers(V, size=2), BATCH["summary_BxT"][:, t]], axis=1)
    return np.stack(steps, 1)


@pytest.mark.parametrize(
    "config", [PAPER, MODERN, ABLATED, LIKE_T5], ids=["paper", "modern", "ablated", "t5"]
)
def test_cached_logits_equal_uncached_ones_without_padding(config):
    module, variables = make(config)
    found = cached_logits(module, variables)
    np.testing.assert_allclose(found, logits(module, variables), atol=2e-5)

    alone = {key: x[1:] for key, x in BATCH.items()} | {"article_BxS": BATCH["article_BxS"][1:, :6]}
    np.testing.assert_allclose(found[1:], logits(module, variables, alone), atol=2e-5)


def test_the_loss_is_smoothed_cross_entropy_over_real_tokens():
    module, variables = make(dataclasses.replace(PAPER, dropout=0.0))
    p = np.exp(np.asarray(logits(module, variables), np.float64))
    log_p, target = np.log(p / p.sum(-1, keepdims=True)), np.eye(V)[BATCH["summary_BxT"]]
    real = np.arange(5) < BATCH["summary_lengths_B"][:, None]
    expected = [-(t * log_p)[real].sum() for t in (0.9 * target + 0.1 / V, target)]
    found = jax.jit(
        lambda v: Likelihood(TrainConfig(label_smoothing=0.1), False)(module.bind(v), BATCH, True)
    )(variables)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_salience_adds_to_the_logits_of_the_articles_tokens_alone():
    module, variables = make(dataclasses.replace(PAPER, decoder_layers=1, salience=True))
    params = variables["params"] | {"salience": {"weight": np.zeros(16), "gate": np.zeros(16)}}
    plain = build(dataclasses.replace(module.config, salience=False), VocabSpec(V))
    bonus = logits(module, {"params": params}) - logits(plain, variables)
    for row, ids, length in zip(bonus, BATCH["article_BxS"], [11, 6], strict=True):
        expected = np.log1p(np.e**2 * np.bincount(ids[:length], minlength=V))
        np.testing.assert_allclose(row, np.tile(expected, (5, 1)), atol=1e-5)


def test_one_embedding_serves_the_encoder_the_decoder_and_the_output():
    def size(**changes):
        return count_params(param_shapes(dataclasses.replace(PAPER, **changes), VocabSpec(V)))

    attention, norm, mlp = 4 * (16 * 16 + 16), 2 * 16, 2 * 16 * 24 + 24 + 16
    assert size() == V * 16 + 6 * attention + 10 * norm + 4 * mlp
    assert size(tied_embeddings=False) == size() + 2 * V * 16
    assert size(copy_attention=True) == size() - 2 * (16 * 16 + 16)


def test_remat_and_bfloat16_leave_the_gradient_alone():
    small = dataclasses.replace(MODERN, encoder_layers=1, decoder_layers=1)
    _, variables = make(small)

    def gradient(**changes):
        module = build(dataclasses.replace(small, **changes), VocabSpec(V))
        tree = jax.jit(
            jax.grad(lambda v: Likelihood(TrainConfig(), False)(module.bind(v), BATCH, False)[0])
        )(variables)
        assert {leaf.dtype.name for leaf in jax.tree.leaves(tree)} == {"float32"}
        return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(tree)])

    plain = gradient()
    np.testing.assert_allclose(gradient(remat=True), plain, atol=1e-5)
    assert 0 < np.linalg.norm(gradient(dtype="bfloat16") - plain) < 0.1 * np.linalg.norm(plain)


@pytest.mark.parametrize(
    ("dtype", "precision", "least", "most"),
    [
        ("float32", "float32", 0, 1e-5),
        ("bfloat16", "bfloat16", 1e-4, 0.05),
        ("float32", "int8", 1e-4, 0.05),
    ],
)
def test_packed_weights_give_the_logits_to_their_precision(dtype, precision, least, most):
    module, variables = make(LIKE_T5)
    low = build(dataclasses.replace(LIKE_T5, dtype=dtype), VocabSpec(V))
    packed = pack(low, variables["params"], precision)
    stored = "uint8" if precision == "int8" and int8.HAS_VNNI else precision
    assert packed["encoder_0"]["mlp"]["up"]["kernel"].rows_OxI.dtype == stored
    exact = logits(module, variables)
    for compute in (logits, cached_logits):
        error = np.linalg.norm(compute(low, {"params": packed}) - exact) / np.linalg.norm(exact)
        assert least <= error < most


def plain_attention(q, k, v, visible, bias):
    weights = np.exp(q @ k.swapaxes(-1, -2) + bias) * visible
    return weights / weights.sum(-1, keepdims=True) @ v


def rounded_rows(x):
    scale = np.abs(x).max(-1, keepdims=True) / 127
    return np.rint(x / scale) * scale


@pytest.mark.parametrize(
    ("cache_of", "stored", "error"),
    [
        (Cache, np.asarray, 1e-5),
        (TiledCache.of, np.asarray, 1e-5),
        (Int8Cache.of, rounded_rows, 2e-4),
    ],
    ids=["plain", "tiles", "int8"],
)
def test_a_cache_attends_as_the_formula_does(cache_of, stored, error):
    q, new_k, new_v = RANDOM.normal(0, 0.5, (3, 2, 3, 2, 40))
    k, v = RANDOM.normal(0, 0.5, (2, 2, 3, 70, 40))
    slots, visible = np.array([[69, 31], [0, 32]]), RANDOM.random((2, 1, 2, 70)) < 0.8
    cache = cache_of(*map(jnp.asarray, (k, v))).write(slots, *map(jnp.asarray, (new_k, new_v)))
    for row in range(2):
        k[row][:, slots[row]], v[row][:, slots[row]] = new_k[row], new_v[row]
    bias = RANDOM.normal(size=(2, 3, 1, 70))
    expected = plain_attention(stored(q), stored(k), stored(v), visible, bias)
    np.testing.assert_allclose(cache.attend(q, visible, bias), expected, atol=error)
    np.testing.assert_allclose(cache.first_head()[..., :70], stored(k)[:, 0].mT, atol=1e-6)


def test_long_sequences_attend_as_the_formula_does():
    q, k, v = RANDOM.normal(size=(3, 2, 3, 300, 4))
    lengths, bias = np.array([300, 17]), RANDOM.normal(size=(3, 300, 300))
    found = attention.attend_sequences(q, k.swapaxes(2, 3), v, lengths, PAPER, bias)
    expected = plain_attention(q, k, v, np.arange(300) < lengths[:, None, None, None], bias)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_copy_path_copies_before_any_training():
    article = RANDOM.permutation(np.arange(2, 500))[None, :60]
    batch = {"article_BxS": article, "article_lengths_B": np.array([60])}
    batch["summary_BxT"] = article[:, 10:40]

    def accuracy(taps):
        config = TransformerConfig(
            width=128,
            heads=2,
            encoder_layers=1,
            decoder_layers=2,
            mlp_width=64,
            pre_norm=True,
            sinusoid_scale=0.3,
            copy_taps=taps,
        )
        module = build(config, VocabSpec(500))
        found = logits(module, {"params": init_params(module, 0)}, batch).argmax(-1)
        return np.mean((found == batch["summary_BxT"])[:, 3:])

    assert accuracy(3) > 0.9
    assert accuracy(0) < 0.1


@pytest.mark.parametrize("length", [6, 7])
@pytest.mark.parametrize("lengths", [None, np.array([6, 2], np.int32)])
def test_the_fused_call_masks_as_plain_attention_does(lengths, length):
    q, k, v = jnp.asarray(RANDOM.normal(size=(3, 2, 2, length, 8)), jnp.float32)
    expected = attention.attend_sequences(q, k.mT, v, lengths, PAPER)
    np.testing.assert_allclose(
        attention.attend_fused(q, k.mT, v, lengths, "xla"), expected, atol=1e-5
    )


@pytest.mark.parametrize("lengths", [None, np.array([7, 2, 1, 5], np.int32)])
def test_the_fused_call_on_two_devices_has_the_gradient_of_a_bias(lengths, use_devices):
    use_devices(2)
    mesh = jax.sharding.Mesh(np.array(jax.devices()), "data")
    q, k, v = jnp.asarray(RANDOM.normal(size=(3, 4, 2, 7, 8)), jnp.float32)
    bias = jnp.asarray(RANDOM.normal(size=(2, 7, 7)), jnp.float32)

    def fused(q, bias):
        with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            return (attention.attend_fused(q, k.mT, v, lengths, "xla", bias) * v).sum()

    def plain(q, bias):
        return (attention.attend_sequences(q, k.mT, v, lengths, PAPER, bias) * v).sum()

    by_row = jax.device_put(q, jax.NamedSharding(mesh, jax.P("data")))
    found, expected = (jax.jit(jax.grad(f, (0, 1)))(by_row, bias) for f in (fused, plain))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, expected)


def test_cudnn_without_a_gpu_is_refused():
    with pytest.raises(CatjaxError, match="needs an NVIDIA GPU"):
        build(dataclasses.replace(PAPER, attention="cudnn"), VocabSpec(V))


@pytest.mark.parametrize(
    "config", [PAPER, LstmConfig(width=8, embedding_width=8)], ids=["cat", "lstm"]
)
def test_logits_are_not_rounded_to_bfloat16(config):
    module, variables = make(dataclasses.replace(config, dtype="bfloat16"))
    found = jax.jit(lambda v: module.apply(v, BATCH, method="predict"))(variables).logits_BxTxV
    assert np.mean(found.astype(jnp.bfloat16).astype(jnp.float32) == found) < 0.05
