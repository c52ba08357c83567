"""The tokenizer, keyword statistics and ranker that data folders, runs and models all store."""

import dataclasses

from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.text.ranking.stored import FILE as RANKER_FILE
from catjax.text.ranking.stored import SentenceRankers
from catjax.text.tfidf import FILE as KEYWORDS_FILE
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers.bpe import BpeTokenizer
from catjax.text.tokenizers.interface import Tokenizer
from catjax.text.tokenizers.pretrained import PretrainedTokenizer
from catjax.text.tokenizers.spec import VocabSpec
from catjax.text.tokenizers.words import WordTokenizer

_TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.kind: kind for kind in (BpeTokenizer, WordTokenizer, PretrainedTokenizer)
}


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, and the keyword picker that holds the IDF of its pieces."""

    tokenizer: Tokenizer
    keywords: KeywordPicker
    #: None unless the data was prepared with `data.chooser_articles`.
    rankers: SentenceRankers | None = None

    @classmethod
    def load(cls, folder: paths.Path, manifest: manifests.Manifest) -> "Vocabulary":
        """Reads the vocabulary of a data folder, run or model, and checks the manifest's hashes."""
        kind = _TOKENIZERS.get(manifest["tokenizer"])
        if kind is None:
            raise CatjaxError(f"{manifest.file} names an unknown tokenizer: upgrade catjax")
        tokenizer = kind(_verified(folder / kind.FILE, manifest["tokenizer_sha256"], "tokenizer"))
        _verified(folder / KEYWORDS_FILE, manifest["keywords_sha256"], "keyword statistics file")
        return cls(
            tokenizer, KeywordPicker.load(folder, tokenizer), _load_rankers(folder, manifest)
        )

    def save(self, folder: paths.Path) -> None:
        """Writes the tokenizer's file, the keyword statistics and any ranker into `folder`."""
        self.tokenizer.save(folder)
        self.keywords.save(folder)
        if self.rankers:
            (folder / RANKER_FILE).write_bytes(self.rankers.content)

    def fields(self) -> dict[str, str]:
        """Returns the manifest fields that `load` needs: the tokenizer's kind and the hashes."""
        return {
            "tokenizer": self.tokenizer.kind,
            "tokenizer_sha256": self.tokenizer.fingerprint,
            "keywords_sha256": self.keywords.fingerprint,
        } | ({"chooser_sha256": self.rankers.fingerprint} if self.rankers else {})

    @property
    def spec(self) -> VocabSpec:
        """The size and special ids for a model. The end token replaces a missing line break."""
        own, pieces = self.tokenizer, self.tokenizer.pieces
        line_break = pieces.index("\n") if "\n" in pieces else own.eos_id
        return VocabSpec(
            len(pieces), own.bos_id, own.eos_id, line_break, own.extended, own.unknown_id
        )

    def __len__(self) -> int:
        return len(self.tokenizer.pieces)


def rankers_in(folder: paths.Path) -> SentenceRankers:
    """Reads the rankers of a data folder, run or model, and raises if it has none."""
    if rankers := _load_rankers(folder, manifests.read_manifest(folder, "data", "run", "model")):
        return rankers
    raise CatjaxError(
        f"{folder} has no sentence ranker: `prepare` fits one if data.chooser_articles is set, "
        "as in the config cat-news"
    )


def _load_rankers(folder: paths.Path, manifest: manifests.Manifest) -> SentenceRankers | None:
    wanted = manifest.get("chooser_sha256")
    return SentenceRankers(_verified(folder / RANKER_FILE, wanted, "ranker")) if wanted else None


def _verified(file: paths.Path, wanted: str, what: str) -> bytes:
    """Returns a file's content, after checking it against the SHA-256 `wanted`."""
    try:
        stored = file.read_bytes()
    except FileNotFoundError:
        raise CatjaxError(f"{file} is missing. Restore the original file") from None
    if (found := paths.sha256(stored)) != wanted:
        raise CatjaxError(
            f"{file} is the wrong {what}: its SHA-256 starts {found[:12]}, but {file.parent} "
            f"was made with {str(wanted)[:12]}. Restore the original file"
        )
    return stored
