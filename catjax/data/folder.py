"""Opens what `prepare` wrote."""

import logging
from collections.abc import Iterator, Mapping

from catjax.config import STYLES, DataConfig, Style, parse
from catjax.data.records import Record
from catjax.data.shards import Shards
from catjax.data.sources.reader import Reader
from catjax.io import manifests, paths
from catjax.text.tokenizers.vocabulary import Vocabulary

log = logging.getLogger(__name__)


class DataFolder:
    def __init__(self, folder: paths.Path) -> None:
        manifest = manifests.read_manifest(folder, "data")
        self.path = folder
        self.config = parse(DataConfig, manifest["config"], str(manifest.file))
        self.fingerprint: str = manifest["shards_sha256"]
        self.vocabulary = Vocabulary.load(folder, manifest)
        self.train = Shards(folder, manifest["shards"]["train"])
        self.validation = Shards(folder, manifest["shards"]["validation"])

    def validation_records(self) -> Iterator[Record]:
        return Reader().read(str(self.path / "validation.jsonl"))

    def validation_shares(self, style_weights: Mapping[Style, float]) -> dict[Style, float]:
        """Each style's share in validation: its share of the pairs that training sees.

        It is empty if every validation pair counts alike.
        """
        trained = [style for style in _styles(self.train) if style_weights.get(style)]
        held = _styles(self.validation)
        weights = {style: style_weights[style] for style in trained if style in held}
        if lacking := [style for style in trained if style not in held]:
            log.warning(
                "%s has no validation pair in the style %s, which train.style_weights trains, so "
                "validation measures %s alone. Give `prepare` such pairs with --validation",
                *(self.path, " or ".join(lacking), " and ".join(held)),
            )
        if len(held) == 1:
            return {}
        return {style: weight / sum(weights.values()) for style, weight in weights.items()}


def _styles(shards: Shards) -> list[Style]:
    return [style for number, style in enumerate(STYLES) if number in shards.styles]
