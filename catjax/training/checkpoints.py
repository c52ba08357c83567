"""Orbax checkpoints: the newest few, and the best by validation loss."""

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
from catjax.io import atomic, paths
from catjax.models.interface import Params
from catjax.training import damage, hosts
from catjax.training.step import TrainState

log = logging.getLogger(__name__)

_LOSS = operator.itemgetter("loss")
_LOSS_FILE = "metrics/metrics"  # Where Orbax keeps it, in each checkpoint.
_NO_LOSS = sys.float_info.max
_PAUSES = (0.5, 2.0)  # Seconds before each further attempt at a read.


class Lost(CatjaxError):
    """A checkpoint that is damaged or gone, so that no later attempt will read it."""


@dataclasses.dataclass
class Progress:
    """What a run must remember beside its arrays."""

    step: int = 0
    seconds: float = 0.0
    best_loss: float | None = None
    validations_since_best: int = 0
    finished: bool = False
    #: Whether the early stage is over. None in the checkpoints of catjax 0.1.0.
    past_early: bool | None = None
    #: Whether `best_loss` and the kept checkpoints' losses weigh the pairs by their style.
    weighs_styles: bool = False


class _Manager(ocp.CheckpointManager):
    def metrics(self, step: int) -> Any:
        """The checkpoint's loss, or None if that file is damaged or gone.

        Orbax's own method fails on a damaged file, which would lose every checkpoint. And it takes
        one that it may not open for absent, which would get the best checkpoint deleted.
        """
        try:
            stored = (self.directory / str(step) / _LOSS_FILE).read_bytes()
            return {"loss": float(_LOSS(json.loads(stored)))}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None


