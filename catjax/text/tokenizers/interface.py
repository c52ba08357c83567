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
    #: Names the class in manifests.
    kind: str
    #: Identifies the tokenizer in manifests.
    fingerprint: str
    #: The decoder's first input, and the token that ends a summary.
    bos_id: int
    eos_id: int
    #: A token that starts every summary, and whether one that is cut still gets its end token.
    first_id: int | None
    forces_end: bool
    #: Ids that change at most the case of what follows.
    marker_ids: Sequence[int]
    #: Ids that no summary holds: padding, start and style tokens.
    control_ids: Sequence[int]
    #: Whether "The" and "the" are different pieces.
    keeps_case: bool
    #: Whether it has style tokens, and a line break for bullets.
    has_styles: bool
    #: How many of the last ids stand for an article's unknown words, and the id of any other.
    extended: int
    unknown_id: int

    @property
    def controls(self) -> Mapping[str, int]:
        """The ids of the tokens that `catjax.text.controls` names."""

    @property
    def pieces(self) -> Sequence[str]:
        """The text of each id, with its leading space. Empty for markers and control tokens."""

    def for_article(self, text: str) -> "Tokenizer":
        """With that article's unknown words in its slots."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def frame(self, style: Style) -> tuple[list[int], list[int]]:
        """The tokens before and after an article."""

    def spellings(self, text: str) -> list[tuple[int, ...]]:
        """The tokens, without markers, that write `text` after a space and at a summary's start."""

    def save(self, folder: paths.Path) -> None: ...


def tidy(text: str) -> str:
    """One space between words and one line break between lines, however the text was saved."""
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def article_room(tokenizer: Tokenizer, style: Style, limit: int) -> int:
    """How many of an article's tokens fit in `limit` beside the frame."""
    return max(0, limit - sum(map(len, tokenizer.frame(style))))


def article_ids(tokenizer: Tokenizer, ids: Sequence[int], style: Style, limit: int) -> list[int]:
    """The encoder's input: as much of the article as fits in its frame, which names the style."""
    before, after = tokenizer.frame(style)
    return [*before, *ids[: article_room(tokenizer, style, limit)], *after][:limit]


def summary_ids(tokenizer: Tokenizer, ids: Sequence[int], limit: int | None) -> list[int]:
    """The decoder's target. A cut summary gets no end token, which would teach a false ending."""
    first = [] if tokenizer.first_id is None else [tokenizer.first_id]
    return [*first, *ids, tokenizer.eos_id][:limit]


def pad(rows: Sequence[Sequence[int] | np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of ids padded on the right, and their lengths. Models mask by length, never by id."""
    ids_BxL = np.zeros((len(rows), length), np.int32)
    for target, row in zip(ids_BxL, rows, strict=True):
        target[: len(row)] = row
    return ids_BxL, np.array([len(row) for row in rows], np.int32)
