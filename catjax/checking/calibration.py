"""The logistic model that turns a claim's features into its support, and its JSON file."""

import dataclasses
import functools
import json
import math
import pathlib
from collections.abc import Mapping
from typing import Annotated, Literal

import pydantic

from catjax.checking import features
from catjax.checking.discrepancies import KINDS
from catjax.errors import CatjaxError
from catjax.io import atomic, paths

#: The feature that comes from a `Scorer`. It grows as the score falls.
MODEL = "model"
#: The name of a calibration in a tuned checker's folder.
FILE = "calibration.json"
#: Holds KIND.json for each kind of checker, and KIND-NAME.json for further models.
SHIPPED = pathlib.Path(__file__).parent / "fitted"
_JUDGED = "changed word", "join", "subject"
_LIKELY = math.log(0.7)  # From this score, a model accepts such a change.
Probability = Annotated[float, pydantic.Field(ge=0, le=1)]


def model_feature(score: float) -> float:
    """Maps a score to a log scale, since most claims score near 0 whether or not they are true."""
    return math.log1p(-min(score, 0) / 0.05)


def is_finding(kind: str, strength: float, values: Mapping[str, float]) -> bool:
    """Returns whether a discrepancy flags a claim with these features, whatever its support.

    Rules cannot tell a synonym from an opposite, or a true join from a false one. A model, if
    there is one, judges these, and leaves a reworded claim to its score.
    """
    is_likely = values.get(MODEL, math.inf) < model_feature(_LIKELY)
    is_cleared = MODEL in values if kind == "reworded" else kind in _JUDGED and is_likely
    return strength >= KINDS[kind] and not is_cleared


def has_finding(values: Mapping[str, float]) -> bool:
    """Returns whether a claim with these features is flagged whatever its support."""
    return any(is_finding(kind, values.get(kind, 0), values) for kind in KINDS)


@dataclasses.dataclass(frozen=True)
class Calibration:
    """A logistic model: support = sigmoid(bias - the sum of each feature times its weight)."""

    #: The checker that it was fitted for: "overlap", or a model's folder or hub name.
    checker: str
    #: "overlap", or the kind of scorer that the model is.
    kind: str
    bias: pydantic.FiniteFloat
    weights: dict[str, pydantic.FiniteFloat]
    #: The minimum support of a sentence that counts as supported.
    threshold: Probability
    format_version: Literal[1] = 1

    def support(self, values: Mapping[str, float]) -> float:
        """Returns the probability that a claim with these features is supported."""
        logit = self.bias - sum(weight * values.get(k, 0) for k, weight in self.weights.items())
        # Rounded, so that the last bits of a model's arithmetic do not show in an output.
        return round(0.5 + 0.5 * math.tanh(logit / 2), 3)

    def save(self, file: paths.Path) -> None:
        with atomic.new_file(file) as out:
            out.write(json.dumps(dataclasses.asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, file: paths.Path) -> "Calibration":
        """Reads a file that `save` wrote."""
        try:
            loaded = pydantic.TypeAdapter(cls).validate_json(file.read_text("utf-8-sig"))
            if unknown := loaded.weights.keys() - {*features.NAMES, MODEL}:
                raise ValueError(f"there is no feature '{min(unknown)}'")
            return loaded
        except ValueError as error:
            cause = " ".join(str(error).split("For further")[0].split())[:200]
            raise CatjaxError(f"{file} is not a file that `calibrate` wrote: {cause}") from None

    @classmethod
    @functools.cache
    def shipped(cls, kind: str, model: str = "") -> "Calibration":
        """Returns the calibration that comes with catjax for a model, or else for its kind."""
        own = (cls.load(paths.path(file)) for file in SHIPPED.glob(f"{kind}-*.json"))
        found = next((each for each in own if each.checker == model), None)
        return found or cls.load(paths.path(SHIPPED / f"{kind}.json"))
