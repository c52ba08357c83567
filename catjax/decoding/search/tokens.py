"""What the search needs to know about each token of the vocabulary."""

import collections
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from catjax.text.tokenizers.interface import GAP, Tokenizer


class TokenProperties(NamedTuple):
    """Arrays over the vocabulary, boolean but for the last two."""

    eos: jax.Array
    control: jax.Array  # Never part of a summary.
    marker: jax.Array  # Changes at most the case of what follows.
    visible: jax.Array  # Prints something.
    line_break: jax.Array
    starts_word: jax.Array  # Starts with a space.
    opens_with_letter: jax.Array
    closes_with_letter: jax.Array
    folded: jax.Array  # One id for all the tokens that differ in case and leading space alone.
    cases_VxM: jax.Array  # Those of them that start a word, padded with an id past the end.

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "TokenProperties":
        pieces = tokenizer.pieces

        def among(*ids: int) -> np.ndarray:
            return np.isin(np.arange(len(pieces)), ids)

        def where(test: Callable[[str], bool]) -> np.ndarray:
            return np.array([test(piece) for piece in pieces])

        traits = (
            among(tokenizer.eos_id),
            among(*tokenizer.control_ids),
            among(*tokenizer.marker_ids),
            where(lambda piece: bool(piece.strip()) and piece.isprintable()),
            where(lambda piece: piece == "\n"),
            where(lambda piece: piece.startswith(" ")),
            where(lambda piece: is_letter(piece[:1])),
            where(lambda piece: is_letter(piece[-1:])),
            *_fold(pieces),
        )
        return cls(*jax.device_put(traits))


def _fold(pieces: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    first: dict[str | int, int] = {}
    folded, cases = [], collections.defaultdict(list)
    for i, piece in enumerate(pieces):
        folded.append(first.setdefault(piece.lstrip().lower() if piece[-1:].isalnum() else i, i))
        if piece.startswith(" "):
            cases[folded[i]].append(i)
    table = np.full((len(pieces), max(map(len, cases.values()), default=1)), 2**30, np.int32)
    for i, ids in cases.items():
        table[i, : len(ids)] = ids
    return np.array(folded, np.int32), table[folded]


def is_letter(character: str) -> bool:
    """Digits count, and so do an unknown token and one byte of a character that has no piece."""
    return character.isalnum() or character == GAP
