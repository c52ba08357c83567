"""Trains a model, or resumes its run."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import yaml

from catjax.checking.checker import open_checker
from catjax.config import RUNTIME_KEYS, Config, Style, to_dict
from catjax.config.files import Overrides
from catjax.data import pipeline
from catjax.data.batches import Batches, BatchLayout, summary_token_counts
from catjax.data.folder import DataFolder
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.shared import Stored, Whole, job
from catjax.jobs.validation import validation_metrics, validation_sample
from catjax.models import adapters
from catjax.models.build import build, count_params, init_params, param_shapes
from catjax.models.families import all_keys, family_name, load_config, parse_config
from catjax.models.interface import Model, Params
from catjax.models.trained import TrainedModel
from catjax.pretrained import loading
from catjax.pretrained.loading import open_model
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training import hosts, loop, wandb_run
from catjax.training.run import Run, has_checkpoints
from catjax.training.step import Trainer, dropout_generator

log = logging.getLogger(__name__)

# The profiler skips this many steps, so that its trace shows no warm-up.
_STEPS_BEFORE_PROFILE = 10


def resolve(
    config: Config, data_folder: paths.PathLike | None
) -> tuple[Config, VocabSpec, DataFolder | None]:
    """Returns the config and the vocabulary that a run would have, and its data if that exists."""
    vocab, data = VocabSpec(config.data.vocab_size), None
    if data_folder and (folder := paths.path(data_folder)).exists():
        data = DataFolder(folder)
        config, vocab = _replace_sections(config, data=data.config), data.vocabulary.spec
    if config.train.init_from:
        start, config = _starting_model(config.train.init_from, config, data, resuming=False)
        vocab = start.vocabulary.spec
    return config, vocab, data


def describe(config: Config, data_folder: str | None) -> str:
    """Returns what `train --dry-run` prints: the resolved config as YAML and a parameter count."""
    config, vocab, _ = resolve(config, data_folder)
    count = count_params(param_shapes(config.model, vocab))
    return yaml.safe_dump(all_keys(config), sort_keys=False) + f"# {count:,} parameters"


@dataclasses.dataclass(frozen=True)
class TrainedRun(Stored):
    """A finished training run."""

    steps: int
    #: The time that it has trained for, over all its starts.
    seconds: float
    #: The lowest validation loss, whose checkpoint `export` takes.
    best_loss: float | None


@job
def train(
    config: paths.PathLike | Config,
    *,
    data: paths.PathLike,
    workdir: paths.PathLike,
    overrides: Overrides = (),
    profile: Whole = 0,
) -> TrainedRun:
    """Trains on all of JAX's devices until the budget is used up. The same call resumes a run.

    Args:
        config: A YAML file, or the name of a shipped config.
        data: What `prepare` returned, or its folder.
        workdir: The folder for checkpoints and logs.
        overrides: Changes to the config, as in {"train.steps": 1000}.
        profile: Records a profiler trace of this many steps, after the first 10.
    """
    return train_run(load_config(config, overrides), paths.path(data), paths.path(workdir), profile)


def train_run(
    config: Config,
    data_folder: paths.Path,
    workdir: paths.Path,
    profile_steps: int = 0,
    base: TrainedModel | None = None,
) -> TrainedRun:
    """Assembles the data, the model and the run's folder, and runs the training loop.

    `base` is the model that `train.init_from` names, if the caller has already read it.
    """
    hosts.share_compilation_cache()
    hosts.quiet_all_but_first()
    with hosts.fail_together():
        if config.train.wandb_project and hosts.is_first():
            wandb_run.require()
        data = DataFolder(data_folder)
        start, config = _fit_to_data(config, data, resuming := has_checkpoints(workdir), base)
        config = _with_randomness(config, Run.load(workdir).config if resuming else None)
        shares = data.validation_shares(config.train.style_weights)
        sample = validation_sample(data, config.train.rouge_articles, shares)
        checks = config.train.checker and config.train.rouge_articles
        checker = open_checker(config.train.checker) if checks else None
    batches, vocab = BatchLayout(data.train.pairs, config.train, data.config), data.vocabulary.spec
    styles = sorted({*batches.styles, *start.styles}) if start else batches.styles
    run = Run(workdir, config, data.vocabulary, styles, data.fingerprint)
    module, shapes = build(config.model, vocab), run.param_shapes()
    trainer = Trainer(module, shapes, config.train, jax.devices())
    place = {"host": jax.process_index(), "hosts": jax.process_count()}

    def initial() -> Params:
        if start:
            return adapters.add(start.params, config.train.adapter_rank, config.train.seed)
        counts = summary_token_counts(data.train, vocab)
        return jax.device_get(init_params(module, config.train.seed, counts))

    with run.start() as check_claim, _explain_out_of_memory():
        _log_size(module, shapes, trainer, batches, early=config.train.early_stage > 0)
        if config.train.shuffle == "global":
            stream: Any = Batches(data.train.open(), config.train, data.config).stream
        else:
            stream = functools.partial(pipeline.stream, data.train, batches)
        task = loop.Task(
            batches=functools.partial(stream, **place),
            steps_per_epoch=batches.steps_per_epoch,
            validation=_validation(data, config, shares),
            weighs_styles=bool(shares),
            extra_metrics=functools.partial(
                validation_metrics, module, run, sample, checker=checker
            ),
            check_claim=check_claim,
            settings=config.to_dict(),
            profile=range(_STEPS_BEFORE_PROFILE, _STEPS_BEFORE_PROFILE + profile_steps),
        )
        progress = loop.train(trainer, initial, task, config.train, workdir)
    log.info("finished at step %d, after %.1f minutes", progress.step, progress.seconds / 60)
    return TrainedRun(workdir, progress.step, progress.seconds, progress.best_loss)


def _with_randomness(config: Config, earlier: Config | None) -> Config:
    """Resolves `train.shuffle` and `.dropout_generator`. A resumed run's defaults are its own."""
    train = config.train
    if earlier:
        shuffle, generator = earlier.train.shuffle, earlier.train.dropout_generator
    else:
        shuffle, generator = "shards", dropout_generator(train, jax.default_backend())
    train = dataclasses.replace(
        train,
        shuffle=train.shuffle or shuffle,
        dropout_generator=train.dropout_generator or generator,
    )
    return dataclasses.replace(config, train=train)


