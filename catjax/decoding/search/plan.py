"""The inputs of the search, `Plan` and `Query`, and its result, `Finished`.

Shapes: S article tokens, T summary tokens, N positions in the keyword table.
"""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike

from catjax.config import Stopping
from catjax.decoding.search.constraints import Constraint
from catjax.decoding.search.constraints.bans import BanTable
from catjax.decoding.search.lengths import LengthConstraint
from catjax.decoding.search.reward import KeywordTable
from catjax.decoding.search.splices import SpliceTable

#: A number of tokens or steps that no search reaches.
NO_LIMIT = 2**30
_MIN_COMPILED_LENGTH = 16


@dataclasses.dataclass(frozen=True)
class Plan:
    """The settings of a search that are compiled into it, so that changing one recompiles it.

    Most are keys of the config's decode section. `max_length` is the size of the token buffers,
    including a forced first token. A query can set a lower limit.
    """

    bos_id: int
    beam: int
    max_length: int
    n_best: int = 1
    constraints: tuple[Constraint, ...] = ()
    stopping: Stopping = "exact"
    #: A token that starts every summary, at no cost.
    first_id: int | None = None
    #: Whether the length of a truncated summary counts an end token, as with `forced_eos_token_id`
    #: in Hugging Face Transformers. With exact stopping it always does.
    forces_end: bool = False
    length_offset: int = 0
    #: How many finished summaries to return beyond `n_best`. The search does not wait for them.
    n_extra: int = 0
    #: How many tokens each beam drafts from the article, if the model can read a draft.
    draft: int = 0

    @property
    def n_required(self) -> int:
        """How many finished summaries the stopping rule waits for."""
        return self.n_best if self.stopping == "exact" else self.beam

    @property
    def n_returned(self) -> int:
        """How many finished summaries the search returns for each article."""
        return self.n_best + self.n_extra

    @property
    def max_slots(self) -> int:
        """The cache slots that an article needs at worst, when its beams share no token."""
        return self.beam * (self.max_length + 1 + self.draft)


class Query(NamedTuple):
    """One article and its own settings. Their values can change without recompilation."""

    article_S: ArrayLike
    article_length: ArrayLike
    keywords: KeywordTable
    min_length: ArrayLike
    alpha: ArrayLike  # The exponent of the length penalty.
    #: The article's requirements. Whether each is present is compiled into the search.
    bans: BanTable | None = None
    lengths: LengthConstraint | None = None
    #: The splice costs at each position, if enabled. Their presence is compiled in too.
    splices: SpliceTable | None = None
    #: The length limit in tokens. The plan's `max_length` applies if it is lower.
    max_length: ArrayLike = np.int32(NO_LIMIT)


class Finished(NamedTuple):
    """An article's finished summaries, best first along the first axis of every array.

    If too few have finished, the remaining entries score minus infinity.
    """

    score: jax.Array
    tokens_T: jax.Array
    length: jax.Array  # How many of `tokens_T` are the summary's, which has no end token.
    used_N: jax.Array  # Entry k says whether the article's keyword number k was rewarded.
    truncated: jax.Array  # The length limit ended it, and the model would have continued.


def compiled_length(length: int, default: int) -> int:
    """Rounds a length limit up to `default` times a power of two, so that few are compiled.

    The default length is left as it is, and pays nothing for the rounding.
    """
    size = default
    while size < length:
        size *= 2
    while size // 2 >= max(length, _MIN_COMPILED_LENGTH):
        size //= 2
    return size
