"""Saves and restores a run's Orbax checkpoints: the newest few, and the best by validation loss."""

import contextlib
import dataclasses
import json
import logging
import operator
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from catjax.errors import CatjaxError
from catjax.io import atomic, migrations, paths
from catjax.models import adapters
from catjax.models.devices import release_host_memory
from catjax.models.interface import Params
from catjax.training import damage, hosts
from catjax.training.step import TrainState, from_host

log = logging.getLogger(__name__)

_LOSS = operator.itemgetter("loss")
# Orbax keeps the validation loss in this file of each checkpoint's folder.
_LOSS_FILE = "metrics/metrics"
# In a bucket, Orbax treats a checkpoint as complete only while its folder has this file.
_COMMIT_FILE = "commit_success.txt"
# This is the stored loss of a checkpoint that was not validated, so that it ranks last.
_NO_LOSS = sys.float_info.max
_PAUSES = (0.5, 2.0)  # The seconds to wait before each retry of a failed read.


class LostCheckpoint(CatjaxError):
    """A checkpoint that is damaged or deleted, so that retrying cannot help."""


@dataclasses.dataclass
class Progress:
    """The counters and flags of a run, which each checkpoint stores as JSON beside its arrays."""

    step: int = 0
    #: The time trained so far, over all starts of the run.
    seconds: float = 0.0
    #: The lowest validation objective so far.
    best_loss: float | None = None
    validations_since_best: int = 0
    #: Whether the run has spent its budget or stopped early.
    finished: bool = False
    #: Whether `train.early_stage` is over.
    past_early: bool = False
    #: Whether `best_loss` and the kept checkpoints' losses are weighted by `train.style_weights`.
    weighs_styles: bool = False


class _Manager(ocp.CheckpointManager):
    """Orbax's checkpoint manager, with a stricter way to read a checkpoint's validation loss."""

    def metrics(self, step: int) -> Any:
        """Returns the checkpoint's validation loss, or None if its file is damaged or gone.

        Orbax's own method fails on a damaged file, which would make every checkpoint unreadable. It
        also treats a file that it may not open as absent, which would get the best checkpoint
        deleted.
        """
        try:
            stored = (self.directory / str(step) / _LOSS_FILE).read_bytes()
            return {"loss": float(_LOSS(json.loads(stored)))}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None


