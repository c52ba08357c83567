"""The choosers of all styles as one JSON file, which travels with the vocabulary."""

import dataclasses
import functools
import json
from collections.abc import Mapping

import numpy as np

from catjax.config import Style
from catjax.io import paths
from catjax.text.choosing.chooser import Chooser
from catjax.text.choosing.network import Network

FILE = "chooser.json"
HOW_TO_FIT = "`prepare` fits one if data.chooser_articles is set, as in the config cat-news"
_NETWORKS = ("word_network", "sentence_network")


@dataclasses.dataclass(frozen=True)
class Choosers:
    """The content of that file. It is parsed when a chooser is first used."""

    content: bytes = dataclasses.field(repr=False)

    @classmethod
    def of(cls, choosers: Mapping[Style, Chooser]) -> "Choosers":
        """Stores a chooser for each style."""
        fields = {style: dataclasses.asdict(chooser) for style, chooser in choosers.items()}
        return cls(json.dumps(fields, default=np.ndarray.tolist).encode())

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the file."""
        return paths.sha256(self.content)

    @functools.cached_property
    def by_style(self) -> dict[Style, Chooser]:
        """The chooser of each style that the training pairs had."""
        return {
            style: Chooser(
                **fields | {n: Network(list(map(np.array, fields[n]["layers"]))) for n in _NETWORKS}
            )
            for style, fields in json.loads(self.content).items()
        }

    def for_style(self, style: Style) -> Chooser:
        """Returns the style's own chooser or, if it has none, the other style's."""
        return self.by_style.get(style) or next(iter(self.by_style.values()))
