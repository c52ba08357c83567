"""A tuned checker's folder: the name of its base model, its adapters and its calibration."""

import dataclasses

import numpy as np
import safetensors.numpy
from flax import traverse_util

from catjax.checking.calibration import FILE, Calibration
from catjax.errors import CatjaxError
from catjax.io import manifests, paths, weights
from catjax.models import adapters
from catjax.models.interface import Params
from catjax.models.trained import TrainedModel
from catjax.pretrained.loading import Pretrained

_ADAPTERS = "adapters.safetensors"


@dataclasses.dataclass(frozen=True)
class Tuned:
    """A pretrained model, by its folder or hub name, and the adapters that tuning added, if any."""

    base: str
    adapters: Params = dataclasses.field(default_factory=dict)

    @staticmethod
    def is_in(folder: paths.Path) -> bool:
        """Returns whether `save` wrote this folder."""
        file = folder / manifests.MANIFEST
        return file.exists() and manifests.read_json(file).get("kind") == "checker"

    @classmethod
    def load(cls, folder: paths.Path) -> "Tuned":
        """Reads a folder that `save` wrote, and checks the adapters against their checksum."""
        manifest = manifests.read_manifest(folder, "checker")
        file = folder / _ADAPTERS
        if not file.exists() or paths.file_sha256(file) != manifest["adapters_sha256"]:
            raise CatjaxError(f"{file} is missing or damaged. Restore the original file")
        flat = {name: x.astype(np.float32) for name, x in weights.read(file).items()}
        return cls(manifest["base"], traverse_util.unflatten_dict(flat, sep="/"))

    def save(self, out: paths.Path, calibration: Calibration) -> None:
        """Writes the new folder `out`, with the adapters in float16."""
        flat = traverse_util.flatten_dict(self.adapters, sep="/")
        content = safetensors.numpy.save({k: np.asarray(x, np.float16) for k, x in flat.items()})
        with manifests.new_folder(out, "checker") as folder:
            (folder / _ADAPTERS).write_bytes(content)
            calibration.save(folder / FILE)
            fields = {"base": self.base, "adapters_sha256": paths.sha256(content)}
            manifests.write_manifest(folder, "checker", fields)

    def load_base(self) -> TrainedModel:
        """Returns the model without the adapters."""
        return Pretrained(self.base).load()

    def load_merged(self) -> TrainedModel:
        """Returns the model with the adapters added to its weights."""
        base = self.load_base()
        try:
            params = adapters.merge(adapters.replace(base.params, self.adapters))
        except (KeyError, ValueError):
            raise CatjaxError(f"{self.base} is not the model that was tuned") from None
        return dataclasses.replace(base, params=params)
