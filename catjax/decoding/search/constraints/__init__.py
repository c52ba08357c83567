"""Rules that ban tokens during the search.

To add one, write a class with the methods of `Constraint`, and list it in `CONSTRAINTS`. A
constraint handles one beam of one article, and the search vectorizes it over both.
Shapes: S article tokens, T summary tokens, V vocabulary.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax

from catjax.config import DecodeConfig
from catjax.config.registry import Registry
from catjax.decoding.search.tokens import TokenProperties
from catjax.errors import CatjaxError

# A forbidden word is only recognized when it ends. Until then, a token that spells a prefix of it
# is penalized so that other beams survive, and less so if another word of the article shares that
# prefix. The penalty is refunded at the next step, so it changes no summary's score.
SHARED_PREFIX_PENALTY, PREFIX_PENALTY = 3.0, 12.0


class Context(NamedTuple):
    """What a constraint may read besides its own state: the padded article and the vocabulary."""

    article_S: jax.Array
    article_length: jax.Array
    tokens: TokenProperties
    max_length: int  # The size of the token buffers. No summary is longer.


class Constraint(Protocol):
    """A rule that bans some next tokens, given a beam's tokens so far.

    It must be a frozen dataclass, because the search is compiled once for each distinct value.
    """

    @classmethod
    def of(cls, value: Any, settings: DecodeConfig) -> "Constraint":
        """Makes the constraint from the value that the user gave under its name."""

    def start(self, context: Context) -> Any:
        """Returns the constraint's state, a tree of arrays, for a beam with no tokens yet."""

    def ban(self, context: Context, state: Any, scores_V: jax.Array) -> jax.Array:
        """Returns the scores with minus infinity for the tokens that may not come next."""

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        """Returns the state after `token`. `is_first` says that no text came before it."""


@runtime_checkable
class WordConstraint(Protocol):
    """A constraint with this extra method can forbid a word but allow longer ones with that prefix.

    Its `ban` must lower the score of each token after which the summary may not end.
    """

    def may_end(self, context: Context, state: Any) -> jax.Array:
        """Returns whether the summary may end here."""


#: The constraints by name. A name is a key of the config's decode section or, if that section has
#: no such key, of `decode.constraints`.
CONSTRAINTS = Registry[Constraint](
    "constraint",
    {
        "known_words": "catjax.decoding.search.constraints.unknown:KnownWords",
        "max_copy_words": "catjax.decoding.search.constraints.runs:CopyLimit",
        "no_repeat_ngram": "catjax.decoding.search.constraints.runs:NoRepeat",
    },
)


def enabled(settings: DecodeConfig) -> tuple[Constraint, ...]:
    """Returns the constraints to which the settings give a value other than 0."""
    values = {name: getattr(settings, name, 0) for name in CONSTRAINTS.places}
    if own := [name for name in settings.constraints if hasattr(settings, name)]:
        raise CatjaxError(f"{own[0]} is an option of its own, and does not go under constraints")
    kinds = ((CONSTRAINTS[name], value) for name, value in (values | settings.constraints).items())
    return tuple(kind.of(value, settings) for kind, value in kinds if value)
