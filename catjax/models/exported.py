"""Saves and opens exported models.

An exported model is one folder with the weights, the vocabulary and the config. It opens on any
kind of device.
"""

import dataclasses
import pathlib

import numpy as np
import safetensors.numpy
from flax import traverse_util

from catjax.errors import CatjaxError
from catjax.io import manifests, paths, weights
from catjax.models.families import parse_config
from catjax.models.trained import TrainedModel
from catjax.text.tokenizers.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"
#: The name of the model that ships with catjax, and its folder, beside its model card.
BUILTIN, BUILTIN_FOLDER = "builtin", pathlib.Path(__file__).parents[1] / "assets/model/cat"


def folder_of(name: str) -> paths.Path:
    """Returns the named folder. "builtin" is the built-in model's, unless that folder exists."""
    folder = paths.path(name)
    return paths.path(BUILTIN_FOLDER) if name == BUILTIN and not folder.exists() else folder


def is_builtin(folder: paths.Path) -> bool:
    """Returns whether a folder is the built-in model's."""
    return folder == paths.path(BUILTIN_FOLDER)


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
    if not is_builtin(folder):  # Nobody edits its manifest, and the check takes 0.3 s.
        trained.check_fits(config, str(manifest.file))
    return trained
