"""Goes from a file of pairs to an exported model, and compares it with its base."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from typing import Annotated, Any

import jax
import numpy as np
import pydantic

from catjax.checking.checker import Checker, open_checker
from catjax.config.files import Overrides
from catjax.data.folder import DataFolder
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.data.sources.reader import Source, files_in, listed
from catjax.decoding.generation.loading import make_generator
from catjax.decoding.summarizer import Summarizer
from catjax.errors import CatjaxError
from catjax.io import paths, progress
from catjax.jobs.export import export
from catjax.jobs.finetune import candidates as contrast
from catjax.jobs.finetune import recipe
from catjax.jobs.finetune.workdir import Workdir, work_folder
from catjax.jobs.load import load
from catjax.jobs.shared import Positive, Reading, Stored, Whole, job, pop_options
from catjax.jobs.train import train_run
from catjax.jobs.validation import mean_scores
from catjax.pretrained.loading import open_model
from catjax.training import hosts
from catjax.training.logs import last_step
from catjax.training.run import Run

log = logging.getLogger(__name__)

Amount = Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)]
_EXAMPLES = 3


@dataclasses.dataclass(frozen=True)
class FineTuned(Stored):
    """A fine-tuned model's folder, and how it compares with its base on validation articles."""

    #: The step of the checkpoint that was exported.
    step: int
    #: The base model's ROUGE and shares of support, from 0 to 100, and its mean number of "words".
    before: dict[str, float]
    #: The same for the new model.
    after: dict[str, float]
    #: Three of the articles, each with its "id", "reference", "before" and "after".
    examples: list[dict[str, str]]


