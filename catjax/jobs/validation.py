"""What `train` and `follow` log about a run's parameters, beside the loss."""

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from catjax.config import Style
from catjax.data.folder import DataFolder
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.exported import summarizer_class
from catjax.evaluation.metrics.rouge import rouge
from catjax.models.interface import Model, Params
from catjax.models.transformer.model import Transformer
from catjax.training.logs import Metrics, embedding_metrics
from catjax.training.run import Run

_SAMPLES = 3


class Part(NamedTuple):
    """Validation records whose mean ROUGE has a share in the figure that is logged."""

    share: float
    records: list[Record]


def validation_sample(data: DataFolder, count: int, shares: Mapping[Style, float]) -> list[Part]:
    """`count` records, divided among the styles by `shares`, or taken from all if it is empty."""
    records = list(data.validation_records())
    if not shares:
        return [Part(1.0, spread(records, count))]
    by_style = {style: [r for r in records if r.style == style] for style in shares}
    taken: collections.Counter[Style] = collections.Counter()
    for _ in range(min(count, sum(map(len, by_style.values())))):
        # The next place goes to the style that is furthest behind and has records left.
        left = [style for style in shares if taken[style] < len(by_style[style])]
        taken[min(left, key=lambda style: (taken[style] / shares[style], -shares[style]))] += 1
    total = sum(shares[style] for style in taken)
    return [Part(shares[style] / total, spread(by_style[style], n)) for style, n in taken.items()]


def assess(module: Model, run: Run, sample: Sequence[Part], params: Params) -> Metrics:
    metrics = {}
    if isinstance(module, Transformer):
        tables = module.bind({"params": params}).embeddings()
        metrics = {name: float(value) for name, value in embedding_metrics(*tables).items()}
    if not (records := [record for part in sample for record in part.records]):
        return metrics
    summarizer = summarizer_class(run.config)(
        module, params, run.vocabulary, run.config, run.styles, quiet=True
    )
    summaries = [found.summary for found in summarizer.stream(records)]
    scores: dict[str, float] = collections.defaultdict(float)
    written = iter(summaries)
    for share, own in sample:
        for kind, score in rouge([r.summary for r in own], [next(written) for _ in own]).items():
            scores[kind] += share * score
    return {
        **metrics,
        **{f"validation/{kind}": score for kind, score in scores.items()},
        "validation/samples": spread(summaries, _SAMPLES),
    }
