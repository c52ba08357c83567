"""The exported model: one folder that holds all a summarizer needs, for any kind of device."""

import dataclasses

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from catjax.config import Config
from catjax.decoding.neural import NeuralSummarizer
from catjax.decoding.rewriter import Rewriter
from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.models.build import build, pack
from catjax.models.families import parse_config
from catjax.models.rewriting.config import RewritingConfig
from catjax.models.trained import TrainedModel
from catjax.pretrained import hub
from catjax.pretrained.loading import Pretrained
from catjax.text.tokenizers.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"
PRECISIONS = ("auto", "float32", "bfloat16", "int8")


def save(trained: TrainedModel, out: paths.Path) -> None:
    flat = traverse_util.flatten_dict(trained.params, sep="/")
    weights = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in flat.items()})
    # The device that opens the model chooses how to compute.
    model = dataclasses.replace(trained.config.model, dtype="auto", attention="auto")
    with manifests.new_folder(out, "model") as folder:
        (folder / WEIGHTS).write_bytes(weights)
        trained.vocabulary.save(folder)
        fields = {
            "config": dataclasses.replace(trained.config, model=model).to_dict(),
            "styles": trained.styles,
            "step": trained.step,
            "weights_sha256": paths.sha256(weights),
            **trained.vocabulary.fields(),
        }
        manifests.write_manifest(folder, "model", fields)


def load(folder: paths.Path) -> TrainedModel:
    manifest = manifests.read_manifest(folder, "model")
    config = parse_config(manifest["config"], str(manifest.file))
    vocabulary = Vocabulary.load(folder, manifest)
    try:
        weights = (folder / WEIGHTS).read_bytes()
    except FileNotFoundError:
        raise CatjaxError(f"{folder / WEIGHTS} is missing. Restore the original file") from None
    if paths.sha256(weights) != manifest["weights_sha256"]:
        raise CatjaxError(f"{folder / WEIGHTS} is damaged or belongs to another model")
    params = traverse_util.unflatten_dict(safetensors.numpy.load(weights), sep="/")
    export = TrainedModel(config, vocabulary, manifest["styles"], manifest["step"], params)
    export.check_fits(config, str(manifest.file))
    return export


def open_model(model: str) -> TrainedModel:
    """An exported model, or a pretrained one."""
    if hub.is_pretrained(model):
        return Pretrained(model).load()
    return load(paths.path(model))


def summarizer_class(config: Config) -> type[NeuralSummarizer]:
    return Rewriter if isinstance(config.model, RewritingConfig) else NeuralSummarizer


def make_summarizer(trained: TrainedModel, precision: str = "auto") -> NeuralSummarizer:
    if precision not in PRECISIONS:
        raise CatjaxError(f"unknown precision {precision!r}; use {', '.join(PRECISIONS)}")
    tokenizer, dtype = trained.vocabulary.tokenizer, precision.replace("int8", "auto")
    model = dataclasses.replace(trained.config.model, dtype=dtype)  # type: ignore[arg-type]
    module = build(model, trained.vocabulary.spec)
    params = pack(module, trained.params, int8=precision == "int8")
    kind = summarizer_class(trained.config)
    summarizer = kind(module, params, trained.vocabulary, trained.config, trained.styles)
    # Any training moves the first numbers of some parameter.
    starts = [leaf.flat[:64].tobytes() for leaf in map(np.asarray, jax.tree.leaves(trained.params))]
    about = f"{trained.config.fingerprint}{precision}{tokenizer.fingerprint}".encode()
    idf = trained.vocabulary.keywords.idf_V.tobytes()
    summarizer.fingerprint = paths.sha256(b"".join([about, idf, *starts]))
    return summarizer
