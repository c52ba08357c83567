"""Opening a model copies no weights, and traces a stack of layers once."""

import functools
import pathlib

import jax
import numpy as np
import pytest
import safetensors.numpy
from flax import traverse_util

from catjax.io import paths, weights
from catjax.models.build import build, init_params, pack, param_shapes
from catjax.models.transformer import layers
from catjax.models.transformer.config import TransformerConfig
from catjax.pretrained.loading import open_model
from catjax.text.tokenizers.spec import VocabSpec

MODELS = pathlib.Path(__file__).parents[1] / "release/4df2e10/models"
DEEP = TransformerConfig(width=12, heads=2, mlp_width=8, encoder_layers=3, decoder_layers=2)


@pytest.mark.parametrize("name", ["cat", "bart", "t5-transformers"])
def test_the_search_computes_on_the_arrays_that_were_read(name):
    model = open_model(str(MODELS / name))
    packed = pack(build(model.config.model, model.vocabulary.spec), model.params)
    packed = traverse_util.flatten_dict(packed)
    for path, x in traverse_util.flatten_dict(model.params).items():
        if path[-1] in ("kernel", "embedding"):
            (own,) = jax.tree.leaves(packed[path])
            assert own.unsafe_buffer_pointer() == x.ctypes.data, path


def test_either_layout_holds_what_the_library_reads():
    file = MODELS / "cat/weights.safetensors"
    found, sha256 = weights.read_and_hash(paths.path(file), column_major="/kernel")
    assert sha256 == paths.sha256(file.read_bytes())
    np.testing.assert_equal(found, safetensors.numpy.load_file(file))


@pytest.mark.parametrize("dtype", [np.float16, jax.numpy.bfloat16])
def test_half_precision_is_read(tmp_path, dtype):
    safetensors.numpy.save_file({"x": np.arange(3).astype(dtype)}, tmp_path / "half")
    assert weights.read(paths.path(tmp_path / "half"))["x"].astype(int).tolist() == [0, 1, 2]


def test_the_shapes_of_one_layer_stand_for_all():
    real = jax.eval_shape(functools.partial(init_params, build(DEEP, VocabSpec(9)), 0))
    assert param_shapes(DEEP, VocabSpec(9)) == real


def test_three_encoder_layers_are_traced_as_one(monkeypatch):
    shapes, calls = param_shapes(DEEP, VocabSpec(9)), []
    monkeypatch.setitem(layers._ACTIVATIONS, "relu", lambda x: calls.append(x) or x)
    encode = functools.partial(build(DEEP, VocabSpec(9)).apply, method="encode")
    jax.eval_shape(encode, {"params": shapes}, np.zeros((1, 5), int), np.ones(1, int))
    assert len(calls) == 1
