"""Turns articles and summaries into a tokenized data folder."""

import contextlib
import dataclasses
import itertools
import logging
import os
from collections.abc import Sequence
from typing import Any

from catjax.config import Config
from catjax.config.files import Overrides
from catjax.data.corpus.cluster import open_cluster
from catjax.data.corpus.preparing import write_data_folder
from catjax.data.sources.reader import Source, files_in, listed
from catjax.data.values import parse_style
from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.jobs.overlap import index_held_out
from catjax.jobs.shared import Positive, Reading, Stored, job, pop_options
from catjax.models import exported
from catjax.models.families import load_config
from catjax.pretrained import hub
from catjax.pretrained.loading import Pretrained
from catjax.text.tokenizers.interface import Tokenizer
from catjax.text.tokenizers.vocabulary import Vocabulary, rankers_in

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class PreparedData(Stored):
    """A data folder."""

    #: For each split, its number of "pairs", and of all that was dropped or truncated.
    counts: dict[str, dict[str, int]]


@job
def prepare(
    sources: Source | Sequence[Source],
    *,
    config: paths.PathLike | Config,
    out: paths.PathLike,
    overrides: Overrides = (),
    validation: Source | Sequence[Source] | None = None,
    test: Source | Sequence[Source] | None = None,
    exclude: Source | Sequence[Source] | None = None,
    style: str | None = None,
    tokenizer: paths.PathLike | None = None,
    ranker: paths.PathLike | None = None,
    workers: Positive | None = None,
    beam: str | None = None,
    **reading: Any,
) -> PreparedData:
    """Splits and tokenizes pairs of articles and summaries, and writes a data folder.

    With `data.pretraining`, the articles need no summaries.

    Args:
        sources: One source or a list of them. A source is a name, as the command takes it, or
            records: a DataFrame, a Hugging Face dataset or a list of dicts.
        config: A YAML file, or the name of a shipped config.
        out: The folder to write.
        overrides: Changes to the config, as in {"data.vocab_size": 8000}.
        validation: The validation pairs. Without them, the sources' own are taken, or some drawn.
        test: The test pairs, likewise.
        exclude: Articles whose duplicates and near duplicates are dropped from training.
        style: The style of records that have none: "bullets", the default, or "long".
        tokenizer: A data folder, run, model or pretrained model whose tokenizer is reused.
        ranker: A data folder, run or model whose sentence ranker is reused.
        workers: The number of processes. The default is one for each core.
        beam: Apache Beam's pipeline options, as "runner=NAME,KEY=VALUE", to use other machines.
        **reading: The fields of `Reading`, such as `article_column` or `encoding`.
    """
    options, settings = pop_options(Reading, reading), load_config(config, overrides)
    splits = {"train": listed(sources), "validation": listed(validation), "test": listed(test)}
    if not splits["train"]:
        raise CatjaxError("name at least one SOURCE")
    manifests.protect(files_in(itertools.chain(*splits.values(), listed(exclude))), out, "--out")
    if settings.data.pretraining:
        log.info("data.pretraining makes pairs from the articles alone, so no summary is read")
        reader = options.reader("article")
    else:
        # The held-out splits keep the options, since `summarize` may read their files.
        wanted = "required", "banned", *["candidates"] * bool(settings.data.candidates)
        reader = options.reader("article", "summary", reads_style=True).with_columns(wanted=wanted)
    records = reader.read_splits(splits)
    folder = paths.path(out)
    with open_cluster(beam, folder) if beam else contextlib.nullcontext() as cluster:
        counts = write_data_folder(
            records.pop("train"),
            records,
            settings.data,
            folder,
            default_style=parse_style(style, "style") or "bullets",
            tokenizer=_tokenizer_of(os.fspath(tokenizer)) if tokenizer else None,
            rankers=rankers_in(paths.path(ranker)) if ranker else None,
            workers=workers,
            cluster=cluster,
            excluded=index_held_out(listed(exclude), options) if listed(exclude) else None,
        )
    return PreparedData(folder, counts)


def _tokenizer_of(name: str) -> Tokenizer:
    """Loads the tokenizer of a pretrained model, a data folder, a run or an exported model."""
    if hub.is_pretrained(name):
        return Pretrained(name).tokenizer.for_training()
    folder = exported.folder_of(name)
    return Vocabulary.load(
        folder, manifests.read_manifest(folder, "data", "run", "model")
    ).tokenizer
