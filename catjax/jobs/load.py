"""Opens an exported model, a pretrained model or an extractive system as a `Summarizer`."""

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
    model: paths.PathLike, *, precision: str = "auto", keyword_corpus: Iterable[Any] | None = None
) -> Summarizer:
    """Opens a model, and returns a `Summarizer`.

    Args:
        model: What `export` wrote, a pretrained model by its folder or hub name, "lead-N",
            "extractive" for the built-in sentence ranker, or "extractive:FOLDER" for that of a
            data folder, run or model.
        precision: "float32", "bfloat16" or "int8". "auto" is bfloat16 on a GPU or TPU that has it.
        keyword_corpus: Articles on which to fit the statistics for automatic keywords.
    """
    if baseline := Lead.named(os.fspath(model)) or Ranked.named(os.fspath(model)):
        return Summarizer(baseline)

    # These import JAX, which the baselines do not need.
    from catjax.decoding.generation.loading import make_generator
    from catjax.models import devices
    from catjax.models.load_cache import LoadCache
    from catjax.pretrained.loading import open_model

    devices.use_persistent_cache()
    opened = open_model(os.fspath(model), mapped=precision in ("bfloat16", "int8"))
    cache = LoadCache.of(opened.revision, opened.fingerprint(precision))
    if keyword_corpus is not None:
        if any(opened.config.decode.resolve(s).keyword_source == "chooser" for s in opened.styles):
            log.warning("the keyword corpus counts only with keyword_source=seen or whole")
        texts = [keyword_corpus] if isinstance(keyword_corpus, str) else keyword_corpus
        records = Reading().reader("article").read(texts, name="keyword_corpus")
        opened = opened.with_keywords_from(record.article for record in records)
    return Summarizer(make_generator(opened, precision, cache))