class Checkpoints(contextlib.AbstractContextManager["Checkpoints"]):
    """The checkpoints in RUN/checkpoints, each known by the number of its training step."""

    def __init__(self, run: paths.Path, keep: int | None = None) -> None:
        """Keeps the newest `keep` checkpoints and the best one, or only reads if `keep` is None."""
        self._run, folder = run, run / "checkpoints"
        self._folder = folder.resolve() if paths.is_local(folder) else folder
        best = policies.BestN(
            get_metric_fn=_LOSS, reverse=True, n=1, keep_checkpoints_without_metrics=False
        )
        options = ocp.CheckpointManagerOptions(
            best_fn=_LOSS,
            best_mode="min",
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(keep), best]),
            create=keep is not None,
            cleanup_tmp_directories=keep is not None,
        )
        # A reader's listing fails if the trainer deletes a checkpoint in the middle of it.
        for pause in (*(_PAUSES if keep is None else ()), None):
            try:
                self._manager = _Manager(self._folder, options=options)
                return
            except Exception as error:
                if pause is None or not isinstance(error, FileNotFoundError | NotADirectoryError):
                    raise _unreachable_error(self._folder, damage.explain(error)) from None
            time.sleep(pause)

    def __exit__(self, *error: object) -> None:
        """Waits until the save in progress has finished."""
        with self._writing():
            self._manager.close()

    def steps(self) -> list[int]:
        """Returns the steps that have a checkpoint, oldest first."""
        return sorted(self._manager.all_steps())

    def best_step(self) -> int:
        """Returns the step with the lowest validation loss, or the newest if none has a loss."""
        if not (steps := self.steps()):
            raise CatjaxError(f"{self._folder.parent} has no checkpoint yet")
        for step in (step for step in steps if self._manager.metrics(step) is None):
            log.warning("the loss of step %d is damaged or gone, so it cannot be the best", step)
        return self._manager.best_step() or steps[-1]

    def save(self, state: TrainState, progress: Progress, loss: float | None) -> None:
        """Copies the arrays to the host, and writes them with their checksums in the background.

        `loss` is the validation loss. A checkpoint without one ranks below all that have one.
        """
        trees = {"params": state.params, "optimizer": state.optimizer}
        sums = {name: _checksum(tree) for name, tree in trees.items()}
        items = ocp.args.Composite(
            **{name: ocp.args.StandardSave(tree) for name, tree in trees.items()},
            progress=ocp.args.JsonSave(dataclasses.asdict(progress) | {"checksums": sums}),
        )
        metrics = {"loss": _NO_LOSS if loss is None else loss}
        with self._writing():
            self._manager.save(progress.step, args=items, metrics=metrics, force=True)

    def check(self) -> None:
        """Raises `CatjaxError` if the last save has failed, without waiting for a running one."""
        if not self._manager.is_saving_in_progress():
            with self._writing():
                self._manager.wait_until_finished()

    def resume(
        self, shapes: TrainState, steps_per_epoch: float
    ) -> tuple[TrainState, Progress] | None:
        """Restores the newest undamaged checkpoint, or returns None if the run has none at all.

        `shapes` gives each array's shape, type and sharding, so no second state is ever in memory.
        Newer checkpoints that are damaged are moved out of the way, and it raises `CatjaxError` if
        all are damaged.
        """
        self._check_all_listed()
        lost: dict[int, LostCheckpoint] = {}
        for step in reversed(self.steps()):
            try:
                saved, progress = self._read(step, params=shapes.params, optimizer=shapes.optimizer)
            except LostCheckpoint as error:
                lost[step] = error
                continue
            self._move_damaged(lost)
            release_host_memory()  # Orbax has read each array through two buffers.
            missing = migrations.missing_progress(saved["progress"], self._run, steps_per_epoch)
            state = TrainState(from_host(step, shapes.step), saved["params"], saved["optimizer"])
            return state, dataclasses.replace(progress, **missing)
        if lost:
            raise CatjaxError(f"{lost[max(lost)]}, nor can any earlier checkpoint")
        return None

    def params(self, shapes: Params, step: int) -> tuple[Params, Progress]:
        """Restores the parameters and progress at `step` on one device, whatever saved them."""
        if step not in self.steps():
            raise LostCheckpoint(f"{self._folder} has no step {step}; it has {self.steps()}")
        here = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
        target = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=here), shapes
        )
        saved, progress = self._read(step, params=target)
        return saved["params"], progress

    def average(self, shapes: Params, steps: list[int]) -> Params:
        """Returns the mean of the parameters at `steps`, as float32 NumPy arrays.

        Any adapters are merged first, since the mean of products is not the product of means.
        """
        each = (adapters.merge(jax.device_get(self.params(shapes, step)[0])) for step in steps)
        if len(steps) == 1:
            return next(each)
        total = jax.tree.map(np.float64, next(each))
        for params in each:
            total = jax.tree.map(np.add, total, params)
        return jax.tree.map(lambda x: (x / len(steps)).astype(np.float32), total)

    def revalidate(self, like: Params, loss: Callable[[Params], float]) -> dict[int, float]:
        """Recomputes and stores the loss of each validated checkpoint, and returns them by step.

        `loss` is called with a checkpoint's parameters, sharded like `like`. A checkpoint that
        cannot be read is left out of the result, and from then on ranks last.
        """
        losses = {}
        for step in self.steps():
            stored = self._manager.metrics(step)
            if stored and _LOSS(stored) != _NO_LOSS:
                try:
                    losses[step] = loss(self._read(step, params=like)[0]["params"])
                except LostCheckpoint as error:
                    log.warning("%s, so it cannot be the best", error)
                with hosts.fail_together():
                    if hosts.is_first():
                        with atomic.new_file(self._folder / str(step) / _LOSS_FILE) as file:
                            json.dump({"loss": losses.get(step, _NO_LOSS)}, file)
        self._manager.reload()
        return losses

    def _check_all_listed(self) -> None:
        """Raises if a step's folder is missing from Orbax's list of checkpoints.

        Orbax silently skips a folder that it cannot inspect, so the run would resume from an older
        step.
        """
        # In a bucket, a save that was killed also leaves a folder named after its step.
        if paths.is_local(self._folder):
            for entry in self._folder.iterdir():
                if entry.name.isdecimal() and int(entry.name) not in self.steps():
                    raise _unreachable_error(entry, damage.read_error(entry) or "not a folder")

    def _read(self, step: int, **targets: Any) -> tuple[Any, Progress]:
        """Restores the named parts of a checkpoint and its progress, and retries if that fails.

        It raises `LostCheckpoint` only if every attempt finds damage. Any other cause, such as a
        lack of permission, gives a plain `CatjaxError`.
        """
        folder, other_cause = self._folder / str(step), None
        for pause in (0, *_PAUSES):
            time.sleep(pause)
            try:
                return self._restore(step, targets)
            except Exception as error:  # Orbax and TensorStore raise many kinds, some of them bare.
                why = damage.explain(error)
                other_cause = damage.other_cause(error, folder) or other_cause
        # A bucket deletes a checkpoint file by file, so a reader can find a partly deleted one.
        if other_cause and (paths.is_local(folder) or (folder / _COMMIT_FILE).exists()):
            raise _unreachable_error(folder, other_cause)
        raise LostCheckpoint(f"{folder} cannot be read ({why})")

    def _restore(self, step: int, targets: dict[str, Any]) -> tuple[Any, Progress]:
        """Makes one attempt to restore a checkpoint, and verifies its checksums.

        Rounding changes a checksum, so if the targets are narrower than the saved arrays, those are
        read again in float32, and rounded afterwards.
        """
        saved, progress, matches = self._restore_as(step, targets)
        if not matches and any(x.dtype == jnp.bfloat16 for x in jax.tree.leaves(targets)):
            del saved
            wide = jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(x.shape, _widened(x.dtype), sharding=x.sharding),
                targets,
            )
            saved, progress, matches = self._restore_as(step, wide)
            for name, target in targets.items():
                saved[name] = jax.tree.map(
                    lambda x, like: x.astype(like.dtype), saved[name], target
                )
        if not matches:
            raise damage.WrongContent("its checksum does not match")
        return saved, progress

    def _restore_as(
        self, step: int, targets: dict[str, Any]
    ) -> tuple[dict[str, Any], Progress, bool]:
        """Returns the parts in the targets' types, the progress, and whether their sums match."""
        items = {name: ocp.args.StandardRestore(target) for name, target in targets.items()}
        saved: Any = self._manager.restore(
            step, args=ocp.args.Composite(**items, progress=ocp.args.JsonRestore())
        )
        try:
            fields = dict(saved.progress)
            stored = fields.pop("checksums")
            sums, progress = {name: stored[name] for name in targets}, Progress(**fields)
        except (KeyError, TypeError, ValueError):
            raise damage.WrongContent("its progress has other fields than were saved") from None
        matches = all(sums[name] == _checksum(saved[name]) for name in targets)
        return {name: saved[name] for name in (*targets, "progress")}, progress, matches

    def _move_damaged(self, lost: dict[int, LostCheckpoint]) -> None:
        """Moves damaged checkpoints to RUN/damaged-*, so that their steps can be saved again."""
        for step, error in lost.items():
            aside = self._folder.parent / f"damaged-{step}-{uuid.uuid4().hex[:6]}"
            with hosts.fail_together():
                if hosts.is_first():
                    (self._folder / str(step)).rename(aside)
            log.warning("%s. It is moved to %s, and an earlier one takes its place", error, aside)
            self._manager.reload()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Turns any failure of a save into a `CatjaxError` that says how to resume."""
        try:
            yield
        except Exception as error:
            raise CatjaxError(
                f"cannot save a checkpoint in {self._folder} ({damage.explain(error)}). "
                "Earlier ones are intact, and the same command resumes from them"
            ) from None


def _checksum(tree: Any) -> int:
    """Sums the bits of all arrays as uint32, which gives the same result under any sharding.

    It takes one array at a time, since on a CPU one program would copy all of them.
    """
    return sum(int(_sum_of_bits(x)) for x in jax.tree.leaves(tree)) % 2**32


@jax.jit
def _sum_of_bits(x: jax.Array) -> jax.Array:
    return jax.lax.bitcast_convert_type(x.astype(_widened(x.dtype)), jnp.uint32).sum()


def _widened(dtype: Any) -> Any:
    return jnp.float32 if dtype == jnp.bfloat16 else dtype


def _unreachable_error(folder: paths.Path, why: str) -> CatjaxError:
    return CatjaxError(
        f"cannot read {folder} ({why}). That shows no damage, so nothing was moved. "
        "Fix the cause and run the command again, or move the checkpoint away to skip it"
    )
