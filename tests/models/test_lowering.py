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
CUDA = types.SimpleNamespace(platform_version="CUDA 13")
DEVICES = {
    "cpu": None,
    "tpu": types.SimpleNamespace(platform="tpu"),
    "cuda": types.SimpleNamespace(platform="gpu", client=CUDA, compute_capability="9.0"),
}


@pytest.fixture(autouse=True)
def cudnn_version(monkeypatch):
    """JAX asks the machine for these two things alone before it lowers cuDNN's kernel."""
    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91200)
    monkeypatch.setattr(cudnn, "check_compute_capability", lambda wanted: True)
    monkeypatch.setattr(cudnn, "is_cuda_compute_capability_equal", lambda wanted: False)


def model(platform, dtype):
    """The paper's widths, with one layer of each kind."""
    layers = ["model.encoder_layers=1", "model.decoder_layers=1", f"model.dtype={dtype}"]
    config = load_config("cat-joint", layers)
    return config, build(config.model, VOCAB, DEVICES[platform]), param_shapes(config.model, VOCAB)


def ids(*shape):
    return jax.ShapeDtypeStruct(shape, np.int32)


def train_step(platform, dtype="auto"):
    config, module, shapes = model(platform, dtype)
    trainer = Trainer(module, shapes, config.train, jax.devices())
    batch = {"article_BxS": ids(16, ARTICLE), "article_lengths_B": ids(16)}
    batch |= {"summary_BxT": ids(16, SUMMARY), "summary_lengths_B": ids(16)}
    traced = trainer.step.trace(trainer.state_shapes, batch, np.float32(0), False)
    return traced.lower(lowering_platforms=(platform,)).as_text()


def beam_search(tokenizer, platform, dtype="auto"):
    _, module, shapes = model(platform, dtype)
    properties = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((10_000, *x.shape[1:]), x.dtype),
        TokenProperties.of(tokenizer),
    )
    one = Query(np.zeros(ARTICLE, np.int32), ARTICLE, keywords.tabulate([], {}, 128), 0, 0.0)
    plan = Plan(1, beam=8, max_length=100, constraints=(CopyLimit(15), NoRepeat(3)))

    def decode(params, properties, queries):
        memory = search.encode(module, params, queries.article_S, queries.article_length)
        job = module, plan, params, properties, search.Articles(queries, memory)
        return search.beam_search(*job, search.start(*job, 808), 16).beams.finished

    packed = jax.eval_shape(functools.partial(pack, module), shapes)
    traced = jax.jit(decode).trace(
        packed, properties, jax.tree.map(lambda x: np.stack([x] * 16), one)
    )
    return traced.lower(lowering_platforms=(platform,)).as_text()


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


def test_cudnn_gets_even_lengths_forward_and_backward():
    """With several devices, the calls are hidden in a rule for partitioning."""
    fused = re.findall(r"custom_call @\"?__cudnn\$fmha.*", train_step("cuda"))
    assert (len(fused), sum("Backward" in call for call in fused)) == (6, 3)
    assert not any(count(f"x({ARTICLE}|{SUMMARY})x", call) for call in fused)


@pytest.mark.parametrize("platform", DEVICES)
def test_the_beam_search(tokenizer, platform):
    text, on_cpu = beam_search(tokenizer, platform), platform == "cpu"
    # On a CPU the weights stand on the left, and the cache has tiles of 32 positions.
    assert bool(count(r"dot_general.*-> tensor<10000x128x", text)) == on_cpu
    assert bool(count(r"dot_general.*-> tensor<128x10000x", text)) != on_cpu
    assert ("tensor<16x8x26x64x32x" in text, "tensor<16x8x1x64x808x" in text) == (
        on_cpu,
        not on_cpu,
    )
    assert ("__cudnn$fmha" in text) == (platform == "cuda")


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_float32_is_multiplied_in_float32(tokenizer, platform, use_devices):
    use_devices(8)
    for text in train_step(platform, "float32"), beam_search(tokenizer, platform, "float32"):
        products = re.findall(r"stablehlo.dot_general.*", text)
        assert len(products) > 20 and "xbf16>" not in text
        assert [line for line in products if "precision = [HIGHEST, HIGHEST]" not in line] == []