class Checkpoints(contextlib.AbstractContextManager["Checkpoints"]):
    def __init__(self, run: paths.Path, keep: int | None = None) -> None:
        """Without `keep`, opens them for reading only."""
        folder = run / "checkpoints"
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
        try:
            self._manager = _Manager(self._folder, options=options)
        except Exception as error:
            raise _out_of_reach(self._folder, damage.explain(error)) from None

    def __exit__(self, *error: object) -> None:
        """Waits for the save in progress."""
        with self._writing():
            self._manager.close()

    def steps(self) -> list[int]:
        return sorted(self._manager.all_steps())

    def best_step(self) -> int:
        if not (steps := self.steps()):
            raise CatjaxError(f"{self._folder.parent} has no checkpoint yet")
        for step in (step for step in steps if self._manager.metrics(step) is None):
            log.warning("the loss of step %d is damaged or gone, so it cannot be the best", step)
        return self._manager.best_step() or steps[-1]

    def save(self, state: TrainState, progress: Progress, loss: float | None) -> None:
        """Copies the arrays, and writes them in the background. With no loss they rank last."""
        trees = {"params": state.params, "optimizer": state.optimizer}
        sums = {name: int(_checksum(tree)) for name, tree in trees.items()}
        items = ocp.args.Composite(
            **{name: ocp.args.StandardSave(tree) for name, tree in trees.items()},
            progress=ocp.args.JsonSave(dataclasses.asdict(progress) | {"checksums": sums}),
        )
        metrics = {"loss": _NO_LOSS if loss is None else loss}
        with self._writing():
            self._manager.save(progress.step, args=items, metrics=metrics, force=True)

    def check(self) -> None:
        """Raises if the last save has failed."""
        if not self._manager.is_saving_in_progress():
            with self._writing():
                self._manager.wait_until_finished()

    def resume(self, fresh: TrainState) -> tuple[TrainState, Progress]:
        """The newest sound checkpoint, laid out like `fresh`, or `fresh` if there are none."""
        self._check_all_are_seen()
        lost: dict[int, Lost] = {}
        for step in reversed(self.steps()):
            try:
                saved, progress = self._read(step, params=fresh.params, optimizer=fresh.optimizer)
            except Lost as error:
                lost[step] = error
                continue
            self._set_aside(lost)
            return TrainState(fresh.step + step, saved.params, saved.optimizer), progress
        if lost:
            raise CatjaxError(f"{lost[max(lost)]}, nor can any earlier checkpoint")
        return fresh, Progress()

    def params(self, shapes: Params, step: int) -> tuple[Params, Progress]:
        """The parameters at `step`, whatever devices saved them."""
        if step not in self.steps():
            raise Lost(f"{self._folder} has no step {step}; it has {self.steps()}")
        here = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
        target = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=here), shapes
        )
        saved, progress = self._read(step, params=target)
        return saved.params, progress

    def average(self, shapes: Params, steps: list[int]) -> Params:
        total = jax.tree.map(lambda x: np.zeros(x.shape), shapes)
        for step in steps:
            total = jax.tree.map(np.add, total, jax.device_get(self.params(shapes, step)[0]))
        return jax.tree.map(lambda x: (x / len(steps)).astype(np.float32), total)

    def rank_again(self, like: Params, loss: Callable[[Params], float]) -> dict[int, float]:
        """Gives each validated checkpoint the `loss` of its parameters, laid out as in `like`."""
        losses = {}
        for step in self.steps():
            stored = self._manager.metrics(step)
            if stored and _LOSS(stored) != _NO_LOSS:
                try:
                    losses[step] = loss(self._read(step, params=like)[0].params)
                except Lost as error:
                    log.warning("%s, so it cannot be the best", error)
                with hosts.together():
                    if hosts.is_first():
                        with atomic.new_file(self._folder / str(step) / _LOSS_FILE) as file:
                            json.dump({"loss": losses.get(step, _NO_LOSS)}, file)
        self._manager.reload()
        return losses

    def _check_all_are_seen(self) -> None:
        """Orbax leaves out a folder that it cannot look at, and the run would go back in time."""
        if paths.is_local(self._folder):  # In a bucket, a save that was killed has such a name.
            for entry in self._folder.iterdir():
                if entry.name.isdecimal() and int(entry.name) not in self.steps():
                    raise _out_of_reach(entry, damage.read_error(entry) or "not a folder")

    def _read(self, step: int, **targets: Any) -> tuple[Any, Progress]:
        """Raises `Lost` only if every attempt finds damage, and nothing else is in the way."""
        folder, other = self._folder / str(step), None
        for pause in (0, *_PAUSES):
            time.sleep(pause)
            try:
                return self._restore(step, targets)
            except Exception as error:  # Orbax and TensorStore raise many kinds, some of them bare.
                why = damage.explain(error)
                other = damage.other_cause(error, folder) or other
        if other:
            raise _out_of_reach(folder, other)
        raise Lost(f"{folder} cannot be read ({why})")

    def _restore(self, step: int, targets: dict[str, Any]) -> tuple[Any, Progress]:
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
        if any(sums[name] != int(_checksum(saved[name])) for name in targets):
            raise damage.WrongContent("its numbers are not those that were saved")
        return saved, progress

    def _set_aside(self, lost: dict[int, Lost]) -> None:
        """Makes room for those steps to be saved again."""
        for step, error in lost.items():
            aside = self._folder.parent / f"damaged-{step}-{uuid.uuid4().hex[:6]}"
            with hosts.together():
                if hosts.is_first():
                    (self._folder / str(step)).rename(aside)
            log.warning("%s. It is moved to %s, and an earlier one takes its place", error, aside)
            self._manager.reload()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise CatjaxError(
                f"cannot save a checkpoint in {self._folder} ({damage.explain(error)}). "
                "Earlier ones are intact, and the same command resumes from them"
            ) from None


@jax.jit
def _checksum(tree: Any) -> jax.Array:
    """The sum of all bit patterns, which no split among devices changes."""
    leaves = jax.tree.leaves(tree)
    return jnp.stack([jax.lax.bitcast_convert_type(x, jnp.uint32).sum() for x in leaves]).sum()


def _out_of_reach(folder: paths.Path, why: str) -> CatjaxError:
    return CatjaxError(
        f"cannot read {folder} ({why}). That shows no damage, so nothing was "
        "moved. Remove the cause and run the command again, or move a checkpoint away to do "
        "without it"
    )
