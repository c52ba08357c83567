"""Records the inputs of a fine-tune in its work folder, so that it resumes only with the same."""

import json
import logging
import os
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np

from catjax.config import Config, to_dict
from catjax.data.sources.reader import Source, files_in, is_named, listed
from catjax.errors import CatjaxError
from catjax.io import atomic, manifests, migrations, paths
from catjax.jobs.prepare import prepare
from catjax.models.trained import TrainedModel
from catjax.training.run import Run, has_checkpoints

log = logging.getLogger(__name__)

_FILE = "inputs.json"


class Workdir:
    """A folder with the prepared `data`, the `run`, and hashes of the base model and the pairs.

    It raises `CatjaxError` if the run was started from another model than `base`, named `name`.
    A run from scratch has no `base`.
    """

    def __init__(self, folder: paths.Path, base: TrainedModel | None, name: str) -> None:
        self.data, self.run, self._file = folder / "data", folder / "run", folder / _FILE
        self._stored = manifests.Manifest(self._file) if self._file.exists() else None
        self._base = _weights_hash(base) if base else ""
        self._tokenizer = base.vocabulary.tokenizer.fingerprint if base else ""
        #: The name under which the run first opened its base model.
        self.base_name = name
        if not has_checkpoints(self.run):
            return
        self.base_name = earlier = Run.load(self.run).config.train.init_from or ""
        stored = self._stored
        if not (stored["base"] == self._base if stored else migrations.is_same_base(earlier, name)):
            raise CatjaxError(
                f"{folder} holds a run of another base model than {name}: it was started from "
                f"{earlier or 'scratch'}. Give that model as it was, or choose another --out or "
                "--workdir"
            )

    def prepare(
        self,
        config: Config,
        pairs: Source | Sequence[Source],
        validation: Source | Sequence[Source] | None,
        **given: Any,
    ) -> None:
        """Writes the data folder with `prepare`, unless it was prepared from the same inputs."""
        sources = [*listed(pairs), *listed(validation)]
        settings = [len(listed(pairs)), to_dict(config.data), self._tokenizer]
        # The hash does not cover the content of the split lists.
        inputs = None if given.get("split_lists") else _inputs_hash(sources, [settings, given])
        if not self._has_data(inputs):
            prepared = prepare(pairs, config=config, out=self.data, validation=validation, **given)
            for split, counts in prepared.counts.items():
                log.info("%s: %s", split, ", ".join(f"{n:,} {x}" for x, n in counts.items()))
        fields = {"format_version": 1, "base": self._base, "data": [inputs, _data_hash(self.data)]}
        with atomic.new_file(self._file) as file:
            json.dump(fields, file, indent=2)

    def _has_data(self, inputs: str | None) -> bool:
        """Returns whether the data folder was prepared from inputs with this hash."""
        if not (inputs and self._stored and (self.data / manifests.MANIFEST).exists()):
            return False
        return self._stored["data"] == [inputs, _data_hash(self.data)]


def work_folder(
    out: paths.Path, workdir: paths.PathLike | None, inputs: Iterable[Any]
) -> paths.Path:
    """Returns the work folder, and raises unless a model can be written to `out` at the end."""
    work = paths.path(workdir or f"{paths.absolute(out)}-work")
    manifests.protect(inputs, out, "--out")
    manifests.check_replaceable(out, "model")
    if paths.absolute(out) in (paths.absolute(work), *paths.absolute(work).parents):
        raise CatjaxError(f"--workdir {work} lies in --out {out}; choose another")
    return work


def _inputs_hash(sources: Sequence[Source], settings: Any) -> str | None:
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
