"""The paper-size programs lower for accelerators that are not here."""

import jax
import numpy as np
import pytest

from catjax.decoding import keywords
from catjax.decoding.search import loop as search
from catjax.decoding.search.constraints.runs import CopyLimit, NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.models.build import build, param_shapes
from catjax.models.families import load_config
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.step import Trainer

CONFIG = load_config("cat-joint", ["model.dtype=bfloat16", "model.attention=xla"])
PLATFORMS = ("tpu", "cuda")
MODULE = build(CONFIG.model, VocabSpec(10_000))


@pytest.fixture(scope="module")
def shapes():
    return param_shapes(CONFIG.model, VocabSpec(10_000))


def ids(*shape):
    return jax.ShapeDtypeStruct(shape, np.int32)


def test_the_train_step(shapes):
    trainer = Trainer(MODULE, shapes, CONFIG.train, jax.devices())
    batch = {"article_BxS": ids(16, 400), "article_lengths_B": ids(16)}
    batch |= {"summary_BxT": ids(16, 100), "summary_lengths_B": ids(16)}
    export = jax.export.export(trainer.step, platforms=PLATFORMS)
    exported = export(trainer.state_shapes, batch, np.float32(0), False)
    assert (exported.platforms, exported.nr_devices) == (PLATFORMS, 8)


def test_the_beam_search(shapes, tokenizer):
    """`summarize` runs one copy of it on each device. Here its rows are split among 8 instead."""
    properties = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((10_000, *x.shape[1:]), x.dtype),
        TokenProperties.of(tokenizer),
    )
    one = Query(np.zeros(400, np.int32), 400, keywords.tabulate([], [], 128), 0, 0.0)
    queries = jax.tree.map(lambda x: np.stack([x] * 16), one)
    plan = Plan(1, beam=8, max_length=100, constraints=(CopyLimit(15), NoRepeat(3)))

    def decode(params, properties, queries):
        memory = search.encode(MODULE, params, queries.article_S, queries.article_length)
        job = MODULE, params, properties, plan, search.Articles(queries, memory)
        return search.beam_search(*job, search.start(*job, 808), 16).beams.finished

    mesh = jax.sharding.Mesh(np.array(jax.devices()), "data")
    layout = [jax.NamedSharding(mesh, jax.P(*axes)) for axes in ((), (), ("data",))]
    export = jax.export.export(jax.jit(decode, in_shardings=layout), platforms=PLATFORMS)
    exported = export(shapes, properties, queries)
    assert (exported.platforms, exported.nr_devices) == (PLATFORMS, 8)
    assert "stablehlo.while" in exported.mlir_module()
