"""The sentence rankers of all styles as one JSON file, which is stored with the vocabulary."""

import dataclasses
import functools
import json
from collections.abc import Mapping

import numpy as np

from catjax.config import Style
from catjax.io import paths
from catjax.text.document import Document
from catjax.text.ranking.network import Network
from catjax.text.ranking.order import Ranking
from catjax.text.ranking.ranker import SentenceRanker

FILE = "chooser.json"
_NETWORKS = ("word_network", "sentence_network")


@dataclasses.dataclass(frozen=True)
class SentenceRankers:
    """The content of that file. It is parsed when a ranker is first used."""

    content: bytes = dataclasses.field(repr=False)

    @classmethod
    def of(cls, rankers: Mapping[Style, SentenceRanker]) -> "SentenceRankers":
        """Stores a ranker for each style."""
        fields = {style: dataclasses.asdict(ranker) for style, ranker in rankers.items()}
        return cls(json.dumps(fields, default=np.ndarray.tolist).encode())

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the file."""
        return paths.sha256(self.content)

    @functools.cached_property
    def by_style(self) -> dict[Style, SentenceRanker]:
        """The ranker of each style that the training pairs had."""
        return {
            style: SentenceRanker(
                **fields | {n: Network(list(map(np.array, fields[n]["layers"]))) for n in _NETWORKS}
            )
            for style, fields in json.loads(self.content).items()
        }

    def for_style(self, style: Style) -> SentenceRanker:
        """Returns the style's own ranker or, if it has none, the other style's."""
        return self.by_style.get(style) or next(iter(self.by_style.values()))

    def rank(self, document: Document, style: Style) -> Ranking | None:
        """Ranks as much of a document as the style's ranker was fitted on."""
        return self.for_style(style).rank(document)
