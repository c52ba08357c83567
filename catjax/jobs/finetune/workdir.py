"""Records the inputs of a fine-tune in its work folder, so that it resumes only with the same."""

import json
import os
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from catjax.data.sources.reader import Source, files_in, is_named
from catjax.errors import CatjaxError
from catjax.io import atomic, manifests, migrations, paths
from catjax.models.trained import TrainedModel
from catjax.training.run import Run, has_checkpoints

_FILE = "inputs.json"


class Workdir:
    """A folder with the prepared `data`, the `run`, and hashes of the base model and the pairs.

    It raises `CatjaxError` if the run was started from another model than `base`, named `name`.
    """

    def __init__(self, folder: paths.Path, base: TrainedModel, name: str) -> None:
        self.data, self.run, self._file = folder / "data", folder / "run", folder / _FILE
        self._stored = manifests.Manifest(self._file) if self._file.exists() else None
        self._base = _weights_hash(base)
        #: The name under which the run first opened its base model.
        self.base_name = name
        if not has_checkpoints(self.run):
            return
        self.base_name = earlier = Run.load(self.run).config.train.init_from or ""
        stored = self._stored
        if not (stored["base"] == self._base if stored else migrations.is_same_base(earlier, name)):
            raise CatjaxError(
                f"{folder} holds a run of another base model than {name}: it was started from "
                f"{earlier}. Give that model as it was, or choose another --out or --workdir"
            )

    def has_data(self, inputs: str | None) -> bool:
        """Returns whether the data folder was prepared from inputs with this `inputs_hash`."""
        if not (inputs and self._stored and (self.data / manifests.MANIFEST).exists()):
            return False
        return self._stored["data"] == [inputs, _data_hash(self.data)]

    def record(self, inputs: str | None) -> None:
        """Stores the hash of the base model, and the `inputs_hash` of the data folder."""
        fields = {"format_version": 1, "base": self._base, "data": [inputs, _data_hash(self.data)]}
        with atomic.new_file(self._file) as file:
            json.dump(fields, file, indent=2)


def inputs_hash(sources: Sequence[Source], settings: Any) -> str | None:
    """Hashes the sources' files and the settings. Returns None unless all sources are files."""
    files = list(files_in(sources))
    if not all(map(is_named, sources)) or any(paths.is_stream(f) or not f.exists() for f in files):
        return None
    hashes = [(file, paths.file_sha256(file)) for file in files if not file.is_dir()]
    return paths.sha256(json.dumps([sources, hashes, settings], default=os.fspath).encode())


def _data_hash(folder: paths.Path) -> str:
    return paths.file_sha256(folder / manifests.MANIFEST)


def _weights_hash(model: TrainedModel) -> str:
    """Hashes the first numbers of each parameter, some of which any training changes."""
    leaves = map(np.asarray, jax.tree.leaves(model.params))
    return paths.sha256(b"".join(leaf.flat[:64].astype(np.float32).tobytes() for leaf in leaves))
