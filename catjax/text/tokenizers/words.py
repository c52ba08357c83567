"""A tokenizer of whole words in lower case, as the pointer-generator reads them.

The fixed vocabulary is followed by the extended vocabulary, whose ids stand for one article's
unknown words in the order of their first occurrence. words.json stores its size as "slots".
"""

import collections
import copy
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from catjax.config import STYLES, Style
from catjax.text.tokenizers.interface import UNKNOWN, Tokenizer

_SPECIAL = ["<pad>", "<s>", "</s>", UNKNOWN, "\n", *(f"<{style}>" for style in STYLES)]
# Near the Penn Treebank's rules, so that raw and tokenized text give the same words.
_WORD = re.compile(
    r"\n|n't\b|'(?:s|re|ve|ll|d|m)\b|(?:[a-z]\.){2,}|\w{1,9}(?=n't\b)"
    r"|\w+(?:(?:[-&/]|'(?!(?:s|re|ve|ll|d|m)\b)|(?<=\d)[.,:](?=\d))\w+)*|--|\.\.\.|\S"
)
_PLAIN = {"-lrb-": "(", "-rrb-": ")", "``": '"', "''": '"', "“": '"', "”": '"', "—": " -- "}
_PLAIN |= {"`": "'", "‘": "'", "’": "'", "–": " -- "}
_TO_REPLACE = re.compile("|".join(_PLAIN))


def split_words(text: str) -> list[str]:
    """Splits text into lower-case words, punctuation and line breaks, with plain quotes."""
    return _WORD.findall(_TO_REPLACE.sub(lambda match: _PLAIN[match[0]], text.lower()))


class WordTokenizer(Tokenizer):
    """A `Tokenizer` of whole words, built from the content of a words.json."""

    FILE = "words.json"
    kind = "words"
    bos_id, eos_id, unknown_id = 1, 2, 3

    def __init__(self, stored: bytes) -> None:
        super().__init__(stored)
        fields = json.loads(stored)
        self.extended = fields["slots"]
        self._ids: dict[str, int] = {
            word: i for i, word in enumerate([*_SPECIAL, *fields["controls"], *fields["words"]])
        }
        self.controls = {name: self._ids[name] for name in fields["controls"]}
        styles = [self._ids[f"<{style}>"] for style in STYLES]
        self.control_ids = [0, self.bos_id, *styles, *self.controls.values()]
        silent = {self.eos_id, *self.control_ids}
        self._known = ["" if i in silent else _piece(word) for word, i in self._ids.items()]
        self._extended_ids: dict[str, int] = {}
        self._article = ""
        self._extended_pieces = [f" UNK{i}" for i in range(self.extended)]

    @classmethod
    def train(
        cls, texts: Iterable[str], size: int, extended: int, controls: Sequence[str] = ()
    ) -> "WordTokenizer":
        """Builds a vocabulary of the commonest words in `texts`.

        It has at most `size` ids, counting the special tokens and the control tokens `controls`.
        Another `extended` ids are reserved for the extended vocabulary.
        """
        counts = collections.Counter(word for text in texts for word in split_words(text))
        del counts["\n"]
        words = sorted(counts, key=lambda word: (-counts[word], word))
        fields = {"words": words[: size - len(_SPECIAL) - len(controls)], "slots": extended}
        return cls(json.dumps(fields | {"controls": list(controls)}).encode())

    @property
    def pieces(self) -> Sequence[str]:
        return self._known + self._extended_pieces

    def for_article(self, text: str) -> "WordTokenizer":
        unknown = [word for word in dict.fromkeys(split_words(text)) if word not in self._ids]
        own, words = copy.copy(self), unknown[: self.extended]
        own._article = text
        own._extended_ids = {word: len(self._known) + i for i, word in enumerate(words)}
        own._extended_pieces = [*map(_piece, words), *self._extended_pieces[len(words) :]]
        return own

    def encode(self, text: str) -> list[int]:
        words = split_words(text)
        return [self._ids.get(w) or self._extended_ids.get(w, self.unknown_id) for w in words]

    def decode(self, ids: Sequence[int]) -> str:
        pieces = self.pieces
        text = "".join(pieces[i] for i in ids).removeprefix(" ").replace("\n ", "\n")
        return _rejoin(text, self._article)

    def frame(self, style: Style, prefix: str | None = None) -> tuple[list[int], list[int]]:
        return [self._ids[f"<{style}>"]], []

    def spellings(self, text: str) -> list[tuple[int, ...]]:
        ids = tuple(self.encode(text))
        return [] if self.unknown_id in ids else [ids]


def _piece(word: str) -> str:
    return word if word == "\n" else " " + word


def _rejoin(text: str, article: str) -> str:
    """Rejoins the article's words that `split_words` split at a combining mark, as in Hindi."""
    article = article.lower()
    marks = "".join(c for c in set(article) if unicodedata.category(c).startswith("M"))
    found = re.findall(rf"[\w{marks}]+", article) if marks else []
    words = {" ".join(split_words(word)): word for word in found}
    cut = sorted((parts for parts in words if " " in parts), key=len, reverse=True)
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, cut))})(?!\w)"
    return re.sub(pattern, lambda match: words[match[0]], text) if cut else text
