"""Summarizes and evaluates with several settings of the search."""

import dataclasses
import itertools
import logging
import math
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.data.options import parse_arguments
from catjax.data.sources.reader import Source, files_in
from catjax.data.values import parse_style
from catjax.errors import CatjaxError
from catjax.evaluation.inputs import Corpus
from catjax.evaluation.report import notices
from catjax.io import manifests, paths
from catjax.jobs.evaluate import Scores, Scoring, score
from catjax.jobs.shared import Positive, Reading, job, pop_options
from catjax.jobs.summarize import load_with_corpus, summarize_records

log = logging.getLogger(__name__)

_MAX_SETTINGS = 256


@job
@notices.recording()
def sweep(
    pairs: Source,
    *,
    model: paths.PathLike | None = None,
    grid: Mapping[str, Sequence[Any]],
    sample: Positive | None = None,
    out: paths.PathLike | None = None,
    style: str | None = None,
    precision: str = "auto",
    keyword_corpus: Source | None = None,
    **options: Any,
) -> Scores:
    """Loads a model once, and evaluates each combination of the grid's values as a system.

    The summaries are raw, so that they measure the search alone.

    Args:
        pairs: Validation articles with their summaries.
        model: As for `summarize`, and so are `style`, `precision` and `keyword_corpus`.
        grid: The values to try for keys of the `decode` section, as in {"beta": [0, 1, 2]}.
        sample: Takes this many evenly spaced articles.
        out: A folder in which to keep each setting's summaries.
        **options: The fields of `Scoring` and of `Reading`. Lengths are both required and measured.
    """
    scoring, reading = pop_options(Scoring, options, last=False), pop_options(Reading, options)
    if not all(isinstance(values, list | tuple | range) for values in grid.values()):
        raise CatjaxError("grid must hold a list of values for each key")
    if not 1 < math.prod(map(len, grid.values())) <= _MAX_SETTINGS:
        raise CatjaxError(f"give 2 to {_MAX_SETTINGS} settings to try, as in --beta 0,0.5,1,2")
    searches = {}
    for values in itertools.product(*grid.values()):
        search = dict(zip(grid, values, strict=True))
        varied = (f"{k}={str(x).removesuffix('.0')}" for k, x in search.items() if len(grid[k]) > 1)
        searches[",".join(varied)] = parse_arguments({"raw": True, **search})
    metrics = scoring.check(list(searches), [pairs], analyze=True)

    reader = reading.reader("summary", "article", reads_style=not style)
    own = reader.columns.with_options(parse_arguments(vars(scoring.lengths))).wanted
    corpus = Corpus.read(reader, [pairs], needs_articles=True, split="validation", options=own)
    corpus, asked = corpus.sample(sample or len(corpus.records)), parse_style(style, "style")
    corpus, metrics = scoring.with_lengths(corpus, metrics)
    records = [dataclasses.replace(r, style=asked or r.style) for r in corpus.records]
    summarizer = load_with_corpus(model, precision, keyword_corpus, reading)
    with tempfile.TemporaryDirectory() as scratch:
        files = {name: paths.path(out or scratch) / f"{name}.jsonl" for name in searches}
        for name, search in searches.items():
            summarizer.requests([], search)  # It validates them.
            manifests.protect(files_in([pairs]), files[name], "--out")
        for name, search in searches.items():
            log.info("%s", name)
            summarize_records(summarizer, iter(records), search, files[name])
        systems = corpus.systems(files)
    return score(corpus, systems, metrics, scoring, [pairs], analyze=True)
