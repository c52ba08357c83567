"""BERTScore (Zhang et al., 2020), which matches tokens by their meaning in context.

It equals the bert-score package with its defaults: no IDF weights, and no rescaling.
Shapes: C tokens of a candidate, R tokens of a reference.
"""

import itertools
import logging
import os
from collections.abc import Mapping, Sequence

import numpy as np

from catjax.errors import CatjaxError
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions
from catjax.io import progress
from catjax.pretrained.encoder import Embedded, Encoder

log = logging.getLogger(__name__)

DEFAULT = "FacebookAI/roberta-large"
#: The layer that bert-score uses for each model, which its authors chose on WMT16.
_LAYERS = {
    "roberta-base": 10,
    "roberta-large": 17,
    "roberta-large-mnli": 19,
    "distilroberta-base": 5,
    "bart-base": 6,
    "bart-large": 10,
    "bart-large-cnn": 10,
    "bart-large-mnli": 11,
    "bart-large-xsum": 9,
    "t5-small": 6,
    "t5-base": 11,
    "t5-large": 23,
}
_ARTICLES_PER_BATCH = 256  # The texts of this many articles are embedded in one call.
_CACHE_BYTES = 2**30  # The limit on reference embeddings that are cached for the next system.


class BertScore:
    """BERTScore as a `Metric`, from 0 to 100. The key "bertscore" is its F1."""

    title, needs_articles, needs_references = "BERTScore", False, True
    columns: Mapping[str, str] = {
        "bertscore_precision": "BERTScore P",
        "bertscore_recall": "BERTScore R",
        "bertscore": "BERTScore F1",
    }

    def __init__(self, options: MetricOptions) -> None:
        self._model = os.fspath(options.bertscore_model or DEFAULT)
        layer = options.bertscore_layer
        if layer is None and not (layer := _LAYERS.get(self._model.rstrip("/").split("/")[-1])):
            raise CatjaxError(
                f"--bertscore-model {self._model} needs --bertscore-layer. The best layer is known "
                f"only for {', '.join(_LAYERS)}"
            )
        self._layer, self._encoder = layer, Encoder(self._model, layer)
        self._cache: dict[str, Embedded] = {}

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        scores, truncated = [], 0
        pairs = zip(system.summaries, corpus.references, strict=True)
        pairs = iter(progress.bar(pairs, system.name, total=len(corpus.records)))
        while batch := list(itertools.islice(pairs, _ARTICLES_PER_BATCH)):
            summaries, references = zip(*batch, strict=True)
            embedded = self._embed(summaries, list(itertools.chain(*references)))
            for summary, own in batch:
                # Precision, recall and F1 each take the reference that is best for them.
                each = [_match(embedded[summary], embedded[reference]) for reference in own]
                scores.append(np.max(each, axis=0))
                truncated += any(embedded[text].truncated for text in (summary, *own))
        if truncated:
            log.warning(
                "%s: BERTScore reads only %d tokens of a text, which truncated %d summaries or "
                "their references",
                *(system.name, self._encoder.limit, truncated),
            )
        return dict(zip(self.columns, 100 * np.array(scores).T, strict=True))

    def note(self, corpus: Corpus) -> str:
        return (
            f"Model: {self._model}, layer {self._layer}, without IDF weights or rescaling. Even "
            "unrelated texts score high, so compare systems, and only by the same model."
        )

    def _embed(self, summaries: Sequence[str], references: Sequence[str]) -> dict[str, Embedded]:
        """Returns the embeddings of these texts, and caches the references' up to a limit."""
        new = [text for text in dict.fromkeys([*references, *summaries]) if text not in self._cache]
        found = self._cache | dict(zip(new, self._encoder.embed(new), strict=True))
        if sum(each.vectors_LxD.nbytes for each in self._cache.values()) < _CACHE_BYTES:
            self._cache |= {text: found[text] for text in references}
        return found


def _match(candidate: Embedded, reference: Embedded) -> tuple[float, float, float]:
    """Returns precision, recall and F1, with each token matched to the other text's most similar.

    The special tokens around a text may be matched, but their own matches do not count.
    """
    if candidate.is_empty or reference.is_empty:
        return 0.0, 0.0, 0.0
    cosines_CxR = candidate.vectors_LxD @ reference.vectors_LxD.T
    precision = float(cosines_CxR.max(1).mean(where=~candidate.is_marker_L))
    recall = float(cosines_CxR.max(0).mean(where=~reference.is_marker_L))
    return precision, recall, 2 * precision * recall / (precision + recall or 1)
