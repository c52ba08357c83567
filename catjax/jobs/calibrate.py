"""Fits a checker to a user's own labels."""

import dataclasses
import logging
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from catjax.checking import fitting
from catjax.checking.calibration import Calibration
from catjax.checking.checker import Checker, open_checker
from catjax.config.files import Overrides
from catjax.data.records import Record
from catjax.data.sources.reader import Source, files_in, name_of_source
from catjax.errors import CatjaxError
from catjax.io import manifests, paths, progress
from catjax.jobs.check import read_pairs
from catjax.jobs.shared import Reading, Stored, job, pop_options

log = logging.getLogger(__name__)

# A few labels move the weights little from the checker's own, and a few hundred decide them.
_PRIOR_STRENGTH = 1.0
_HELD_OUT = 5  # Without validation labels, tuning leaves out one article in so many.


@dataclasses.dataclass(frozen=True)
class Calibrated(Stored):
    """A fitted checker's path, and its error rates on the labels that it was fitted to."""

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
    tune: bool = False,
    validation: Source | None = None,
    workdir: paths.PathLike | None = None,
    overrides: Overrides = (),
    **reading: Any,
) -> Calibrated:
    """Fits a checker's weights and threshold, and writes a file or folder that `checker` takes.

    Args:
        labels: Records with an article, a summary, and true or false under `faithful`.
        out: The .json file to write or, with `tune`, the folder.
        checker: As for `check`.
        false_alarms: The share of faithful summaries that may be flagged, from 0 to 1. By default
            a miss and a false alarm count alike.
        tune: First trains the checker's model on the labels, with low-rank adapters. The same call
            resumes a stopped one.
        validation: Labels that `tune` does not train on. They choose the best checkpoint, and the
            weights and threshold are fitted to them. The default is a fifth of the articles.
        workdir: The folder for the checkpoints of `tune`. The default is `out` with "-work" added.
        overrides: Changes to the settings of `tune`, as in {"train.epochs": 2}.
        **reading: The fields of `Reading`.
    """
    options, target = pop_options(Reading, reading), paths.path(out)
    if false_alarms is not None and not 0 <= false_alarms <= 1:
        raise CatjaxError(f"--false-alarms must be from 0 to 1, not {false_alarms}")
    if tune == (target.suffix.lower() == ".json"):
        wanted = (
            "--tune writes a folder, not a .json file" if tune else "the name must end in .json"
        )
        raise CatjaxError(f"--out {out}: {wanted}")
    if not tune and (validation is not None or workdir or overrides):
        raise CatjaxError("--validation, --workdir and KEY=VALUE settings need --tune")
    manifests.protect(files_in([labels, validation]), target, "--out")
    records = _read_labels(labels, options)
    if not tune:
        fitted, *rates = _fit(open_checker(checker), records, false_alarms)
        fitted.save(target)
        return _reported(Calibrated(target, fitted.threshold, *rates))

    from catjax.checking import scorers, tuning  # `overlap` needs no JAX.

    work = paths.path(workdir or f"{paths.absolute(target)}-work")
    manifests.check_replaceable(target, "checker")
    if paths.absolute(target) in (paths.absolute(work), *paths.absolute(work).parents):
        raise CatjaxError(f"--workdir {work} lies in --out {target}; choose another")
    parts = _split(records) if validation is None else (records, _read_labels(validation, options))
    opened = open_checker(checker)
    tuned = tuning.tune(opened, *parts, work, overrides)
    start = dataclasses.replace(opened.calibration, checker=target.name)
    scorer = scorers.QuestionScorer(tuned.load_merged(), tuned)
    fitted, *rates = _fit(Checker(start, scorer), parts[1], false_alarms)
    tuned.save(target, fitted)
    return _reported(Calibrated(target, fitted.threshold, *rates))


def _read_labels(source: Source, options: Reading) -> list[Record]:
    records = read_pairs(source, None, options, "faithful")
    if blank := [record for record in records if record.faithful is None or not record.summary]:
        raise CatjaxError(f"{blank[0].where}: the summary or its label under 'faithful' is empty")
    if not _has_both_labels(records):
        name = name_of_source(source, "labels")
        raise CatjaxError(f"{name} needs both faithful and unfaithful summaries")
    return records


def _has_both_labels(records: Sequence[Record]) -> bool:
    return len({record.faithful for record in records}) == 2


def _split(records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Returns the records to train on and those to hold out, which share no article."""
    texts = sorted(
        {record.article for record in records}, key=lambda x: (zlib.crc32(x.encode()), x)
    )
    for first in range(_HELD_OUT):
        held_out = set(texts[first::_HELD_OUT])
        train, rest = ([r for r in records if (r.article in held_out) == x] for x in (False, True))
        if _has_both_labels(train) and _has_both_labels(rest):
            return train, rest
    raise CatjaxError(
        f"--tune holds out a fifth of the articles, and the {len(texts)} here are too few for both "
        "parts to have faithful and unfaithful summaries. Add labels, or give --validation"
    )


def _fit(
    checker: Checker, records: Sequence[Record], false_alarms: float | None
) -> tuple[Calibration, float, float]:
    """Returns the fitted calibration, with its shares of misses and of false alarms."""
    faithful = np.array([record.faithful for record in records])
    found = checker.features((record.article, record.summary) for record in records)
    examples = list(progress.bar(found, "checking", len(records), unit=" summaries"))
    if wordless := examples.count([]):
        log.warning("%d summaries have a sentence without words, and are always flagged", wordless)
    fitted = fitting.fit_weights(
        checker.calibration, examples, faithful, np.ones(len(records)), _PRIOR_STRENGTH
    )
    always = fitting.always_flagged(examples)
    if false_alarms is not None and (share := always[faithful].mean()) > false_alarms:
        log.warning(
            "findings alone flag %.0f%% of the faithful summaries, more than --false-alarms %g "
            "allows. They count at every threshold; `catjax check` gives their reasons",
            *(100 * share, false_alarms),
        )
    support = np.where(always, -1, fitting.supports(fitted, examples))
    threshold = fitting.fit_threshold(support, faithful, false_alarms)
    rates = fitting.error_rates(support < threshold, faithful)
    return dataclasses.replace(fitted, threshold=threshold), *rates


def _reported(result: Calibrated) -> Calibrated:
    log.info(
        "wrote %s. At its threshold of %.3f it passes %.0f%% of these unfaithful summaries, and "
        "flags %.0f%% of the faithful ones. Expect somewhat more of both on others",
        *(result.path, result.threshold, 100 * result.misses, 100 * result.false_alarms),
    )
    return result
