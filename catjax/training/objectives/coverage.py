"""The coverage loss of See, Liu and Manning (2017), which discourages repetition."""

import jax
import jax.numpy as jnp

from catjax.errors import CatjaxError
from catjax.models.interface import Prediction
from catjax.training.objectives.likelihood import Likelihood


class Coverage(Likelihood):
    """Adds to each token's loss the attention that it pays again to the same article tokens.

    The added term is sum_i min(a_i, c_i), with a weight of 1. Here a_i is this step's attention to
    article token i, and the coverage c_i is the sum of all earlier steps' attention to it.
    """

    def token_losses(self, prediction: Prediction, train: bool) -> jax.Array:
        if prediction.log_attention_BxTxS is None:
            raise CatjaxError("the objective 'coverage' needs an LSTM or a model that points")
        attention = jnp.exp(prediction.log_attention_BxTxS)
        repeated = jnp.minimum(attention, attention.cumsum(1) - attention).sum(-1)
        return super().token_losses(prediction, train) + repeated
