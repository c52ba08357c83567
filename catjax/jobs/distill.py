"""Trains a student on a teacher's verified summaries, which is sequence-level distillation."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from catjax.config import Config
from catjax.config.files import Overrides
from catjax.data.records import Record
from catjax.data.sources.reader import Source, files_in, listed, name_of_source
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summary
from catjax.decoding.verification.sentences import NO_CHECKER
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.export import ExportedModel, export
from catjax.jobs.finetune import Amount, finetune, recipe
from catjax.jobs.finetune.workdir import Workdir, work_folder
from catjax.jobs.labelling import write_labelled, write_lines
from catjax.jobs.load import load
from catjax.jobs.shared import Positive, Reading, job, pop_options
from catjax.jobs.summarize import parse_job_options, usable
from catjax.jobs.train import resolve, train_run
from catjax.models import exported
from catjax.models.families import load_config
from catjax.models.transformer.config import TransformerConfig
from catjax.models.transformer.shrinking import keep_layers
from catjax.pretrained.loading import open_model
from catjax.training.optimizer import Budget

log = logging.getLogger(__name__)

#: Trains on files of pairs, with any file of validation pairs, and exports the model.
Training = Callable[[list[paths.Path], paths.Path | None], ExportedModel]


@job
def distill(
    articles: Source | Sequence[Source],
    *,
    teacher: paths.PathLike,
    out: paths.PathLike,
    pairs: Source | Sequence[Source] | None = None,
    validation: Source | Sequence[Source] | None = None,
    limit: Positive | None = None,
    student: paths.PathLike | None = None,
    encoder_layers: Positive | None = None,
    decoder_layers: Positive | None = None,
    config: paths.PathLike | Config | None = None,
    minutes: Amount | None = None,
    epochs: Amount | None = None,
    steps: Positive | None = None,
    precision: str = "auto",
    workdir: paths.PathLike | None = None,
    overrides: Overrides = (),
    **options: Any,
) -> ExportedModel:
    """Has a teacher summarize the articles, and trains a student on that. The same call resumes.

    The teacher's sentences that fail verification are dropped, or replaced by the article's own.

    Args:
        articles: As the sources of `summarize`. Any summaries, and their styles, are not read.
        teacher: As the model of `load`, and so is `precision`.
        out: The folder to write.
        pairs: Real pairs to train on too, as for `prepare`, and so is `validation`.
        limit: Summarizes only the first so many articles.
        student: The pretrained or exported model to start from. The default is the teacher, or with
            `config` a new model.
        encoder_layers: Keeps only so many of the student's layers, and so does `decoder_layers`.
        config: Trains with this config, as `train` does. Otherwise `finetune` chooses the settings.
        minutes: A limit on training, as for `finetune`, and so are `epochs` and `steps`.
        workdir: The folder for the teacher's summaries, the data, checkpoints and logs. The default
            is `out` with "-work" after its name.
        overrides: Changes to the student's config, as in {"train.learning_rate": 1e-4}.
        **options: The fields of `Reading`, and the teacher's summary options, such as `style`,
            `input_tokens` or `beam`.
    """
    reading, sources = pop_options(Reading, options, last=False), listed(articles)
    changes, folder = parse_job_options(options), paths.path(out)
    real = {"train": listed(pairs), "validation": listed(validation)}
    models = [os.fspath(name) for name in (teacher, student) if name]
    inputs = files_in([*sources, *real["train"], *real["validation"]])
    work = work_folder(folder, workdir, [*inputs, *models])
    reader = reading.reader("article", tolerant=True)
    reader = dataclasses.replace(reader, columns=reader.columns.with_options(changes))
    read = itertools.chain(*(reader.read(source) for source in sources))
    named = ", ".join(name_of_source(source, "articles") for source in sources)
    records = usable(itertools.islice(read, limit), named)

    # All that can be refused is checked before the teacher's hours of work.
    start = os.fspath(student or teacher) if student or not config else None
    if encoder_layers or decoder_layers:
        start = _shrink(start, encoder_layers, decoder_layers, work / "student")
    budget = recipe.Limits(minutes, epochs, steps)
    if config:
        train = _by_config(load_config(config, overrides), start, budget, work, folder)
    else:
        train = _by_finetune(str(start), overrides, budget, work, folder)
    files = {}
    pair_reader = reading.reader("article", "summary", reads_style=True)
    for split, own in pair_reader.read_splits(real).items():
        files[split] = work / f"{split}-pairs.jsonl"
        write_lines(files[split], map(Record.to_json, own))

    model, labels = load(teacher, precision=precision), work / "teacher.jsonl"
    style = changes.get("style") or model.generator.default_style
    log.info("summarizing with %s, in the style %s unless a source names one", teacher, style)
    write_labelled(model, records, changes, _as_pairs, labels)
    del model  # Frees its memory for training.
    return train([labels, *filter(None, [files.get("train")])], files.get("validation"))


def _as_pairs(summaries: Iterator[tuple[Request, Summary]]) -> Iterator[Record]:
    """Yields each article with the teacher's summary. `prepare` drops and counts the empty ones."""
    for request, found in summaries:
        if any(NO_CHECKER in each.reasons for each in found.rejected):
            raise CatjaxError(
                "the teacher rewords its articles, and the model checker could not be opened. "
                "`catjax check` shows why, and --checker names another"
            )
        if found.error:
            log.warning("%s", found.error)
        # It has no id, which could be that of an unrelated real pair.
        yield Record(request.record.article, found.summary, style=request.style)


