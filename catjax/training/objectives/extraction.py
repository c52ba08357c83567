"""The two stages of Sentence Rewriting (Chen and Bansal 2018, section 3).

Shapes: B articles, M picks.
"""

from typing import Any

import jax
import jax.numpy as jnp

from catjax.models.interface import Batch
from catjax.models.rewriting.extractor import Picks
from catjax.models.rewriting.token_rouge import Text, rouge_1, rouge_l
from catjax.training.objectives.likelihood import Likelihood

_DISCOUNT = 0.95


class Imitation(Likelihood):
    """Both parts learn from each summary line and the article's line that is most like it."""

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        lines, line_BxS, wanted, labels_BxM, pairs = model.align(batch)
        objective, nll = super().__call__(model.abstractor, pairs, train)
        told = model.pick(batch["article_BxS"], line_BxS, lines, sample=False, told=labels_BxM)
        return objective - jnp.sum(told.log_p_BxM * wanted.lengths), nll


class Reinforcement(Likelihood):
    """Advantage actor-critic tunes the extractor, and the abstractor is frozen.

    In validation the objective is minus the reward of a whole summary, which is its ROUGE-1.
    """

    frozen = ("abstractor",)

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        article, tokens_B = batch["article_BxS"], batch["summary_lengths_B"]
        lines, line_BxS, wanted, _, pairs = model.align(batch)
        _, nll = super().__call__(model.abstractor, pairs, train)
        picks = model.pick(article, line_BxS, lines, sample=train)
        written, picked = model.rewrite(article, lines, picks)
        loss_B = (
            _actor_critic(picks, written, wanted, picked) if train else -rouge_1(written, wanted)
        )
        return jnp.sum(loss_B * tokens_B), nll


def returns(written: Text, wanted: Text, picked_BxM: jax.Array) -> jax.Array:
    """The discounted rewards from each pick on.

    A sentence earns its ROUGE-L against the summary's line of the same number. "Stop" earns the
    whole summary's ROUGE-1, and follows by itself when no picks are left.
    """
    steps = jnp.arange(picked_BxM.shape[1] + 1)
    stops = steps == picked_BxM.sum(1, keepdims=True)
    rewards = jnp.pad(rouge_l(written, wanted), ((0, 0), (0, 1)))
    rewards += stops * rouge_1(written, wanted)[:, None]
    return (rewards @ jnp.tril(_DISCOUNT ** (steps[:, None] - steps)))[:, :-1]


def _actor_critic(picks: Picks, written: Text, wanted: Text, picked: jax.Array) -> jax.Array:
    acted = jnp.arange(picked.shape[1]) <= picked.sum(1, keepdims=True)
    advantage = returns(written, wanted, picked) - picks.values_BxM
    actor = -picks.log_p_BxM * jax.lax.stop_gradient(advantage)
    return jnp.sum(actor + advantage**2, axis=1, where=acted)
