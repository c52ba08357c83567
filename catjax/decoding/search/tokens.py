"""The per-token properties that the search uses."""

import collections
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from catjax.text.tokenizers.interface import GAP, Tokenizer


class TokenProperties(NamedTuple):
    """Arrays with one entry for each token id. All but the last two are boolean."""

    eos: jax.Array  # The token ends a summary.
    control: jax.Array  # It is never part of a summary, like padding or a style token.
    unknown: jax.Array  # It stands for a word that a vocabulary of whole words lacks.
    marker: jax.Array  # It writes nothing, and changes at most the case of what follows.
    visible: jax.Array  # It prints something other than white space.
    line_break: jax.Array
    stop: jax.Array  # It is a full stop, a question mark or an exclamation mark.
    starts_word: jax.Array  # It starts with a space.
    opens_with_letter: jax.Array
    closes_with_letter: jax.Array
    #: An id shared by all the tokens that differ only in case and in their leading space.
    folded: jax.Array
    #: The tokens that share this one's `folded` id and start a word, padded with an invalid id.
    cases_VxM: jax.Array

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "TokenProperties":
        """Computes the properties from the text of the tokenizer's pieces."""
        pieces = tokenizer.pieces

        def among(*ids: int) -> np.ndarray:
            return np.isin(np.arange(len(pieces)), ids)

        def where(test: Callable[[str], bool]) -> np.ndarray:
            return np.array([test(piece) for piece in pieces])

        properties = (
            among(tokenizer.eos_id),
            among(*tokenizer.control_ids),
            among(tokenizer.unknown_id) & (tokenizer.kind == "words"),
            among(*tokenizer.marker_ids),
            where(lambda piece: bool(piece.strip()) and piece.isprintable()),
            where(lambda piece: piece == "\n"),
            where(lambda piece: piece.strip() in (".", "?", "!")),
            where(lambda piece: piece.startswith(" ")),
            where(lambda piece: is_letter(piece[:1])),
            where(lambda piece: is_letter(piece[-1:])),
            *_fold(pieces),
        )
        return cls(*jax.device_put(properties))


def _fold(pieces: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the arrays `folded` and `cases_VxM` of `TokenProperties`."""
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
    """Returns whether the character is part of a word.

    Letters and digits are. So is `GAP`, which stands for an unknown token, or for one byte of a
    character that has no piece of its own.
    """
    return character.isalnum() or character == GAP
