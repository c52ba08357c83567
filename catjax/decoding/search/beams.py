"""One step of the search for one article: which beams go on, which end, and whether to stop.

Live and finished beams are kept apart. A summary's length and log p include its end token,
but one that reaches the length limit pays nothing for it: else any stump would beat a cut summary.
Shapes: K beams, T steps, V vocabulary, N keyword slots.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.decoding.search.constraints import Context
from catjax.decoding.search.plan import Finished, Plan
from catjax.decoding.search.reward import KeywordState, Reward
from catjax.decoding.search.tokens import TokenProperties

_BLOCK = 128


class Live(NamedTuple):
    """Leaves start with K."""

    log_p: jax.Array
    last: jax.Array
    tokens_T: jax.Array
    has_text: jax.Array
    coverage: KeywordState
    constraints: tuple[Any, ...]


class Beams(NamedTuple):
    position: jax.Array
    live: Live
    finished: Finished
    done: jax.Array


class BeamStep:
    def __init__(self, query: Any, traits: TokenProperties, plan: Plan) -> None:
        self.query, self.traits, self.plan = query, traits, plan
        self.reward = Reward(query.keywords, traits)
        self.context = Context(query.article_S, query.article_length, traits, plan.max_length)

    def start(self) -> Beams:
        plan, coverage = self.plan, self.reward.start()
        tokens, no = jnp.zeros(plan.max_length, jnp.int32), jnp.array(False)
        never, zero = jnp.float32(-jnp.inf), jnp.int32(0)
        states = tuple(each.start(self.context) for each in plan.constraints)
        beam = Live(never, jnp.int32(plan.bos_id), tokens, no, coverage, states)
        live = _repeat(beam, plan.beam)
        kept = max(plan.awaited, plan.returned)
        finished = _repeat(Finished(never, tokens, zero, coverage.used_N, no), kept)
        return Beams(zero, live._replace(log_p=live.log_p.at[0].set(0)), finished, no)

    def advance(
        self, beams: Beams, logits_KxV: jax.Array, penalty_K: jax.Array | None
    ) -> tuple[jax.Array, Beams]:
        """Returns each new beam's parent, and the beams. Once done, the result stays as it is."""
        plan, (position, live, *_) = self.plan, beams
        scores_KxV = jax.vmap(self._scores, (0, 0, None))(live, logits_KxV, position)
        before_K = live.log_p - jax.nn.logsumexp(logits_KxV, axis=-1)
        # Scaled so that the later division by length leaves the model's penalty whole.
        cost_K = (
            jnp.zeros(plan.beam) if penalty_K is None else penalty_K * self._divisor(position + 1)
        )
        total_K, parents, tokens, stuck_K = _top_k(scores_KxV, before_K - cost_K)
        logit_K = logits_KxV[parents, tokens]
        log_p_K = jnp.where(total_K > -jnp.inf, before_K[parents] + logit_K, -jnp.inf)
        credit_K = jnp.where(total_K > -jnp.inf, total_K + cost_K[parents] - log_p_K, 0)
        if plan.first_id is not None:
            tokens = jnp.where(position == 0, plan.first_id, tokens)
            log_p_K = jnp.where(position == 0, live.log_p, log_p_K)

        endings = self._endings(beams, logits_KxV, before_K, total_K, stuck_K, cost_K)
        finished = jax.tree.map(lambda *x: jnp.concatenate(x), beams.finished, endings)
        finished = take(finished, _largest(finished.score, len(beams.finished.score))[1])

        live = take(live, parents)
        live = Live(
            log_p=log_p_K,
            last=tokens,
            tokens_T=jnp.where(
                jnp.arange(plan.max_length) == position, tokens[:, None], live.tokens_T
            ),
            has_text=live.has_text | self.traits.visible[tokens],
            coverage=jax.vmap(self.reward.advance)(live.coverage, tokens, credit_K),
            constraints=tuple(
                jax.vmap(functools.partial(each.advance, self.context))(
                    state, tokens, ~live.has_text
                )
                for each, state in zip(plan.constraints, live.constraints, strict=True)
            ),
        )
        done = beams.done | (position == plan.max_length) | self._may_stop(live, finished, position)
        return parents, Beams(position + ~done, live, finished, done)

    def _divisor(self, length: Any) -> jax.Array:
        """An offset of 5 makes it the length penalty of Wu et al. (2016)."""
        offset = self.plan.length_offset
        return ((offset + length) / (offset + 1)) ** self.query.alpha

    def _scores(self, beam: Live, logits_V: jax.Array, position: jax.Array) -> jax.Array:
        """Each token's logit and reward, for a beam that goes on."""
        traits = self.traits
        last_chance = ~beam.has_text & (position == self.plan.max_length - 1)
        allowed_V = ~(traits.control | traits.eos) & (traits.visible | ~last_chance)
        scores_V = self.reward.add(beam.coverage, logits_V, allowed_V)
        for constraint, state in zip(self.plan.constraints, beam.constraints, strict=True):
            scores_V = constraint.ban(self.context, state, scores_V)
        return scores_V

    def _endings(
        self,
        beams: Beams,
        logits_KxV: jax.Array,
        before_K: jax.Array,
        going_on_K: jax.Array,
        stuck_K: jax.Array,
        cost_K: jax.Array,
    ) -> Finished:
        """The beams that end here. An ending competes for a place like any other token."""
        plan, live, position = self.plan, beams.live, beams.position
        at_limit, length = position == plan.max_length, position + 1
        eos_K = logits_KxV[:, jnp.argmax(self.traits.eos)]
        credit_K, used_KxN = jax.vmap(self.reward.end)(live.coverage)
        # A beam with nothing left to say may end early.
        may_end_K = live.has_text & ((position >= self.query.min_length) | stuck_K) & ~beams.done
        log_p_K = jnp.where(at_limit, live.log_p, before_K + eos_K)
        total_K = jnp.where(may_end_K, log_p_K + credit_K - cost_K, -jnp.inf)
        if plan.stopping == "exact":
            placed_K = total_K >= going_on_K[-1]
        else:  # In Transformers, endings compete with each other too.
            # XLA may compute a value twice and round it two ways, so none is compared with itself.
            others_KxK = (total_K > total_K[:, None]) & ~jnp.eye(plan.beam, dtype=bool)
            ahead_K = others_KxK.sum(-1) + jnp.sum(going_on_K > total_K[:, None], axis=-1)
            placed_K = ahead_K < plan.beam
            length -= at_limit & (not plan.forces_end)
        return Finished(
            score=jnp.where(placed_K | at_limit, total_K, -jnp.inf) / self._divisor(length),
            tokens_T=live.tokens_T,
            length=jnp.full(plan.beam, position),
            used_N=used_KxN,
            truncated=at_limit & (eos_K < jnp.where(self.traits.eos, -jnp.inf, logits_KxV).max(-1)),
        )

    def _may_stop(self, live: Live, finished: Finished, position: jax.Array) -> jax.Array:
        plan, worst = self.plan, finished.score[self.plan.awaited - 1]
        if plan.stopping == "exact":
            # No live beam can score more: log p only falls, but every keyword may yet be earned.
            total = live.log_p.max() + self.reward.ceiling
            return worst >= total / self._divisor(
                jnp.where(total > 0, position + 2, plan.max_length + 1)
            )
        best = jnp.max(live.log_p + live.coverage.credit) / self._divisor(position + 1)
        enough = worst > -jnp.inf if plan.stopping == "early" else worst >= best
        # Without a forced end, Transformers finishes the cut summaries on this same step.
        return enough & (plan.forces_end | (position + 1 < plan.max_length))


