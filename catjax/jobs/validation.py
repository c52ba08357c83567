"""What `train` and `follow` log beside the loss: ROUGE, support, samples and embedding norms."""

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from catjax.checking.checker import Checker
from catjax.config import Style
from catjax.data.folder import DataFolder
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.generation.loading import generator_class
from catjax.decoding.summarizer import Summarizer
from catjax.evaluation.metrics import support
from catjax.evaluation.metrics.rouge import rouge
from catjax.models.interface import Model, Params
from catjax.models.transformer.model import Transformer
from catjax.training.logs import Metrics, embedding_metrics
from catjax.training.run import Run

# This many of the decoded summaries are logged as text.
_LOGGED_SUMMARIES = 3


class SampleGroup(NamedTuple):
    """Validation records, with the weight of their mean in each logged score."""

    share: float
    records: list[Record]


def validation_sample(
    data: DataFolder, count: int, shares: Mapping[Style, float]
) -> list[SampleGroup]:
    """Picks up to `count` evenly spaced validation records to decode, in a group for each style.

    The styles get records in proportion to `shares`. If that is empty, all records form one group.
    """
    records = list(data.validation_records())
    if not shares:
        return [SampleGroup(1.0, spread(records, count))]
    by_style = {style: [r for r in records if r.style == style] for style in shares}
    taken: collections.Counter[Style] = collections.Counter()
    for _ in range(min(count, sum(map(len, by_style.values())))):
        # The next record comes from the style that is furthest below its share and has any left.
        left = [style for style in shares if taken[style] < len(by_style[style])]
        taken[min(left, key=lambda style: (taken[style] / shares[style], -shares[style]))] += 1
    total = sum(shares[style] for style in taken)
    return [
        SampleGroup(shares[style] / total, spread(by_style[style], n)) for style, n in taken.items()
    ]


def mean_scores(
    records: Sequence[Record], texts: Sequence[str], checker: Checker | None
) -> dict[str, float]:
    """Returns the ROUGE of the records' new summaries and, with a `checker`, their support."""
    found = rouge([record.summary for record in records], texts)
    if checker:
        checked = list(checker.check(zip((r.article for r in records), texts, strict=True)))
        found |= {key: float(each.mean()) for key, each in support.shares(checked).items()}
    return found


def validation_metrics(
    module: Model,
    run: Run,
    sample: Sequence[SampleGroup],
    params: Params,
    checker: Checker | None = None,
) -> Metrics:
    """Decodes the sample with `params`, and returns its weighted ROUGE and a few of the summaries.

    With a `checker` it adds support, and for a Transformer the figures of `embedding_metrics`.
    """
    metrics = {}
    if isinstance(module, Transformer):
        tables = module.bind({"params": params}).embeddings()
        metrics = {name: float(value) for name, value in embedding_metrics(*tables).items()}
    if not (records := [record for group in sample for record in group.records]):
        return metrics
    generator = generator_class(run.config)(module, params, run.vocabulary, run.config, run.styles)
    summarizer = Summarizer(generator, for_validation=True)
    summaries = [found.summary for found in summarizer.stream(records, raw=True)]
    scores: dict[str, float] = collections.defaultdict(float)
    written = iter(summaries)
    for share, own in sample:
        texts = [next(written) for _ in own]
        for kind, score in mean_scores(own, texts, checker).items():
            scores[kind] += share * score
    return {
        **metrics,
        **{f"validation/{kind}": score for kind, score in scores.items()},
        "validation/samples": spread(summaries, _LOGGED_SUMMARIES),
    }
