"""The coverage loss of See, Liu and Manning (2017), equations 12 and 13."""

import jax
import jax.numpy as jnp

from catjax.errors import CatjaxError
from catjax.models.interface import Prediction
from catjax.training.objectives.likelihood import Likelihood


class Coverage(Likelihood):
    """Adds the attention that a step pays to article tokens which earlier steps attended to."""

    def token_losses(self, found: Prediction, train: bool) -> jax.Array:
        if found.log_attention_BxTxS is None:
            raise CatjaxError("the objective 'coverage' needs an LSTM or a model that points")
        attention = jnp.exp(found.log_attention_BxTxS)
        repeated = jnp.minimum(attention, attention.cumsum(1) - attention).sum(-1)
        return super().token_losses(found, train) + repeated
