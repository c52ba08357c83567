"""Scores each new checkpoint of a run, in a process that runs beside the trainer."""

import logging
import time
from collections.abc import Callable, Iterator

from catjax.checking.checker import open_checker
from catjax.data.folder import DataFolder
from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.jobs.shared import Whole, job
from catjax.jobs.validation import validation_metrics, validation_sample
from catjax.models import devices
from catjax.models.build import build
from catjax.training.checkpoints import Checkpoints, LostCheckpoint
from catjax.training.lock import claim
from catjax.training.logs import Metrics, MetricsLog, last_step
from catjax.training.run import Run

log = logging.getLogger(__name__)

_POLL_SECONDS = 10


@job
def follow(
    run: paths.PathLike,
    *,
    data: paths.PathLike,
    articles: Whole = 500,
    wait: float = 60,
    checker: paths.PathLike | None = None,
    threshold: float | None = None,
    on_step: Callable[[int, Metrics], None] | None = None,
) -> dict[int, Metrics]:
    """Decodes validation articles with each checkpoint, oldest first, until the run has finished.

    It logs the scores in RUN/follow, and returns them by step.

    Args:
        run: The `workdir` of `train`, which need not exist yet.
        data: The folder whose validation set is decoded.
        articles: How many of its articles.
        wait: Gives up after this many minutes without a new checkpoint.
        checker: Also logs support, by this checker in place of the run's `train.checker`.
        threshold: Replaces that checker's own.
        on_step: Called with each step and its scores.
    """
    workdir, reports = paths.path(run), dict[int, Metrics]()
    devices.use_persistent_cache()
    folder = DataFolder(paths.path(data))
    if not (workdir / manifests.MANIFEST).exists():
        log.info("waiting for %s", workdir)
        any((workdir / manifests.MANIFEST).exists() for _ in _polls(wait))
    trained, out = Run.load(workdir), workdir / "follow"
    checker = checker or trained.config.train.checker
    if threshold is not None and not checker:
        raise CatjaxError("--threshold needs --checker, or a run with train.checker")
    opened = open_checker(checker, threshold) if checker else None
    shares = folder.validation_shares(trained.config.train.style_weights)
    sample = validation_sample(folder, articles, shares)
    module, shapes = build(trained.config.model, trained.vocabulary.spec), trained.param_shapes()

    with claim(out) as check_claim, MetricsLog(out, scored := last_step(out)) as metrics:
        # The last scored checkpoint is read again, to learn whether the run ended there.
        seen = scored - 1
        while step := _step_after(workdir, seen, wait):
            seen = step
            try:
                with Checkpoints(workdir) as checkpoints:
                    params, progress = checkpoints.params(shapes, step)
                    is_newest = step == checkpoints.steps()[-1]
            except LostCheckpoint as error:  # The trainer may have just deleted it.
                log.warning("skipping step %d: %s", step, error)
                continue
            if step > scored:
                reports[step] = report = validation_metrics(module, trained, sample, params, opened)
                check_claim()
                metrics.write(step, report)
                if on_step:
                    on_step(step, report)
            if progress.finished and is_newest:
                return reports
    log.warning("the run has not finished, but had no new checkpoint in %g minutes", wait)
    return reports


def _step_after(workdir: paths.Path, seen: int, wait_minutes: float) -> int | None:
    """Waits for a checkpoint after step `seen`, and returns its step, or None if none comes."""
    for _ in _polls(wait_minutes):
        with Checkpoints(workdir) as checkpoints:
            if newer := [step for step in checkpoints.steps() if step > seen]:
                return newer[0]
    return None


def _polls(minutes: float) -> Iterator[None]:
    """Yields at once, and then every few seconds until `minutes` have passed."""
    deadline = time.monotonic() + 60 * minutes
    yield
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        yield
