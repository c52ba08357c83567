"""Opens an exported model, a pretrained model or a lead baseline as a `Summarizer`."""

import os
from collections.abc import Iterable
from typing import Any

from catjax.decoding.lead import Lead
from catjax.decoding.summarizer import Summarizer
from catjax.editing.editor import Editor
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.shared import Reading, job


@job
def load(
    model: paths.PathLike, *, precision: str = "auto", keyword_corpus: Iterable[Any] | None = None
) -> Summarizer:
    """Opens a model, and returns a `Summarizer`.

    Args:
        model: What `export` wrote, a pretrained model by its folder or hub name, or "lead-N".
        precision: "float32", "bfloat16" or "int8". "auto" is bfloat16 on a GPU or TPU that has it.
        keyword_corpus: Articles on which to fit the statistics for automatic keywords.
    """
    if not isinstance(model, str | os.PathLike):
        raise CatjaxError(f"model must be a folder or a name, not {type(model).__name__}")
    if lead := Lead.named(os.fspath(model)):
        return Editor(lead)

    from catjax.decoding import exported  # A baseline needs no JAX.
    from catjax.models import devices

    devices.use_persistent_cache()
    opened = exported.open_model(os.fspath(model))
    if keyword_corpus is not None:
        texts = [keyword_corpus] if isinstance(keyword_corpus, str) else keyword_corpus
        records = Reading().reader("article").read(texts, name="keyword_corpus")
        opened = opened.with_keywords_from(record.article for record in records)
    return Editor(exported.make_summarizer(opened, precision))
