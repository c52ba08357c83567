"""Stores a pair's candidate summaries, for contrastive training, in the place of its summary.

They form a matrix with a column for the reference and one for each candidate. Its first row has
their lengths, and the other rows their tokens. A shard holds the flattened matrix, so shuffling and
padding treat it as one long summary. With a `count` of 0, the summary is the reference alone.

Shapes: B pairs, K candidates, T summary tokens.
"""

from collections.abc import Sequence

import numpy as np

from catjax.text.tokenizers.interface import pad


def pack(targets: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """Returns the stored form of a reference and up to `count` candidates after it."""
    if not count:
        return np.array(targets[0])
    filled = [*targets, *[()] * (1 + count - len(targets))]
    ids, lengths = pad(filled, max(map(len, targets)))
    return np.vstack([lengths, ids.T]).ravel()


def last_tokens(packed: Sequence[int] | np.ndarray, count: int) -> np.ndarray:
    """Returns the last token of the reference and of each candidate."""
    matrix = np.reshape(packed, (-1, 1 + count))
    return matrix[matrix[0], np.arange(1 + count)][matrix[0] > 0] if count else matrix[-1]


def packed_length(length: int, count: int) -> int:
    """Returns the stored length of summaries whose longest has `length` tokens."""
    return (1 + length) * (1 + count) if count else length


def longest(packed_lengths: np.ndarray, count: int) -> np.ndarray:
    """The inverse of `packed_length`."""
    return packed_lengths // (1 + count) - 1 if count else packed_lengths


def unpack(batch: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
    """Returns a padded batch with the references as its summaries, and the candidates apart."""
    if not count:
        return batch
    packed = batch["summary_BxT"]
    columns = packed.reshape(len(packed), -1, 1 + count).swapaxes(1, 2)
    return batch | {
        "summary_BxT": columns[:, 0, 1:],
        "summary_lengths_B": columns[:, 0, 0],
        "candidates_BxKxT": columns[:, 1:, 1:],
        "candidate_lengths_BxK": columns[:, 1:, 0],
    }