def _validation(data: DataFolder, config: Config, shares: Mapping[Style, float]) -> loop.Validation:
    """Returns the function that yields this host's validation batches with their weights.

    The weights of a style's pairs add up to its share. Without `shares`, every pair has weight 1.
    """
    batches = Batches(data.validation.open(), config.train, data.config)
    most, place = config.train.validation_pairs, (jax.process_index(), jax.process_count())
    one_pass = functools.partial(batches.one_pass, *place, most=most)
    pairs = {style: min(count, most or count) for style, count in data.validation.pairs.items()}

    def weighted() -> Iterator[tuple[float, loop.NumpyBatch]]:
        if not shares:
            yield from ((1.0, batch) for batch in one_pass())
        for style, share in shares.items():
            yield from ((share / pairs[style], batch) for batch in one_pass(style))

    return weighted


def _log_size(
    module: Model, shapes: Params, trainer: Trainer, batches: BatchLayout, early: bool
) -> None:
    """Logs the model's size and the devices, and compiles the largest step to log its memory."""
    log.info(
        "training %s parameters in %s on %d x %s%s",
        f"{count_params(adapters.trained(shapes)):,}",
        module.config.dtype,
        jax.device_count(),
        jax.devices()[0].device_kind,
        f", on {jax.process_count()} hosts" * (jax.process_count() > 1),
    )
    largest = trainer.place(batches.largest(jax.process_count()))
    if memory := trainer.compile(largest, early).memory_analysis():
        held, scratch = memory.argument_size_in_bytes / 2**20, memory.temp_size_in_bytes / 2**20
        log.info(
            "the largest step takes %.0f MiB on each device: %.0f of state, %.0f of scratch",
            *(held + scratch, held, scratch),
        )


@contextlib.contextmanager
def _explain_out_of_memory() -> Iterator[None]:
    """Turns a device's out-of-memory error into a `CatjaxError` that names the remedies."""
    try:
        yield
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise CatjaxError(
            "the step does not fit in a device's memory: raise train.accumulation, or set "
            f"model.remat=true or train.shard_parameters=true. {str(error).splitlines()[0]}"
        ) from None


def _fit_to_data(
    config: Config, data: DataFolder, resuming: bool, base: TrainedModel | None
) -> tuple[TrainedModel | None, Config]:
    """Returns the model that `train.init_from` names, if any, and the config to train with.

    The config's data section is replaced by the one that the data folder was prepared with.
    """
    asked, prepared = to_dict(config.data), to_dict(data.config)
    if stored := [f"data.{key}={value}" for key, value in prepared.items() if value != asked[key]]:
        log.info("keeping what %s was prepared with: %s", data.path, ", ".join(stored))
    config = _replace_sections(config, data=data.config)
    if not (name := config.train.init_from):
        return None, config
    return _starting_model(name, config, data, resuming, base)


def _starting_model(
    name: str,
    config: Config,
    data: DataFolder | None,
    resuming: bool,
    base: TrainedModel | None = None,
) -> tuple[TrainedModel, Config]:
    """Opens the model to start from, checks that it fits, and returns it with the run's config.

    A pretrained model replaces the config's model section, except for the keys in `RUNTIME_KEYS`.
    """
    start = loading.for_training(base or open_model(name))
    tokenizer = start.vocabulary.tokenizer
    if data and tokenizer.fingerprint != data.vocabulary.tokenizer.fingerprint:
        raise CatjaxError(
            f"{data.path} has another tokenizer than the model {name}: "
            f"prepare the data with --tokenizer {name}"
        )
    if tokenizer.kind == "pretrained":
        own = {key: getattr(config.model, key) for key in RUNTIME_KEYS}
        config = _replace_sections(config, model=dataclasses.replace(start.config.model, **own))
    # A resumed run takes its weights from a checkpoint, which was trained under its own settings.
    if not resuming:
        start.check_same_network(config, f"train.init_from={name}")
    start.check_fits(config, f"train.init_from={name}")
    if config.train.adapter_rank and family_name(vars(config.model)) != "transformer":
        raise CatjaxError("train.adapter_rank needs a Transformer that does not point or extract")
    return start, config


def _replace_sections(config: Config, **sections: object) -> Config:
    """Returns the config with whole sections replaced, and checks that they fit the others."""
    return parse_config(config.to_dict() | {k: to_dict(v) for k, v in sections.items()}, "config")
