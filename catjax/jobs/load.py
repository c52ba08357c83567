"""Opens the built-in model, an exported or pretrained one, or an extractive system."""

import logging
import os
from collections.abc import Iterable
from typing import Any

from catjax.decoding.generation.extractive import Lead, Ranked
from catjax.decoding.summarizer import Summarizer
from catjax.io import paths
from catjax.jobs.shared import Reading, job

log = logging.getLogger(__name__)


@job
def load(
    model: paths.PathLike | None = None,
    *,
    precision: str = "auto",
    keyword_corpus: Iterable[Any] | None = None,
) -> Summarizer:
    """Opens a model, and returns a `Summarizer`.

    Args:
        model: What `export` wrote, a pretrained model by its folder or hub name, "lead-N",
            "extractive" for the built-in sentence ranker, or "extractive:FOLDER" for that of a
            data folder, run or model. The default is the built-in model, whose name is "builtin".
        precision: "float32", "bfloat16" or "int8". "auto" is bfloat16 on a GPU or TPU that has it.
        keyword_corpus: Articles on which to fit the statistics for automatic keywords.
    """
    name = None if model is None else os.fspath(model)
    if name and (baseline := Lead.named(name) or Ranked.named(name)):
        return Summarizer(baseline)

    # These import JAX, which the baselines do not need.
    from catjax.decoding.generation.loading import make_generator
    from catjax.models import devices, exported
    from catjax.models.load_cache import LoadCache
    from catjax.pretrained.loading import open_model

    devices.use_persistent_cache()
    name = os.fspath(exported.BUILTIN_FOLDER) if name is None else name
    opened = open_model(name, mapped=precision in ("bfloat16", "int8"))
    is_builtin = exported.is_builtin(exported.folder_of(name))
    version = exported.BUILTIN if is_builtin else opened.revision
    cache = LoadCache.of(version, opened.fingerprint(precision))
    if keyword_corpus is not None:
        if any(opened.config.decode.resolve(s).keyword_source == "chooser" for s in opened.styles):
            log.warning("the keyword corpus counts only with keyword_source=seen or whole")
        texts = [keyword_corpus] if isinstance(keyword_corpus, str) else keyword_corpus
        records = Reading().reader("article").read(texts, name="keyword_corpus")
        opened = opened.with_keywords_from(record.article for record in records)
    return Summarizer(make_generator(opened, precision, cache))
