"""The losses that training minimizes. A new one implements `Objective` and is listed here."""

from typing import Any, Protocol

import jax

from catjax.config import ModelConfig, TrainConfig
from catjax.config.registry import Registry
from catjax.models.interface import Batch


class Objective(Protocol):
    """A loss for one stage of training."""

    #: The top-level keys of the parameters that no update may change in this stage.
    frozen: tuple[str, ...]

    def __init__(self, config: TrainConfig, early: bool) -> None: ...

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        """Returns the objective and the negative log-likelihood, summed over summary tokens.

        `model` is a `Model` with its parameters bound, and `train` is false in validation. The
        trainer divides both sums by the number of summary tokens in the batch.
        """


#: The objectives, by the names that `train.objective` and `ModelConfig.objectives` use.
OBJECTIVES = Registry[Objective](
    "train.objective",
    {
        "likelihood": "catjax.training.objectives.likelihood:Likelihood",
        "contrastive": "catjax.training.objectives.contrastive:Contrastive",
        "coverage": "catjax.training.objectives.coverage:Coverage",
        "imitation": "catjax.training.objectives.extraction:Imitation",
        "reinforcement": "catjax.training.objectives.extraction:Reinforcement",
    },
)


def for_stage(model: ModelConfig, train: TrainConfig, early: bool) -> Objective:
    """Returns the objective of the early stage, or of the rest of training."""
    first, last = model.objectives
    return OBJECTIVES[first if early else train.objective or last](train, early)
