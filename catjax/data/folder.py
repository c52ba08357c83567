"""Opens what `prepare` wrote."""

from collections.abc import Iterator

from catjax import storage
from catjax.config import DataConfig, parse
from catjax.data.records import Record
from catjax.data.shards import Shards
from catjax.data.sources.reader import Reader
from catjax.text.vocabulary import Vocabulary


class DataFolder:
    def __init__(self, folder: storage.Path) -> None:
        manifest = storage.read_manifest(folder, "data")
        self.path = folder
        self.config = parse(DataConfig, manifest["config"], str(manifest.file))
        self.fingerprint: str = manifest["shards_sha256"]
        self.vocabulary = Vocabulary.load(folder, manifest)
        self.train = Shards(folder, manifest["shards"]["train"])
        self.validation = Shards(folder, manifest["shards"]["validation"])

    def validation_records(self) -> Iterator[Record]:
        return Reader().read(str(self.path / "validation.jsonl"))
