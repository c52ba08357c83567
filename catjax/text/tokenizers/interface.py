"""What the rest of catjax needs from a tokenizer, and how text becomes a model's input."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol

import numpy as np

from catjax.config import Style
from catjax.io import paths

#: What `decode` gives for a pretrained model's unknown token, and for a broken character.
GAP = "\ufffd"
#: What a summary shows where the model wrote something that neither it nor its article can spell.
UNKNOWN = "[UNK]"


class Tokenizer(Hashable, Protocol):
    """Converts between text and token ids, and says which ids have a special meaning."""

    #: The name of the tokenizer's class in manifests: "bpe", "words" or "pretrained".
    kind: str
    #: The SHA-256 of the file that `save` writes.
    fingerprint: str
    #: The decoder's first input, and the token that ends a summary.
    bos_id: int
    eos_id: int
    #: The token that every summary must start with, if there is one.
    first_id: int | None
    #: Whether the search ends a summary with the end token even at the length limit.
    forces_end: bool
    #: Ids that write no text and at most change the case of what follows: case markers, BART's <s>.
    marker_ids: Sequence[int]
    #: Ids that no summary may hold, such as the padding, start, style and control tokens.
    control_ids: Sequence[int]
    #: Whether "The" and "the" are different pieces.
    keeps_case: bool
    #: Whether it has style tokens, and a line break for bullets.
    has_styles: bool
    #: The size of the extended vocabulary, whose ids come last and name an article's unknown words.
    extended: int
    #: The id for text that the tokenizer cannot represent.
    unknown_id: int

    @property
    def controls(self) -> Mapping[str, int]:
        """The id of each control token by its name. See `catjax.text.tokenizers.controls`."""

    @property
    def pieces(self) -> Sequence[str]:
        """The text of each id, with its leading space. Empty for markers and control tokens."""

    def for_article(self, text: str) -> "Tokenizer":
        """Returns a tokenizer whose extended vocabulary holds the unknown words of an article.

        A tokenizer without an extended vocabulary returns itself.
        """

    def encode(self, text: str) -> list[int]:
        """Returns the ids of `text`, without start, end or style tokens."""

    def decode(self, ids: Sequence[int]) -> str:
        """Returns the text of `ids`, leaving out start, end, style and control tokens."""

    def can_read(self, character: str) -> bool:
        """Returns whether the vocabulary was learned from text that has this character."""

    def frame(self, style: Style, prefix: str | None = None) -> tuple[list[int], list[int]]:
        """Returns the frame: the ids that go before an article, and those that go after it.

        A style token before the article selects the summary's style (CaT paper, Section 4).
        `prefix` replaces the instruction of a pretrained model.
        """

    def spellings(self, text: str) -> list[tuple[int, ...]]:
        """Returns the sequences of ids, without markers, with which a summary can write `text`.

        They cover `text` both after a space and at the start of a summary.
        """

    def save(self, folder: paths.Path) -> None:
        """Writes the tokenizer's file into `folder`."""


def tidy(text: str) -> str:
    """Returns `text` with one space between words, one line break between lines, and no others."""
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def summary_ids(tokenizer: Tokenizer, ids: Sequence[int], limit: int | None) -> list[int]:
    """Returns the decoder's target: any forced first token, the summary's `ids` and the end token.

    A target that is cut to `limit` loses its end token, which would teach a false ending.
    """
    first = [] if tokenizer.first_id is None else [tokenizer.first_id]
    return [*first, *ids, tokenizer.eos_id][:limit]


def pad(rows: Sequence[Sequence[int] | np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Pads sequences of ids with zeros on the right, into an array of shape [len(rows), length].

    Returns that array and each sequence's length. Models mask by length, never by the padding id.
    """
    ids_BxL = np.zeros((len(rows), length), np.int32)
    for target, row in zip(ids_BxL, rows, strict=True):
        target[: len(row)] = row
    return ids_BxL, np.array([len(row) for row in rows], np.int32)
