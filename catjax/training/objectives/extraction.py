"""The objectives for the two stages of Sentence Rewriting (Chen and Bansal 2018).

An extractor picks sentences of the article, and an abstractor rewrites each of them. Articles and
summaries have one sentence a line. Shapes: B articles, S article tokens, M picks.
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
    """The early stage, which trains the extractor and the abstractor by maximum likelihood.

    Each reference sentence is paired with the article's sentence that is most like it. The
    extractor learns to pick that sentence, and the abstractor to rewrite it as the reference.

    The extractor also learns to stop after the last one. Chen and Bansal leave that to the second
    stage, but until that has run for long, an untrained "stop" ends most summaries at once.
    """

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        lines, line_BxS, reference, labels_BxM, pairs = model.align(batch)
        objective, nll = super().__call__(model.abstractor, pairs, train)
        is_line_BxM, stop = reference.lengths > 0, lines.lengths.shape[1]
        labels_BxM = jnp.where(is_line_BxM, labels_BxM, stop)
        forced = model.pick(batch["article_BxS"], line_BxS, lines, sample=False, forced=labels_BxM)
        # Each pick counts once per token of its reference, since the trainer divides by tokens. The
        # first "stop" counts as the reference before it does.
        before_BxM = jnp.pad(reference.lengths[:, :-1], ((0, 0), (1, 0)))
        weights_BxM = jnp.where(is_line_BxM, reference.lengths, before_BxM)
        return objective - jnp.sum(forced.log_p_BxM * weights_BxM), nll


class Reinforcement(Likelihood):
    """The late stage, which tunes the extractor by advantage actor-critic.

    The abstractor is frozen. In validation the extractor picks greedily, and the objective is minus
    the ROUGE-1 of the whole summary.
    """

    frozen = ("abstractor",)

    def __call__(self, model: Any, batch: Batch, train: bool) -> tuple[jax.Array, jax.Array]:
        article, tokens_B = batch["article_BxS"], batch["summary_lengths_B"]
        lines, line_BxS, reference, _, pairs = model.align(batch)
        _, nll = super().__call__(model.abstractor, pairs, train)
        picks = model.pick(article, line_BxS, lines, sample=train)
        rewritten, picked = model.rewrite(article, lines, picks)
        loss_B = (
            _actor_critic(picks, rewritten, reference, picked)
            if train
            else -rouge_1(rewritten, reference)
        )
        return jnp.sum(loss_B * tokens_B), nll


def returns(rewritten: Text, reference: Text, picked_BxM: jax.Array) -> jax.Array:
    """Returns, in the shape BxM, the sum of the discounted rewards from each pick on.

    The i-th rewritten sentence earns its ROUGE-L F1 against the i-th reference sentence. The action
    "stop" earns the ROUGE-1 F1 of the whole summary, and follows the last pick if all M are used.
    `picked_BxM` marks the picks that are sentences and not "stop".
    """
    steps = jnp.arange(picked_BxM.shape[1] + 1)
    stops = steps == picked_BxM.sum(1, keepdims=True)
    rewards = jnp.pad(rouge_l(rewritten, reference), ((0, 0), (0, 1)))
    rewards += stops * rouge_1(rewritten, reference)[:, None]
    return (rewards @ jnp.tril(_DISCOUNT ** (steps[:, None] - steps)))[:, :-1]


def _actor_critic(picks: Picks, rewritten: Text, reference: Text, picked: jax.Array) -> jax.Array:
    """Returns each article's policy-gradient loss plus its critic's squared error.

    Both are summed over the picks up to and including the first "stop".
    """
    acted = jnp.arange(picked.shape[1]) <= picked.sum(1, keepdims=True)
    advantage = returns(rewritten, reference, picked) - picks.values_BxM
    actor = -picks.log_p_BxM * jax.lax.stop_gradient(advantage)
    return jnp.sum(actor + advantage**2, axis=1, where=acted)
