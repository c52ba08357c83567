"""Abstractive news summarization with Copy and Transform.

model = catjax.load("exported/model")
model.summarize(articles, style="bullets", keywords=["Jorge", "family visit"])
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from catjax.errors import CatjaxError, naming_files

if TYPE_CHECKING:
    from catjax.decoding.summarizer import Summarizer

__all__ = ["CatjaxError", "load"]
__version__ = "0.1.0"


@naming_files()
def load(
    model: str | os.PathLike[str],
    *,
    precision: str = "auto",
    keyword_corpus: Iterable[str] | None = None,
) -> Summarizer:
    """Opens an exported model, a BART or T5 by its folder or hub name, or a baseline like "lead-3".

    `precision` is "auto", "float32", "bfloat16" or "int8". `keyword_corpus` holds articles on which
    the statistics for automatic keywords are fit.
    """
    from catjax.evaluation.baselines import Lead

    if not isinstance(model, str | os.PathLike):
        raise CatjaxError(f"model must be a folder or a name, not {type(model).__name__}")
    if lead := Lead.named(os.fspath(model)):
        return lead

    from catjax import compilation
    from catjax.data.sources.columns import Columns
    from catjax.decoding.inputs import as_records
    from catjax.decoding.pretrained import open_model

    compilation.use_persistent_cache()
    opened = open_model(os.fspath(model))
    if keyword_corpus is not None:
        records = as_records(keyword_corpus, "keyword_corpus", Columns(("article",)))
        opened = opened.with_keywords_from(record.article for record in records)
    return opened.summarizer(precision)