def _top_k(scores_KxV: jax.Array, offsets_K: jax.Array) -> tuple[jax.Array, ...]:
    """The K best of scores + offsets, their beams and tokens, and the beams with no finite score.

    The K best lie in the K blocks with the highest maxima, and a maximum is cheaper than a sort.
    """
    beams, vocab_size = scores_KxV.shape
    size = min(_BLOCK, vocab_size)
    padded = jnp.pad(scores_KxV, ((0, 0), (0, -vocab_size % size)), constant_values=-jnp.inf)
    blocks = padded.reshape(beams, -1, size)
    maxima = blocks.max(-1)
    _, best = _largest((maxima + offsets_K[:, None]).ravel(), beams)
    parents, starts = jnp.divmod(best, blocks.shape[1])
    totals, best = _largest((blocks[parents, starts] + offsets_K[parents, None]).ravel(), beams)
    block, inside = jnp.divmod(best, size)
    tokens = jnp.minimum(starts[block] * size + inside, vocab_size - 1)
    return totals, parents[block], tokens, maxima.max(-1) == -jnp.inf


def _largest(x: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
    # If XLA merges a later slice into top_k, it no longer knows the pattern and sorts everything.
    return jax.lax.optimization_barrier(tuple(jax.lax.top_k(x, count)))


def take(tree: Any, rows: jax.Array) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def _repeat(tree: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *jnp.shape(leaf))), tree)
