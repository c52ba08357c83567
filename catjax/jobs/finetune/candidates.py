"""Generates the candidate summaries for contrastive fine-tuning, and orders them by a metric."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from catjax.checking.checker import Checker
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.data.sources.reader import Source
from catjax.data.values import parse_style
from catjax.decoding.generation.loading import make_generator
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.evaluation.metrics.rouge import F1, KINDS, USUAL_KINDS, Scorer
from catjax.io import paths
from catjax.jobs.labelling import write_labelled
from catjax.jobs.shared import Reading
from catjax.models.trained import TrainedModel

log = logging.getLogger(__name__)

Metric = Literal["rouge", "support", "mix"]
_MAX_VALIDATION_PAIRS = 500


@dataclasses.dataclass(frozen=True)
class Order:
    """The metric that orders an article's `count` candidates. "mix" is ROUGE times support."""

    metric: Metric
    checker: Checker
    count: int

    def __call__(self, summaries: Iterator[tuple[Request, Summary]]) -> Iterator[Record]:
        """Yields each record with its candidates, the best first.

        Of candidates with equal scores, which have no order, only the model's first is kept.
        """
        for request, best in summaries:
            texts = [each.summary for each in (best, *best.alternatives) if each.summary]
            by_score = dict(zip(self.scores(request, texts)[::-1], texts[::-1], strict=True))
            ordered = tuple(by_score[score] for score in sorted(by_score, reverse=True))
            yield dataclasses.replace(request.record, candidates=ordered)

    def scores(self, request: Request, texts: list[str]) -> np.ndarray:
        """Returns the metric of each text. ROUGE is the mean F1 of ROUGE-1, -2 and -Lsum."""
        scores, references = np.ones(len(texts)), [[request.record.summary]] * len(texts)
        if texts and self.metric != "support":
            found = Scorer().for_texts(references, [texts]).score_all(references, texts)
            scores *= found[:, list(map(KINDS.index, USUAL_KINDS)), F1].mean(1)
        if self.metric != "rouge":
            checked = self.checker.check(zip(itertools.repeat(request.document), texts))
            scores *= [np.mean([x.support for x in each.sentences] or 0) for each in checked]
        return scores


def write(
    base: TrainedModel,
    sources: Mapping[str, Sequence[Source]],
    reading: Reading,
    style: str | None,
    order: Order,
    folder: paths.Path,
) -> dict[str, paths.Path]:
    """Writes each split's pairs with their candidates into `folder`, and returns the files."""
    model, default = Summarizer(make_generator(base)), parse_style(style, "style") or "bullets"
    options = {"raw": True, "beam": order.count, "n_best": order.count}
    reader, files = reading.reader("article", "summary", reads_style=True), {}
    for split, records in reader.read_splits(sources).items():
        if split == "validation" and len(every := list(records)) > _MAX_VALIDATION_PAIRS:
            log.info("validating on %d of %d pairs", _MAX_VALIDATION_PAIRS, len(every))
        own = spread(every, _MAX_VALIDATION_PAIRS) if split == "validation" else records
        plain = (
            Record(x.article, x.summary, x.id, x.style or default, source=x.source, where=x.where)
            for x in own
        )
        log.info("generating %d candidates for each %s pair", order.count, split)
        files[split] = folder / f"{split}-candidates.jsonl"
        key = order.metric + order.checker.fingerprint * (order.metric != "rouge")
        write_labelled(model, plain, options, order, files[split], key)
    return files