@job
def finetune(
    pairs: Source | Sequence[Source],
    *,
    model: paths.PathLike,
    out: paths.PathLike,
    minutes: Amount | None = None,
    epochs: Amount | None = None,
    steps: Positive | None = None,
    validation: Source | Sequence[Source] | None = None,
    style: str | None = None,
    adapter_rank: Whole | None = None,
    contrastive: contrast.Metric | None = None,
    articles: Whole = 50,
    checker: paths.PathLike = "overlap",
    workdir: paths.PathLike | None = None,
    overrides: Overrides = (),
    **reading: Any,
) -> FineTuned:
    """Prepares the pairs, trains on them and exports the model. The same call resumes.

    If JAX runs on several hosts, each makes this call, and only host 0 compares the models.

    Args:
        pairs: Articles with their summaries, as for `prepare`, and so are `validation` and `style`.
        model: The base: a pretrained model by its folder or hub name, or what `export` wrote.
        out: The folder to write.
        minutes: How long to train, at most. Without any limit, it trains for 60 minutes or 3
            epochs, whichever ends first. With this one alone, it also ends after 3 epochs.
        epochs: The maximum number of passes over the pairs.
        steps: The maximum number of updates.
        adapter_rank: Trains only low-rank adapters of this rank, or with 0 all the weights. The
            default is 16 for a model of over 200 million parameters, and otherwise 0.
        contrastive: Also trains the model to score its own raw summaries of each article in the
            order of "rouge", "support" or their product, "mix". `data.candidates` is their number.
        articles: How many validation articles both models summarize, for the comparison.
        checker: What measures their support, and that of the candidates, as for `check`.
        workdir: The folder for the data, checkpoints and logs. The default is `out` with "-work"
            after its name.
        overrides: Changes to the settings that it chooses, as in {"train.learning_rate": 1e-4}.
        **reading: The fields of `Reading`.
    """
    name, folder = os.fspath(model), paths.path(out)
    sources = [*listed(pairs), *listed(validation)]
    hosts.share_compilation_cache()
    hosts.quiet_all_but_first()
    with hosts.fail_together():
        work = work_folder(folder, workdir, [*files_in(sources), name])
        opened, budget = (
            open_checker(checker),
            recipe.Limits(minutes, epochs, steps).with_defaults(),
        )

        log.info("1/5 opening %s, and preparing the pairs", name)
        base = open_model(name)
        folders = Workdir(work, base, name)
        config = recipe.for_model(
            base, folders.base_name, budget, adapter_rank, overrides, contrastive=bool(contrastive)
        )
        if config.train.init_from != folders.base_name:
            raise CatjaxError("give the base model with --model, and not as train.init_from")
    if jax.process_count() > 1 and not hosts.is_shared(work):
        raise CatjaxError(f"every host must see {work}: give a --workdir that they share")
    with hosts.fail_together():
        # The base's own ranker is kept, unless a new one is fitted on these pairs.
        keeps_ranker = base.vocabulary.rankers and (contrastive or not config.data.chooser_articles)
        reused = {"tokenizer": name} | ({"ranker": name} if keeps_ranker else {})
        if hosts.is_first() and contrastive:
            order = contrast.Order(contrastive, opened, config.data.candidates)
            given = {"train": listed(pairs), "validation": listed(validation)}
            files = contrast.write(base, given, pop_options(Reading, reading), style, order, work)
            folders.prepare(config, files["train"], files.get("validation"), **reused)
        elif hosts.is_first():
            folders.prepare(config, pairs, validation, style=style, **reused, **reading)
    with hosts.fail_together():
        data = DataFolder(folders.data)
        config = recipe.for_data(config, data, overrides)
    config = recipe.for_memory(config, data.vocabulary.spec, overrides)
    # Only host 0 compares the models.
    sample = spread(list(data.validation_records()), articles) if hosts.is_first() else []

    log.info("2/5 summarizing %d validation articles with the base model", len(sample))
    with hosts.fail_together():
        before = _summaries(Summarizer(make_generator(base)), sample) if sample else []
    rank = config.train.adapter_rank
    what = f"adapters of rank {rank}" if rank else "all the weights"
    log.info("3/5 training %s for %s, after compiling and a first validation", what, budget)
    earlier = last_step(folders.run)
    run = train_run(config, folders.data, folders.run, base=base)
    del base  # Frees its memory for the export.
    if run.steps == earlier:
        log.warning(
            "%s has used its budget of %s already, so nothing was trained. Raise each of those "
            "limits to continue, or choose another --workdir to start again",
            *(work, budget),
        )
    if "bullets" in Run.load(run.path).styles and "bullets" not in data.train.pairs:
        log.warning("the model still writes bullets by default; give --style long")
    log.info("4/5 exporting")
    exported = export(run, out=folder)
    log.info("5/5 summarizing the same articles with the new model")
    with hosts.fail_together():
        after = _summaries(load(exported), sample) if sample else []
        scores = [_scores(sample, texts, opened) for texts in (before, after)]

    examples = [
        {"id": str(record.id), "reference": record.summary, "before": old, "after": new}
        for record, old, new in spread(list(zip(sample, before, after, strict=True)), _EXAMPLES)
    ]
    if sample and scores[1]["rouge1"] < scores[0]["rouge1"]:
        log.warning(
            "the new model has a lower ROUGE-1 than its base; try more pairs, or a larger budget"
        )
    log.info("%s holds the checkpoints and logs, which the model does not need", work)
    return FineTuned(folder, exported.steps[-1], scores[0], scores[1], examples)


def _summaries(model: Summarizer, records: list[Record]) -> list[str]:
    """Returns the model's raw summaries of the articles, ignoring the records' other options."""
    plain = [Record(r.article, style=r.style, source=r.source, where=r.where) for r in records]
    found = progress.bar(model.stream(plain, raw=True), "summarizing", len(plain), unit=" articles")
    return [each.summary for each in found]


def _scores(records: list[Record], texts: list[str], checker: Checker) -> dict[str, float]:
    if not records:
        return {}
    words = float(np.mean([len(text.split()) for text in texts]))
    return mean_scores(records, texts, checker) | {"words": words}