def _shrink(name: str | None, encoder: int | None, decoder: int | None, out: paths.Path) -> str:
    """Writes the named model with fewer layers, and returns the new folder's name."""
    if not name:
        raise CatjaxError("layers are kept from a --student. A new model's are in its config")
    model = open_model(name)
    if type(network := model.config.model) is not TransformerConfig:
        raise CatjaxError(f"{name}: only a Transformer that does not point can lose layers")
    network, params = keep_layers(network, model.params, encoder, decoder)
    config = dataclasses.replace(model.config, model=network)
    exported.save(dataclasses.replace(model, config=config, params=params), out)
    return os.fspath(out)


def _by_config(
    config: Config, start: str | None, budget: recipe.Limits, work: paths.Path, out: paths.Path
) -> Training:
    """Returns the training of a new model, or of `start`. Any `budget` replaces the config's."""
    if config.data.pretraining or config.data.candidates:
        raise CatjaxError(
            "distill trains on plain pairs, so no data.pretraining or data.candidates"
        )
    start = start or config.train.init_from
    base = open_model(start) if start else None
    folders = Workdir(work, base, start or "")
    changes = dict(vars(budget)) if any(vars(budget).values()) else {}
    changes |= {"init_from": folders.base_name or None}
    config = load_config(config, {"train": changes, "data.test_size": 0})  # It uses no test pairs.
    Budget.of(resolve(config, None)[0].train, 1)

    def train(pairs: list[paths.Path], validation: paths.Path | None) -> ExportedModel:
        folders.prepare(config, pairs, validation, tokenizer=start)
        return export(train_run(config, folders.data, folders.run, base=base), out=out)

    return train


def _by_finetune(
    start: str, overrides: Overrides, budget: recipe.Limits, work: paths.Path, out: paths.Path
) -> Training:
    """Returns the training of `start` with the settings that `finetune` chooses."""
    base = open_model(start)
    recipe.for_model(base, Workdir(work, base, start).base_name, budget, None, overrides)

    def train(pairs: list[paths.Path], validation: paths.Path | None) -> ExportedModel:
        options = {"validation": validation, "workdir": work, "overrides": overrides, "articles": 0}
        tuned = finetune(pairs, model=start, out=out, **vars(budget), **options)
        return ExportedModel(tuned.path, [tuned.step])

    return train
