"""Runs a blind study of which summaries people prefer."""

import logging
import pathlib
import random
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.data.sources.reader import Source
from catjax.errors import CatjaxError
from catjax.evaluation.judging.study import Item, Study
from catjax.evaluation.judging.tally import Tally
from catjax.io import paths
from catjax.jobs.evaluate import by_name, read_inputs
from catjax.jobs.shared import Positive, Reading, Whole, job, pop_options

log = logging.getLogger(__name__)

_MAX_SYSTEMS = 12  # An article then has 66 pairs of summaries to judge.


@job
def judge(
    study: paths.PathLike,
    references: Source | None = None,
    predictions: Source | Mapping[str, Source] | None = None,
    *,
    more_references: Sequence[Source] = (),
    articles: Source | None = None,
    sample: Positive = 100,
    seed: int = 0,
    with_reference: bool = True,
    port: Whole | None = None,
    **reading: Any,
) -> Tally:
    """Starts or opens a study, and returns its results so far. Their `to_json` gives a dict.

    Args:
        study: The SQLite file of texts and votes.
        references: With `predictions`, `more_references` and `articles`, as for `evaluate`. A study
            that has been started needs none of them.
        sample: The number of articles to draw at random, with the given `seed`.
        with_reference: Whether the references are judged too.
        port: Serves the judges' page on this port of 127.0.0.1, until it is interrupted.
        **reading: The fields of `Reading`.
    """
    options = pop_options(Reading, reading)
    if (references is None) != (predictions is None):
        raise CatjaxError("a new study needs both --references and --predictions")
    if not paths.is_local(paths.path(study)):
        raise CatjaxError(f"{study}: a study must be a local file")
    file = pathlib.Path(study).expanduser()
    if references is None or predictions is None:
        opened = Study(file)
    else:
        corpus, systems = read_inputs(
            [references, *more_references], by_name(predictions), articles, options, True
        )
        systems += [corpus.as_system()] * with_reference
        if len({system.name for system in systems}) < len(systems):
            raise CatjaxError("a system is called 'reference'; rename it with NAME=FILE")
        if not 2 <= len(systems) <= _MAX_SYSTEMS:
            raise CatjaxError(f"a study takes 2 to {_MAX_SYSTEMS} systems, not {len(systems)}")
        ids, texts = corpus.ids, corpus.articles
        drawn = random.Random(seed).sample(range(len(ids)), min(sample, len(ids)))
        items = [Item(ids[i], texts[i], {s.name: s.summaries[i] for s in systems}) for i in drawn]
        opened = Study.of(file, items)
    log.info("%d of %d votes are in", len(opened.votes()), opened.size)
    if port is not None:
        try:
            from catjax.evaluation.judging.server import serve
        except ModuleNotFoundError as error:
            raise CatjaxError(f'the page needs {error.name}: run pip install ".[judge]"') from None
        serve(opened, port)
    return Tally.of(opened.systems, opened.votes())
