"""Writes a run's checkpoint as a self-contained model folder."""

import dataclasses
import logging
import os
from collections.abc import Container, Mapping
from typing import Any

from catjax.config import files
from catjax.config.files import Overrides
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.shared import Positive, Stored, job
from catjax.models import exported
from catjax.models.families import load_config
from catjax.models.trained import TrainedModel
from catjax.pretrained import saving
from catjax.training import hosts
from catjax.training.checkpoints import Checkpoints
from catjax.training.run import Run

log = logging.getLogger(__name__)

_SAVERS = {"catjax": exported.save, "transformers": saving.save}


@dataclasses.dataclass(frozen=True)
class ExportedModel(Stored):
    """A model folder."""

    #: The step of the checkpoint, or those of all that were averaged.
    steps: list[int]


@job
def export(
    run: paths.PathLike,
    *,
    out: paths.PathLike,
    step: Positive | None = None,
    average: Positive | None = None,
    format: str = "catjax",
    overrides: Overrides = (),
) -> ExportedModel:
    """Writes the checkpoint with the lowest validation loss as a model that `load` opens.

    Args:
        run: What `train` returned, or its `workdir`.
        out: The folder to write.
        step: Another kept checkpoint to take.
        average: Takes the mean of this many of the last checkpoints.
        format: "transformers" writes a model that began as a pretrained one for that library.
        overrides: The model's default search, as in {"decode.beam": 4}.
    """
    if format not in _SAVERS:
        raise CatjaxError(f"unknown format {format!r}; use {' or '.join(_SAVERS)}")
    if step and average:
        raise CatjaxError("give a step or an average, not both")
    trained = Run.load(paths.path(run))
    asked = files.with_overrides({}, overrides)
    if fixed := asked.keys() - {"decode"}:
        raise CatjaxError(f"'{min(fixed)}': export can override only decode.* keys")
    # A style's own value would take precedence over an override of the whole section.
    replaced = asked["decode"] if isinstance(asked.get("decode"), dict) else ()
    styles = without_keys(trained.config.decode.styles, replaced)
    decode = dataclasses.replace(trained.config.decode, styles=styles)
    config = load_config(dataclasses.replace(trained.config, decode=decode), overrides)
    with Checkpoints(trained.path) as checkpoints:
        steps = [step or checkpoints.best_step()]
        if average and len(steps := checkpoints.steps()[-average:]) < average:
            raise CatjaxError(
                f"--average {average}: {trained.path} has only the steps {steps}. "
                "train.keep_checkpoints sets how many a run keeps"
            )
        params = checkpoints.average(trained.param_shapes(), steps)
    model = TrainedModel(config, trained.vocabulary, trained.styles, steps[-1], params)
    with hosts.fail_together():  # Orbax reads on all hosts together, but one copy is enough.
        if hosts.is_first():
            _SAVERS[format](model, paths.path(out))
    what = "step" if len(steps) == 1 else "the mean of steps"
    log.info("exported %s %s to %s", what, ", ".join(map(str, steps)), os.fspath(out))
    return ExportedModel(paths.path(out), steps)


def without_keys(styles: Mapping[Any, Mapping[str, Any]], keys: Container[str]) -> dict[Any, Any]:
    """Returns `decode.styles` without the given keys in any style."""
    return {style: {k: v for k, v in own.items() if k not in keys} for style, own in styles.items()}
