"""The base class of tokenizers, and helpers that turn text into a model's input."""

import abc
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from catjax.config import Style
from catjax.io import paths

#: The output of `decode` for a pretrained model's unknown token, or for an incomplete character.
GAP = "\ufffd"
#: The placeholder in a summary for an unknown token that cannot be restored from the article.
UNKNOWN = "[UNK]"


class Tokenizer(abc.ABC):
    """Converts between text and token ids. `stored` is the content of the tokenizer's file."""

    #: The name of the tokenizer's file in a data folder, run or model.
    FILE: str
    #: The name of the tokenizer's class in manifests: "bpe", "words" or "pretrained".
    kind: str
    #: The decoder's first input, the token that ends a summary, and the unknown token.
    bos_id: int
    eos_id: int
    unknown_id: int
    #: The token that every summary must start with, if there is one.
    first_id: int | None = None
    #: Whether the search ends a summary with the end token even at the length limit.
    forces_end = False
    #: Ids that have no text and at most change the case of what follows: case markers, BART's <s>.
    marker_ids: Sequence[int] = ()
    #: Ids that a summary must not contain, such as the padding, start, style and control tokens.
    control_ids: Sequence[int]
    #: The id of each control token by its name. See `catjax.text.tokenizers.controls`.
    controls: Mapping[str, int]
    #: Whether "The" and "the" are different pieces.
    keeps_case = False
    #: Whether it has style tokens, and a line break for bullets.
    has_styles = True
    #: The size of the extended vocabulary, whose ids come last and name an article's unknown words.
    extended = 0

    def __init__(self, stored: bytes) -> None:
        self._stored, self.fingerprint = stored, paths.sha256(stored)

    @property
    @abc.abstractmethod
    def pieces(self) -> Sequence[str]:
        """The text of each id, with its leading space. Empty for markers and control tokens."""

    @abc.abstractmethod
    def encode(self, text: str) -> list[int]:
        """Returns the ids of `text`, without start, end or style tokens."""

    @abc.abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Returns the text of `ids`, leaving out start, end, style and control tokens."""

    @abc.abstractmethod
    def frame(self, style: Style, prefix: str | None = None) -> tuple[list[int], list[int]]:
        """Returns the ids that go before an article, and those that go after it.

        A style token before the article selects the summary's style (CaT paper, Section 4).
        `prefix` replaces the instruction of a pretrained model.
        """

    @abc.abstractmethod
    def spellings(self, text: str) -> list[tuple[int, ...]]:
        """Returns the sequences of ids, without markers, that spell `text` in a summary.

        They cover `text` both after a space and at the start of a summary.
        """

    def for_article(self, text: str) -> "Tokenizer":
        """Returns a tokenizer whose extended vocabulary, if any, has an article's unknown words."""
        return self

    def can_read(self, character: str) -> bool:
        """Returns whether the vocabulary was learned from text that has this character."""
        return character.lower() in self._alphabet

    @functools.cached_property
    def _alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.pieces[: len(self.pieces) - self.extended]).lower())

    def save(self, folder: paths.Path) -> None:
        """Writes the tokenizer's file into `folder`."""
        (folder / self.FILE).write_bytes(self._stored)


def tidy(text: str) -> str:
    """Returns `text` with one space between words, one line break between lines, and no others."""
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def pad(rows: Sequence[Sequence[int] | np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Pads sequences of ids with zeros on the right, into an array of shape [len(rows), length].

    Returns that array and each sequence's length. Models mask by length, never by the padding id.
    """
    ids_BxL = np.zeros((len(rows), length), np.int32)
    for target, row in zip(ids_BxL, rows, strict=True):
        target[: len(row)] = row
    return ids_BxL, np.array([len(row) for row in rows], np.int32)
