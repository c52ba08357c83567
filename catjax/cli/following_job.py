"""Joins checkpoints, search and scorer for `catjax follow`."""

import logging
import time
from collections.abc import Iterator

from catjax import compilation, storage
from catjax.cli.assessment import assess, validation_sample
from catjax.data.folder import DataFolder
from catjax.models.build import build, param_shapes
from catjax.training.checkpoints import Checkpoints, Lost
from catjax.training.claim import claim
from catjax.training.metrics import MetricsLog, headline, last_step
from catjax.training.run import Run

log = logging.getLogger(__name__)

_POLL_SECONDS = 10


def follow(workdir: storage.Path, data: storage.Path, articles: int, wait_minutes: int) -> None:
    """Scores checkpoints, oldest first, until the run has finished."""
    compilation.use_persistent_cache()
    folder = DataFolder(data)
    if not (workdir / storage.MANIFEST).exists():
        log.info("waiting for %s", workdir)
        any((workdir / storage.MANIFEST).exists() for _ in _polls(wait_minutes))
    run, out = Run.load(workdir), workdir / "follow"
    shares = folder.validation_shares(run.config.train.style_weights)
    sample = validation_sample(folder, articles, shares)
    model = run.config.model, run.vocabulary.alphabet
    module, shapes = build(*model), param_shapes(*model)

    with claim(out) as check_claim, MetricsLog(out, scored := last_step(out)) as metrics:
        seen = scored - 1  # The last one is read again, to learn whether the run ended there.
        while step := _step_after(workdir, seen, wait_minutes):
            seen = step
            try:
                with Checkpoints(workdir) as checkpoints:
                    params, progress = checkpoints.params(shapes, step)
                    is_newest = step == checkpoints.steps()[-1]
            except Lost as error:  # The trainer may have just deleted it.
                log.warning("skipping step %d: %s", step, error)
                continue
            if step > scored:
                report = assess(module, run, sample, params)
                check_claim()
                metrics.write(step, report)
                print(headline(step, report), flush=True)
            if progress.finished and is_newest:
                return
    log.warning("the run has not finished, but had no new checkpoint in %d minutes", wait_minutes)


def _step_after(workdir: storage.Path, seen: int, wait_minutes: int) -> int | None:
    for _ in _polls(wait_minutes):
        with Checkpoints(workdir) as checkpoints:
            if newer := [step for step in checkpoints.steps() if step > seen]:
                return newer[0]
    return None


def _polls(minutes: int) -> Iterator[None]:
    deadline = time.monotonic() + 60 * minutes
    yield
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        yield
