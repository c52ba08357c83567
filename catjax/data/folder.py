"""Opens a data folder, which is the output of `prepare`."""

import logging
from collections.abc import Iterator, Mapping

from catjax.config import DataConfig, Style, parse
from catjax.data.records import Record
from catjax.data.shards import Split
from catjax.data.sources.reader import Reader
from catjax.io import manifests, paths
from catjax.text.tokenizers.vocabulary import Vocabulary

log = logging.getLogger(__name__)


class DataFolder:
    """A data folder's settings, vocabulary, and tokenized training and validation pairs."""

    def __init__(self, folder: paths.Path) -> None:
        manifest = manifests.read_manifest(folder, "data")
        self.path = folder
        self.config = parse(DataConfig, manifest["config"], str(manifest.file))
        self.fingerprint: str = manifest["shards_sha256"]
        self.vocabulary = Vocabulary.load(folder, manifest)
        self.train = Split(folder, manifest["shards"]["train"], len(self.vocabulary))
        self.validation = Split(folder, manifest["shards"]["validation"], len(self.vocabulary))

    def validation_records(self) -> Iterator[Record]:
        """Yields the validation records as text, neither tokenized nor truncated."""
        return Reader().read(str(self.path / "validation.jsonl"))

    def validation_shares(self, style_weights: Mapping[Style, float]) -> dict[Style, float]:
        """Returns each style's weight in validation, which is its share of `style_weights`.

        Only styles with both training and validation pairs count. The result is empty if every
        validation pair counts alike.
        """
        trained = [style for style in self.train.pairs if style_weights.get(style)]
        held = list(self.validation.pairs)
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
