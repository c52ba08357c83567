"""Saves and opens exported models, and makes a summarizer from a trained model.

An exported model is one folder with the weights, the vocabulary and the config. It opens on any
kind of device.
"""

import dataclasses

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from catjax.config import Config
from catjax.decoding.neural import NeuralSummarizer
from catjax.decoding.rewriter import Rewriter
from catjax.errors import CatjaxError
from catjax.io import manifests, migrations, paths, weights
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
    """Writes the model to the new folder `out`."""
    flat = traverse_util.flatten_dict(trained.params, sep="/")
    content = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in flat.items()})
    # The device that opens the model chooses how to compute.
    model = dataclasses.replace(trained.config.model, dtype="auto", attention="auto")
    with manifests.new_folder(out, "model") as folder:
        (folder / WEIGHTS).write_bytes(content)
        trained.vocabulary.save(folder)
        fields = {
            "config": dataclasses.replace(trained.config, model=model).to_dict(),
            "styles": trained.styles,
            "step": trained.step,
            "weights_sha256": paths.sha256(content),
            **trained.vocabulary.fields(),
        }
        manifests.write_manifest(folder, "model", fields)


def load(folder: paths.Path) -> TrainedModel:
    """Reads a folder that `save` wrote, and checks its weights against its checksum and config."""
    manifest = manifests.read_manifest(folder, "model")
    config = parse_config(manifest["config"], str(manifest.file))
    vocabulary = Vocabulary.load(folder, manifest)
    if not (file := folder / WEIGHTS).exists():
        raise CatjaxError(f"{file} is missing. Restore the original file")
    try:
        # The search multiplies by each kernel's transpose.
        flat, sha256 = weights.read_and_hash(file, column_major="/kernel")
    except (safetensors.SafetensorError, TypeError) as error:
        raise CatjaxError(f"{file} is damaged: {error}") from None
    if sha256 != manifest["weights_sha256"]:
        raise CatjaxError(f"{file} is damaged or belongs to another model")
    params = traverse_util.unflatten_dict(flat, sep="/")
    styles, step = manifest["styles"], manifest["step"]
    trained = TrainedModel(config, vocabulary, styles, step, params, manifest["config"])
    trained.check_fits(config, str(manifest.file))
    return trained


def open_model(model: str) -> TrainedModel:
    """Opens an exported model's folder, or a pretrained model by its folder or hub name."""
    if hub.is_pretrained(model):
        return Pretrained(model).load_summarizer()
    return load(paths.path(model))


def summarizer_class(config: Config) -> type[NeuralSummarizer]:
    """Returns the class that summarizes with the model that `config` describes."""
    return Rewriter if isinstance(config.model, RewritingConfig) else NeuralSummarizer


def make_summarizer(trained: TrainedModel, precision: str = "auto") -> NeuralSummarizer:
    """Returns a summarizer whose weights are on a device, in one of the `PRECISIONS`."""
    if precision not in PRECISIONS:
        raise CatjaxError(f"unknown precision {precision!r}; use {', '.join(PRECISIONS)}")
    # A CPU has only matrix products in bfloat16, so everything else stays in float32 there.
    dtype = "auto" if precision == "int8" or jax.default_backend() == "cpu" else precision
    model = dataclasses.replace(trained.config.model, dtype=dtype)  # type: ignore[arg-type]
    module = build(model, trained.vocabulary.spec)
    params = pack(module, trained.params, precision)
    kind = summarizer_class(trained.config)
    summarizer = kind(module, params, trained.vocabulary, trained.config, trained.styles)
    summarizer.fingerprint = fingerprint(trained, precision)
    return summarizer


def fingerprint(trained: TrainedModel, precision: str) -> str:
    """Returns a hash that identifies this model in this precision."""
    # Hashing the first 64 numbers of each parameter is enough, since any training changes some.
    starts = [leaf.flat[:64].tobytes() for leaf in map(np.asarray, jax.tree.leaves(trained.params))]
    about = migrations.config_key(trained.config.to_dict(), trained.stored_config)
    about += precision + trained.vocabulary.tokenizer.fingerprint
    about += choosers.fingerprint if (choosers := trained.vocabulary.choosers) else ""
    idf = trained.vocabulary.keywords.idf_V.tobytes()
    return paths.sha256(b"".join([about.encode(), idf, *starts]))
