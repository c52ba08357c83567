"""Tunes a checker's model on labelled summaries, with low-rank adapters and the training loop.

The model learns to answer its own question with "Yes" or "No". It sees each claim with the premise
that the checker would give it, so tuning and checking read the same inputs.
"""

import collections
import json
import logging
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from catjax.checking.checker import Checker
from catjax.checking.scorers import LENGTHS, QuestionScorer
from catjax.checking.tuned import Tuned
from catjax.config import Config
from catjax.config.files import Overrides
from catjax.data import shards
from catjax.data.batches import Batches
from catjax.data.records import Record
from catjax.errors import CatjaxError
from catjax.io import paths, progress
from catjax.models import adapters, devices
from catjax.models.build import build
from catjax.models.families import load_config, parse_config
from catjax.models.trained import TrainedModel
from catjax.training import loop
from catjax.training.checkpoints import Checkpoints
from catjax.training.run import Run
from catjax.training.step import Trainer

log = logging.getLogger(__name__)

_RANK = 4  # In float16, Flan-T5-base's adapters then take 3.4 MB.
_BATCH_SIZE, _ROWS_AT_ONCE_ON_CPU = 16, 4
# Few examples are seen up to this many times, until that many have been seen in all.
_MAX_EPOCHS, _ENOUGH_EXAMPLES = 3, 6000


class Example(NamedTuple):
    """A claim with its premise, and whether the premise supports it."""

    premise: str
    claim: str
    supported: bool


def examples(checker: Checker, records: Sequence[Record]) -> list[Example]:
    """Returns labelled claims for labelled summaries.

    Every claim of a faithful summary is supported. An unfaithful summary gives one example: its
    weakest claim, among those that no faithful summary of the same article has.
    """
    found, doubtful, true = [], [], collections.defaultdict[str, set[str]](set)
    ordered = sorted(records, key=lambda record: not record.faithful)
    for record in progress.bar(ordered, "finding evidence", unit=" summaries"):
        known = true[record.article]
        claims = [
            claim
            for _, parts in checker.describe(record.article, record.summary)
            for claim in parts
            if claim.premise and (record.faithful or claim.text not in known)
        ]
        if record.faithful:
            found += [Example(claim.premise, claim.text, True) for claim in claims]
            known.update(claim.text for claim in claims)
        elif claims:
            doubtful.append(claims)
    for claims in progress.bar(doubtful, "finding the weakest sentences", unit=" summaries"):
        if len(claims) > 1:
            checker.score(claims)
        weakest = min(claims, key=checker.support)
        found.append(Example(weakest.premise, weakest.text, False))
    return found


def tune(
    checker: Checker,
    train: Sequence[Record],
    validation: Sequence[Record],
    workdir: paths.Path,
    overrides: Overrides,
) -> Tuned:
    """Trains the adapters of the checker's model, or resumes, and keeps the best ones.

    Adapters that the checker already has are trained further.
    """
    if not isinstance(scorer := checker.scorer, QuestionScorer):
        raise CatjaxError(
            f"--tune needs a model that answers a question, such as the default checker or a "
            f"Flan-T5, and {checker.name} does not. Without --tune, its weights are fitted"
        )
    own, held_out = examples(checker, train), examples(checker, validation)
    if not own or not held_out:
        raise CatjaxError("--tune needs summaries that are not just sentences of their articles")
    base = scorer.source.load_base()
    config = _config(base, scorer, len(own), overrides)
    labels = [[r.article, r.summary, r.faithful] for r in (*train, *validation)]
    fingerprint = paths.sha256(json.dumps([scorer.fingerprint, len(train), labels]).encode())
    run = Run(workdir, config, base.vocabulary, base.styles, fingerprint)
    shapes = run.param_shapes()
    trainer = Trainer(
        build(config.model, base.vocabulary.spec), shapes, config.train, jax.devices()
    )
    params = adapters.add(base.params, config.train.adapter_rank, config.train.seed)
    params = adapters.replace(params, scorer.source.adapters)

    with run.start() as check_claim, tempfile.TemporaryDirectory() as folder:

        def batches(name: str, some: Sequence[Example]) -> Batches:
            pairs = [shards.Pair(*scorer.with_answer(*each), "bullets") for each in some]
            shards.write_shard(paths.path(folder), name, pairs, len(base.vocabulary))
            return Batches(shards.Shards(paths.path(folder), [name]), config.train, config.data)

        training, validating = batches("train", own), batches("validation", held_out)
        most = config.train.validation_pairs
        task = loop.Task(
            batches=training.stream,
            steps_per_epoch=training.steps_per_epoch,
            validation=lambda: ((1.0, batch) for batch in validating.one_pass(most=most)),
            check_claim=check_claim,
        )
        log.info(
            "tuning on %d sentences, of which %d are supported, on %d x %s",
            *(len(own), sum(each.supported for each in own)),
            *(jax.device_count(), jax.devices()[0].device_kind),
        )
        loop.train(trainer, lambda: params, task, config.train, workdir)
    with Checkpoints(workdir) as checkpoints:
        best, _ = checkpoints.params(shapes, checkpoints.best_step())
    # They are rounded as they will be saved, so that the calibration is for the saved model.
    rounded = jax.tree.map(lambda x: np.float32(np.float16(x)), adapters.trained(best))
    return Tuned(scorer.source.base, rounded)


def _config(base: TrainedModel, scorer: QuestionScorer, count: int, overrides: Overrides) -> Config:
    """Returns the settings for tuning on `count` examples, with the user's overrides."""
    on_cpu, rank = jax.default_backend() == "cpu", adapters.rank_of(scorer.source.adapters)
    batch_size = _BATCH_SIZE * (1 if on_cpu else jax.device_count())
    values = base.config.to_dict()
    values["data"] |= {"max_article_tokens": scorer.limit}
    values["model"] |= {"dropout": 0.0, "dtype": devices.fastest_dtype()}
    values["train"] = {
        "init_from": scorer.source.base,
        "adapter_rank": rank or _RANK,
        "batch_size": batch_size,
        "accumulation": max(1, batch_size // _ROWS_AT_ONCE_ON_CPU // jax.device_count()) ** on_cpu,
        "learning_rate": 2e-3,
        "warmup_share": 0.03,
        "decay": "linear",
        "clip_norm": 1.0,
        "epochs": min(_MAX_EPOCHS, max(1, _ENOUGH_EXAMPLES // count)),
        "shuffle": "global",
        "article_buckets": list(LENGTHS),
        "summary_buckets": [1],
        "validations": 2,
        "validation_pairs": 256 if on_cpu else 0,
        "validate_every": 10**9,
        "log_every": 10,
        "keep_checkpoints": 1,
    }
    config = load_config(parse_config(values, "--tune"), overrides)
    if not config.train.adapter_rank or rank not in (0, config.train.adapter_rank):
        wanted = f"{rank}, as in the checker that is tuned further" if rank else "at least 1"
        raise CatjaxError(f"train.adapter_rank must be {wanted}")
    return config
