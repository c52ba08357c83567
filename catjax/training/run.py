"""Opens, starts and resumes a run folder: its manifest, vocabulary, logs and checkpoints."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from catjax.config import HOW_TO_COMPUTE, Config, Style, TrainConfig, flatten, parse
from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.models import adapters
from catjax.models.build import param_shapes
from catjax.models.families import parse_config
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
_MAY_CHANGE = [f"model.{key}" for key in HOW_TO_COMPUTE]
# The manifest's `first_budget` holds these keys of the config that the run began with.
_BUDGET_KEYS = ("steps", "epochs", "minutes", "early_stage", "patience")


def _is_foreign(entry: paths.Path) -> bool:
    """Whether an entry is anything but the file with which `doctor` tries a folder."""
    return not entry.name.startswith(".catjax-probe-")


def has_checkpoints(run: paths.Path) -> bool:
    """Returns whether the run has saved a checkpoint. It raises if the folder cannot be read."""
    try:
        return any(entry.name.isdecimal() for entry in (run / "checkpoints").iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return False


class Started(NamedTuple):
    """What `Run.start` hands to the training loop once the folder is claimed."""

    #: Raises if another job has taken over the folder.
    check_claim: Callable[[], None]
    #: Holds the earliest budget, `early_stage` and `patience` that the folder has on record.
    first_config: TrainConfig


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
        if not config.train.shuffle:  # catjax 0.1.0 had no other order.
            train = dataclasses.replace(config.train, shuffle="global")
            config = dataclasses.replace(config, train=train)
        vocabulary = Vocabulary.load(folder, manifest)
        return cls(folder, config, vocabulary, manifest["styles"], manifest["shards_sha256"])

    def param_shapes(self) -> Params:
        """Returns the shape of each parameter in the run's checkpoints, any adapters included."""
        shapes = param_shapes(self.config.model, self.vocabulary.spec)
        return adapters.add_shapes(shapes, self.config.train.adapter_rank)

    @contextlib.contextmanager
    def start(self) -> Iterator[Started]:
        """Claims the folder for the length of the block, and writes the run's manifest.

        All hosts must call it. It raises `CatjaxError` if the hosts disagree, if the folder holds
        something other than a run, or if its checkpoints cannot be resumed with this config and
        data.
        """
        job = paths.sha256(f"{self.config.fingerprint}{self.data_fingerprint}".encode())
        if len(set(hosts.gather(job))) > 1:
            raise CatjaxError("the hosts differ in their config or their data")
        with hosts.fail_together():
            self._check_is_run()
        with lock.claim(self.path) as check:
            with hosts.fail_together():
                resuming = has_checkpoints(self.path)
                first = _first_config(self.path) if resuming else self.config.train
            with hosts.fail_together():
                if hosts.is_first():
                    self._write(resuming, first)
            yield Started(check, first)

    def _check_is_run(self) -> None:
        """Raises unless the folder is absent, empty or a run."""
        path = self.path
        if (path / manifests.MANIFEST).exists():
            manifests.read_manifest(path, "run")
        elif (path / lock.FILE).exists():  # A job was killed before it wrote the manifest.
            return
        elif path.exists() and (not path.is_dir() or any(map(_is_foreign, path.iterdir()))):
            raise CatjaxError(f"{path} exists and is not a run: choose another --workdir")

    def _write(self, resuming: bool, first: TrainConfig) -> None:
        """Writes any new vocabulary and then the manifest, so no kill leaves a manifest alone."""
        if resuming:
            earlier = Run.load(self.path)
            self._check_continues(earlier)
            vocabulary = earlier.vocabulary
        else:
            (self.path / manifests.MANIFEST).unlink(missing_ok=True)
            vocabulary = self.vocabulary
            vocabulary.save(self.path)
        fields = {
            "config": self.config.to_dict(),
            "styles": self.styles,
            "shards_sha256": self.data_fingerprint,
            "first_budget": {key: getattr(first, key) for key in _BUDGET_KEYS},
            **vocabulary.fields(),
        }
        manifests.write_manifest(self.path, "run", fields)

    def _check_continues(self, earlier: "Run") -> None:
        """Raises unless this run's config and data can continue from the `earlier` checkpoints."""
        then, now = (flatten(run.config.to_dict()) for run in (earlier, self))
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
        elif self.vocabulary.choosers and not earlier.vocabulary.choosers:
            changes.append("data that had no chooser")
        if changes:
            raise CatjaxError(
                f"cannot resume {self.path}: it was trained with {'; '.join(changes)}. "
                "Choose another --workdir"
            )
        if (start := self.config.train.init_from) not in (None, earlier.config.train.init_from):
            log.warning(
                "%s goes on from its checkpoint. To start from %s, choose another --workdir",
                *(self.path, start),
            )


def _first_config(run: paths.Path) -> TrainConfig:
    """Reads the budget that the run began with.

    A manifest of catjax 0.1.0 has no `first_budget`, so the budget in its config stands in.
    """
    manifest = manifests.read_manifest(run, "run")
    budget = manifest.get("first_budget")
    if budget is None:
        return parse_config(manifest["config"], str(manifest.file)).train
    return parse(TrainConfig, budget, str(manifest.file))
