"""Programs lowered for accelerators that are not here hold those accelerators' own branches."""

import functools
import re
import types

import jax
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo as cudnn

from catjax.decoding.generation import keywords
from catjax.decoding.search import loop as search
from catjax.decoding.search.constraints.runs import CopyLimit, NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, pack, param_shapes
from catjax.models.families import load_config
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.step import Trainer

VOCAB = VocabSpec(10_000)
ARTICLE, SUMMARY = 401, 99  # Odd lengths, which cuDNN must not get.
DEVICES = {
    "cpu": None,
    "tpu": types.SimpleNamespace(platform="tpu"),
    "cuda": types.SimpleNamespace(platform="gpu", compute_capability="9.0"),
}


@pytest.fixture(autouse=True)
def cudnn_version(monkeypatch):
    """JAX asks the machine for these two things alone before it lowers cuDNN's kernel."""
    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91200)
    monkeypatch.setattr(cudnn, "check_compute_capability", lambda wanted: True)
    monkeypatch.setattr(cudnn, "is_cuda_compute_capability_equal", lambda wanted: False)


def model(platform, dtype, *more):
    """The paper's widths, with one layer of each kind."""
    layers = ["model.encoder_layers=1", "model.decoder_layers=1", f"model.dtype={dtype}"]
    config = load_config("cat-joint", [*layers, *more])
    return config, build(config.model, VOCAB, DEVICES[platform]), param_shapes(config.model, VOCAB)


def ids(*shape):
    return jax.ShapeDtypeStruct(shape, np.int32)


def train_step(platform, dtype="auto", *more):
    config, module, shapes = model(platform, dtype, *more)
    trainer = Trainer(module, shapes, config.train, jax.devices())
    batch = {"article_BxS": ids(16, ARTICLE), "article_lengths_B": ids(16)}
    batch |= {"summary_BxT": ids(16, SUMMARY), "summary_lengths_B": ids(16)}
    if count := config.data.candidates:
        batch |= {"candidates_BxKxT": ids(16, count, SUMMARY)}
        batch |= {"candidate_lengths_BxK": ids(16, count)}
    traced = trainer.step.trace(trainer.state_shapes, batch, np.float32(0), False)
    return traced.lower(lowering_platforms=(platform,)).as_text()


def beam_search(tokenizer, platform, dtype="auto", *overrides, draft=0):
    _, module, shapes = model(platform, dtype, *overrides)
    properties = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((10_000, *x.shape[1:]), x.dtype),
        TokenProperties.of(tokenizer),
    )
    one = Query(np.zeros(ARTICLE, np.int32), ARTICLE, keywords.tabulate([], {}, 128), 0, 0.0)
    plan = Plan(1, beam=8, max_length=100, constraints=(CopyLimit(15), NoRepeat(3)))

    def decode(params, properties, queries):
        memory = search.encode(module, params, queries.article_S, queries.article_length)
        job = module, plan, params, properties, search.Articles(queries, memory)
        return search.beam_search(*job, search.start(*job, 808), 16, draft=draft).beams.finished

    packed = jax.eval_shape(functools.partial(pack, module), shapes)
    traced = jax.jit(decode).trace(
        packed, properties, jax.tree.map(lambda x: np.stack([x] * 16), one)
    )
    return traced.lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_a_search_with_drafts_reads_them_in_the_same_pass(tokenizer, platform):
    text = beam_search(tokenizer, platform, "auto", "model.copy_taps=0", draft=3)
    assert count(r"dot_general.*-> tensor<512x10000xf32>", text) == 1  # 16 rows, 8 beams, 4 tokens.


def count(pattern, text):
    return len(re.findall(pattern, text))


@pytest.mark.parametrize("platform", DEVICES)
def test_the_train_step(platform, use_devices):
    use_devices(8)
    text, on_cpu = train_step(platform), platform == "cpu"
    assert "mhlo.num_partitions = 8" in text
    # The CPU's gradient of a matrix product holds back a kernel, and its attention is a loop.
    assert bool(count(r"optimization_barrier .*tensor<512x2048x", text)) == on_cpu
    assert bool(count(r"tensor<8x16x1x401x64x", text)) == on_cpu
    assert bool(count("xbf16>", text)) != on_cpu
    assert count(r"dot_general.*-> tensor<16x99x10000xf32>", text) == 1


@pytest.mark.parametrize(("devices", "buckets"), [(1, 0), (8, 32)], ids=["cat", "t5-on-8"])
def test_cudnn_gets_even_lengths_forward_and_backward(devices, buckets, use_devices):
    use_devices(devices)
    text = train_step("cuda", "auto", f"model.relative_buckets={buckets}")
    fused = re.findall(r"custom_call @\"?__cudnn\$fmha.*", text)
    assert (len(fused), sum("Backward" in call for call in fused)) == (6, 3)
    assert not any(count(f"x({ARTICLE}|{SUMMARY})x", call) for call in fused)
    # Each device calls it on its own rows, and T5's self-attention passes one bias for them all.
    assert all(f"tensor<{16 // devices}x" in call for call in fused)
    assert sum("tensor<1x8x" in call for call in fused) == (4 if buckets else 0)
    assert "CustomSPMDPartitioning" not in text  # The persistent cache cannot hold such a program.


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_contrastive_step_decodes_five_summaries_and_encodes_one_article(platform, use_devices):
    use_devices(8)
    text = train_step(platform, "auto", "data.candidates=4", "train.objective=contrastive")
    assert count(r"dot_general.*-> tensor<80x99x10000xf32>", text) == 1
    assert f"tensor<16x{ARTICLE}x512x" in text and f"tensor<80x{ARTICLE}x512x" not in text


def test_dropout_on_a_tpu_can_use_the_hardwares_generator():
    text = train_step("tpu", "auto", "train.dropout_generator=rbg")
    assert "rng_bit_generator" in text and "threefry" not in text


@pytest.mark.parametrize("platform", DEVICES)
def test_the_beam_search(tokenizer, platform):
    text, on_cpu = beam_search(tokenizer, platform), platform == "cpu"
    # On a CPU the weights stand on the left, and the cache has tiles of 32 positions.
    assert bool(count(r"dot_general.*-> tensor<10000x128x", text)) == on_cpu
    assert bool(count(r"dot_general.*-> tensor<128x10000x", text)) != on_cpu
    assert ("tensor<16x8x26x64x32x" in text) == on_cpu
    # Elsewhere, keys and values are written along an axis that is not the last.
    assert count(r"\}\) : \(tensor<16x8x808x64xbf16>.*-> tensor<16x8x808x64x", text) == 2 * (
        not on_cpu
    )
    assert ("__cudnn$fmha" in text) == (platform == "cuda")


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_float32_is_multiplied_in_float32(tokenizer, platform, use_devices):
    use_devices(8)
    for text in train_step(platform, "float32"), beam_search(tokenizer, platform, "float32"):
        products = re.findall(r"stablehlo.dot_general.*", text)
        assert len(products) > 20 and "xbf16>" not in text
        assert [line for line in products if "precision = [HIGHEST, HIGHEST]" not in line] == []
