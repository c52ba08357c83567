"""Fits a checker to a user's own labels."""

import dataclasses
import logging
from typing import Any

import numpy as np

from catjax.checking import fitting
from catjax.checking.checker import open_checker
from catjax.data.sources.reader import Source, files_in, name_of_source
from catjax.errors import CatjaxError
from catjax.io import manifests, paths, progress
from catjax.jobs.check import read_pairs
from catjax.jobs.shared import Reading, Stored, job, pop_options

log = logging.getLogger(__name__)

# A few labels move the weights little from the checker's own, and a few hundred decide them.
_PRIOR_STRENGTH = 1.0


@dataclasses.dataclass(frozen=True)
class Calibrated(Stored):
    """A fitted checker's file, and its error rates on the labels that it was fitted to."""

    threshold: float
    #: The share of unfaithful summaries that pass.
    misses: float
    #: The share of faithful summaries that are flagged.
    false_alarms: float


@job
def calibrate(
    labels: Source,
    *,
    out: paths.PathLike,
    checker: paths.PathLike | None = None,
    false_alarms: float | None = None,
    **reading: Any,
) -> Calibrated:
    """Fits a checker's weights and threshold, and writes a file that `checker` then takes.

    Args:
        labels: Records with an article, a summary, and true or false under `faithful`.
        out: The .json file to write.
        checker: As for `check`.
        false_alarms: The share of faithful summaries that may be flagged, from 0 to 1. By default
            a miss and a false alarm count alike.
        **reading: The fields of `Reading`.
    """
    options, file = pop_options(Reading, reading), paths.path(out)
    if file.suffix.lower() != ".json":
        raise CatjaxError(f"--out {out}: the name must end in .json")
    if false_alarms is not None and not 0 <= false_alarms <= 1:
        raise CatjaxError(f"--false-alarms must be from 0 to 1, not {false_alarms}")
    manifests.protect(files_in([labels]), file, "--out")
    records = read_pairs(labels, None, options, "faithful")
    if blank := [record for record in records if record.faithful is None or not record.summary]:
        raise CatjaxError(f"{blank[0].where}: the summary or its label under 'faithful' is empty")
    faithful = np.array([record.faithful for record in records])
    if faithful.all() or not faithful.any():
        name = name_of_source(labels, "labels")
        raise CatjaxError(f"{name} needs both faithful and unfaithful summaries")

    opened = open_checker(checker)
    found = opened.features((record.article, record.summary) for record in records)
    examples = list(progress.bar(found, "checking", len(records), unit=" summaries"))
    if wordless := examples.count([]):
        log.warning("%d summaries have a sentence without words, and are always flagged", wordless)
    fitted = fitting.fit_weights(
        opened.calibration, examples, faithful, np.ones(len(records)), _PRIOR_STRENGTH
    )
    support = fitting.supports(fitted, examples)
    threshold = fitting.fit_threshold(support, faithful, false_alarms)
    dataclasses.replace(fitted, threshold=threshold).save(file)
    misses, alarms = fitting.error_rates(support < threshold, faithful)
    log.info(
        "wrote %s. At its threshold of %.3f it passes %.0f%% of these unfaithful summaries, and "
        "flags %.0f%% of the faithful ones. Expect somewhat more of both on others",
        *(file, threshold, 100 * misses, 100 * alarms),
    )
    return Calibrated(file, threshold, misses, alarms)
