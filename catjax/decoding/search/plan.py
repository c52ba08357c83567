"""What a search is asked, and what it answers."""

import dataclasses
from typing import NamedTuple

import jax
from jax.typing import ArrayLike

from catjax.config import Stopping
from catjax.decoding.search.constraints import Constraint
from catjax.decoding.search.reward import KeywordTable


@dataclasses.dataclass(frozen=True)
class Plan:
    """The settings that shape the compiled program. Lengths count a forced first token."""

    bos_id: int
    beam: int
    max_length: int
    n_best: int = 1
    constraints: tuple[Constraint, ...] = ()
    stopping: Stopping = "exact"
    #: A token that starts every summary, at no cost.
    first_id: int | None = None
    #: Under Transformers' rules, whether an end token counts in the length of a cut summary.
    forces_end: bool = False
    length_offset: int = 0
    #: Finished summaries that are kept beyond `n_best`. The search does not wait for them.
    spare: int = 0

    @property
    def awaited(self) -> int:
        """How many finished summaries the rule for stopping looks at."""
        return self.n_best if self.stopping == "exact" else self.beam

    @property
    def returned(self) -> int:
        return self.n_best + self.spare

    @property
    def most_slots(self) -> int:
        """The size of an article's cache if no two beams share a token."""
        return self.beam * (self.max_length + 1)


class Query(NamedTuple):
    """The rest, for one article. It changes freely between calls."""

    article_S: ArrayLike
    article_length: ArrayLike
    keywords: KeywordTable
    min_length: ArrayLike
    alpha: ArrayLike


class Finished(NamedTuple):
    """An article's summaries, best first. A place that is not filled scores minus infinity."""

    score: jax.Array
    tokens_T: jax.Array
    length: jax.Array  # Without the end token.
    used_N: jax.Array
    truncated: jax.Array
