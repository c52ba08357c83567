"""Opens, starts and resumes a run folder: its manifest, vocabulary, logs and checkpoints."""

import contextlib
import dataclasses
import json
import logging
from collections.abc import Callable, Iterator, Sequence

from catjax.config import RUNTIME_KEYS, Config, Style, flatten
from catjax.errors import CatjaxError
from catjax.io import manifests, migrations, paths
from catjax.models import adapters
from catjax.models.build import param_shapes
from catjax.models.families import all_keys, parse_config
from catjax.models.interface import Params
from catjax.text.tokenizers.vocabulary import Vocabulary
from catjax.training import hosts, lock

log = logging.getLogger(__name__)

# A run cannot resume if a key with one of these prefixes has changed, since its checkpoints or the
# order of its batches depend on them. The keys in _MAY_CHANGE are exempt.
_FIXED_ON_RESUME = (
    "model.",
    "train.adapter_rank",
    "train.batch_size",
    "train.optimizer",
    "train.seed",
    "train.shuffle",
    "train.style_weights",
    "train.article_buckets",
    "train.summary_buckets",
)
_MAY_CHANGE = [f"model.{key}" for key in RUNTIME_KEYS]


def _is_not_probe(entry: paths.Path) -> bool:
    """Returns whether an entry is anything but the temporary file of `hosts.is_shared`."""
    return not entry.name.startswith(".catjax-probe-")


def has_checkpoints(run: paths.Path) -> bool:
    """Returns whether the run has saved a checkpoint. It raises if the folder cannot be read."""
    try:
        return any(entry.name.isdecimal() for entry in (run / "checkpoints").iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return False


@dataclasses.dataclass(frozen=True)
class Run:
    """A training run's folder, with what its manifest records about the config and the data."""

    path: paths.Path
    config: Config
    vocabulary: Vocabulary
    #: The summary styles that the model is trained on.
    styles: Sequence[Style]
    #: The hash of the data folder's shards.
    data_fingerprint: str

    @classmethod
    def load(cls, folder: paths.Path) -> "Run":
        """Reads the manifest and the vocabulary of an existing run."""
        manifest = manifests.read_manifest(folder, "run")
        config = parse_config(manifest["config"], str(manifest.file))
        vocabulary = Vocabulary.load(folder, manifest)
        return cls(folder, config, vocabulary, manifest["styles"], manifest["shards_sha256"])

    def param_shapes(self) -> Params:
        """Returns the shape of each parameter in the run's checkpoints, any adapters included."""
        shapes = param_shapes(self.config.model, self.vocabulary.spec)
        return adapters.add_shapes(shapes, self.config.train.adapter_rank)

    @contextlib.contextmanager
    def start(self) -> Iterator[Callable[[], None]]:
        """Claims the folder for the length of the block, and writes the run's manifest.

        It yields a function that raises if another job has taken over the folder. All hosts must
        call it. It raises `CatjaxError` if the hosts disagree, if the folder is not a run, or if
        its checkpoints cannot be resumed with this config and data.
        """
        job = paths.sha256(json.dumps([self.config.to_dict(), self.data_fingerprint]).encode())
        if len(set(hosts.gather(job))) > 1:
            raise CatjaxError("the hosts differ in their config or their data")
        with hosts.fail_together():
            self._check_is_run()
        with lock.claim(self.path) as check:
            with hosts.fail_together():
                if hosts.is_first():
                    self._write()
            yield check

    def _check_is_run(self) -> None:
        """Raises unless the folder is absent, empty or a run."""
        path = self.path
        if (path / manifests.MANIFEST).exists():
            manifests.read_manifest(path, "run")
        elif (path / lock.FILE).exists():  # A job was killed before it wrote the manifest.
            return
        elif path.exists() and (not path.is_dir() or any(map(_is_not_probe, path.iterdir()))):
            raise CatjaxError(f"{path} exists and is not a run: choose another --workdir")

    def _write(self) -> None:
        """Writes any new vocabulary and then the manifest, so no kill leaves a manifest alone."""
        if has_checkpoints(self.path):
            earlier = Run.load(self.path)
            self._check_continues(earlier)
            vocabulary = earlier.vocabulary
            kept = migrations.kept_on_resume(manifests.read_manifest(self.path, "run"))
        else:
            (self.path / manifests.MANIFEST).unlink(missing_ok=True)
            vocabulary, kept = self.vocabulary, {}
            vocabulary.save(self.path)
        fields = {
            "config": self.config.to_dict(),
            "styles": self.styles,
            "shards_sha256": self.data_fingerprint,
            **kept,
            **vocabulary.fields(),
        }
        manifests.write_manifest(self.path, "run", fields)

    def _check_continues(self, earlier: "Run") -> None:
        """Raises unless this run's config and data can continue from the `earlier` checkpoints."""
        then, now = (flatten(all_keys(run.config)) for run in (earlier, self))
        changes = [
            f"{key}={then.get(key)}, not {now.get(key)}"
            for key in now | then
            if key.startswith(_FIXED_ON_RESUME)
            and key not in _MAY_CHANGE
            and then.get(key) != now.get(key)
        ]
        if earlier.vocabulary.tokenizer.fingerprint != self.vocabulary.tokenizer.fingerprint:
            changes.append("another tokenizer")
        elif earlier.data_fingerprint != self.data_fingerprint:
            changes.append("other data")
        elif self.vocabulary.rankers and not earlier.vocabulary.rankers:
            changes.append("data that had no ranker")
        if changes:
            raise CatjaxError(
                f"cannot resume {self.path}: it was trained with {'; '.join(changes)}. "
                "Choose another --workdir"
            )
        if (start := self.config.train.init_from) not in (None, earlier.config.train.init_from):
            log.warning(
                "%s resumes from its checkpoint. To start from %s, choose another --workdir",
                *(self.path, start),
            )
