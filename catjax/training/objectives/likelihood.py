"""The usual objective: the cross-entropy of each summary token."""

from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import TrainConfig
from catjax.models.interface import Batch, Prediction


class Likelihood:
    """Cross-entropy with label smoothing. A subclass may add to each token's loss."""

    frozen: tuple[str, ...] = ()

    def __init__(self, config: TrainConfig, early: bool) -> None:
        self._smoothing, self._early = config.label_smoothing, early

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        found = model.predict(batch, train, self._early)
        losses = self.token_losses(found, train), found.nll_BxT
        objective, nll = (jnp.sum(loss, where=found.real_BxT) for loss in losses)
        return objective, nll

    def token_losses(self, found: Prediction, train: bool) -> jax.Array:
        """Returns loss_BxT, which is smoothed in training alone."""
        loss, logits = found.nll_BxT, found.logits_BxTxV
        if train and self._smoothing and logits is not None:
            # This equals optax.smooth_labels, whose one-hot targets make the gradient take 1.6
            # times as long, and cannot hold a word that only a pointer can write.
            uniform = jax.nn.logsumexp(logits, axis=-1) - logits.mean(-1)
            loss = (1 - self._smoothing) * loss + self._smoothing * uniform
        return loss if found.auxiliary_Bx1 is None else loss + found.auxiliary_Bx1
