"""The usual objective: the cross-entropy of each summary token."""

from typing import Any

import jax
import jax.numpy as jnp

from catjax.config import TrainConfig
from catjax.models.interface import Batch, Prediction


class Likelihood:
    """Cross-entropy with label smoothing. A subclass adds a term by overriding `token_losses`."""

    frozen: tuple[str, ...] = ()

    def __init__(self, config: TrainConfig, early: bool) -> None:
        self._smoothing, self._early = config.label_smoothing, early

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        prediction = model.predict(batch, train, self._early)
        losses = self.token_losses(prediction, train), prediction.nll_BxT
        objective, nll = (jnp.sum(loss, where=prediction.real_BxT) for loss in losses)
        return objective, nll

    def token_losses(self, prediction: Prediction, train: bool) -> jax.Array:
        """Returns each summary token's loss, in the shape BxT, with any auxiliary loss added.

        Labels are smoothed only in training, and only if the model has logits over the vocabulary.
        """
        loss, logits = prediction.nll_BxT, prediction.logits_BxTxV
        if train and self._smoothing and logits is not None:
            # This equals the cross-entropy against optax.smooth_labels. But its one-hot targets
            # make the gradient take 1.6 times as long, and cannot hold a word of the extended
            # vocabulary.
            uniform = jax.nn.logsumexp(logits, axis=-1) - logits.mean(-1)
            loss = (1 - self._smoothing) * loss + self._smoothing * uniform
        return loss if prediction.auxiliary_Bx1 is None else loss + prediction.auxiliary_Bx1
