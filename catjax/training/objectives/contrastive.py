"""Contrastive fine-tuning, as in BRIO (Liu et al. 2022).

The model learns to score each article's candidate summaries in their given order, the best first.
Cross-entropy on the reference keeps it able to generate.
Shapes: B articles, K candidates, T summary tokens.
"""

from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models.interface import Batch
from catjax.training.objectives.likelihood import Likelihood

# The defaults of BRIO's γ, λ and α.
_WEIGHT, _MARGIN, _ALPHA = 10.0, 0.01, 1.0


class Contrastive(Likelihood):
    """Cross-entropy, plus `train.contrastive_weight` times the ranking loss."""

    def __init__(self, config: TrainConfig, early: bool) -> None:
        super().__init__(config, early)
        self._weight = _WEIGHT if config.contrastive_weight is None else config.contrastive_weight
        self._margin = _MARGIN if config.contrastive_margin is None else config.contrastive_margin
        self._alpha = _ALPHA if config.contrastive_alpha is None else config.contrastive_alpha

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        if "candidates_BxKxT" not in batch:
            raise CatjaxError(
                "train.objective=contrastive needs data that was prepared with data.candidates"
            )
        tokens_B, lengths_BxK = batch["summary_lengths_B"], batch["candidate_lengths_BxK"]
        summaries = jnp.concatenate([batch["summary_BxT"][:, None], batch["candidates_BxKxT"]], 1)
        every = {
            "summary_BxT": jax.lax.collapse(summaries, 0, 2),
            "summary_lengths_B": jnp.column_stack([tokens_B, lengths_BxK]).ravel(),
        }
        prediction = model.predict_several({**batch, **every}, train)
        losses, nll = (
            jnp.sum(each, -1, where=prediction.real_BxT).reshape(summaries.shape[:2])
            for each in (self.token_losses(prediction, train), prediction.nll_BxT)
        )
        scores_BxK = -nll[:, 1:] / jnp.maximum(lengths_BxK, 1) ** self._alpha
        # It counts once for each token of the reference, since the trainer divides by those.
        ranking = jnp.sum(tokens_B * ranking_loss(scores_BxK, lengths_BxK > 0, self._margin))
        return losses[:, 0].sum() + self._weight * ranking, nll[:, 0].sum()


def ranking_loss(scores_BxK: jax.Array, real_BxK: jax.Array, margin: float) -> jax.Array:
    """Returns each article's mean of max(0, score_j - score_i + (j - i) margin), over all i < j.

    BRIO takes the sum, with which the best weight would depend on the number of candidates.
    """
    ranks_K = jnp.arange(scores_BxK.shape[1])
    apart_KxK = ranks_K - ranks_K[:, None]
    losses = jax.nn.relu(scores_BxK[:, None] - scores_BxK[:, :, None] + margin * apart_KxK)
    counted = (apart_KxK > 0) & real_BxK[:, None] & real_BxK[:, :, None]
    return jnp.sum(losses, (1, 2), where=counted) / jnp.maximum(counted.sum((1, 2)), 1)
