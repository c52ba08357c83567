"""One step of the beam search for one article: which beams continue, which end, and when to stop.

The search looks for the summary y of the article x with the highest

    (log p(y | x) + reward(y)) / length_penalty(y) - the model's penalty.

The sum in brackets is s(x, y) in section 3.3 of the Copy and Transform paper, where the reward is β
for each keyword that y uses. With `alpha` at 0, and a model that has no coverage penalty, it is the
whole score. A "total" here is a score before its division by the length penalty.

A summary's length and log p include its end token. A summary that reaches the length limit does not
pay for that token, since any very short summary would otherwise beat a truncated one.

Length requirements change which beams are kept and how a summary ends (see `lengths.py`). A splice
cost is subtracted from log p (see `splices.py`).

Shapes: K beams, T summary tokens, V vocabulary, N positions in the keyword table.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from catjax.decoding.search.constraints import Context, WordConstraint
from catjax.decoding.search.lengths import Count
from catjax.decoding.search.plan import Finished, Plan
from catjax.decoding.search.reward import KeywordReward, KeywordState
from catjax.decoding.search.splices import Alignment
from catjax.decoding.search.tokens import TokenProperties

_BLOCK = 128  # How many tokens are in each of the blocks that `_top_k` ranks.


class Live(NamedTuple):
    """The K unfinished summaries of an article. Every array has K as its first axis."""

    log_p: jax.Array  # Without the reward. It is minus infinity for an empty beam.
    last: jax.Array  # The latest token, which the model reads next.
    tokens_T: jax.Array
    has_text: jax.Array  # Whether any token so far prints something.
    keywords: KeywordState
    constraints: tuple[Any, ...]  # The state of each constraint.
    counts: Count | None  # Of words and sentences, if there are length requirements.
    alignment: Alignment | None  # With the article, if splicing has a cost.


class Beams(NamedTuple):
    """The state of one article's search: its live beams and its best finished summaries."""

    position: jax.Array  # How many tokens each live beam has.
    live: Live
    finished: Finished
    done: jax.Array


class BeamStep:
    """Starts and advances the beams of one article. `loop.py` maps it over a batch."""

    def __init__(self, query: Any, properties: TokenProperties, plan: Plan) -> None:
        self.query, self.properties, self.plan = query, properties, plan
        self.keyword_reward = KeywordReward(query.keywords, properties)
        self.context = Context(query.article_S, query.article_length, properties, plan.max_length)
        self.constraints = (*plan.constraints, *([] if query.bans is None else [query.bans]))
        self.lengths, self.splices = query.lengths, query.splices
        self.max_length = jnp.minimum(query.max_length, plan.max_length)

    def start(self) -> Beams:
        """Returns beams with no tokens, and no finished summaries.

        Only the first beam has a finite log p, or the first step would pick one token K times.
        """
        plan, keywords = self.plan, self.keyword_reward.start()
        tokens, no = jnp.zeros(plan.max_length, jnp.int32), jnp.array(False)
        minus_inf, zero = jnp.float32(-jnp.inf), jnp.int32(0)
        states = tuple(each.start(self.context) for each in self.constraints)
        counts = self.lengths and self.lengths.start()
        alignment = self.splices and self.splices.start()
        beam = Live(
            minus_inf, jnp.int32(plan.bos_id), tokens, no, keywords, states, counts, alignment
        )
        live = _repeat(beam, plan.beam)
        kept = max(plan.n_required, plan.n_returned)
        finished = _repeat(Finished(minus_inf, tokens, zero, keywords.used_N, no), kept)
        return Beams(zero, live._replace(log_p=live.log_p.at[0].set(0)), finished, no)

    def advance(
        self, beams: Beams, logits_KxV: jax.Array, penalty_K: jax.Array | None
    ) -> tuple[jax.Array, Beams]:
        """Extends the beams by one token, and collects the summaries that end instead.

        Args:
            beams: The state so far. Once it is done, its finished summaries no longer change.
            logits_KxV: The model's logits for the next token of each live beam.
            penalty_K: What the model subtracts from each beam's score, such as a coverage
                penalty, or None.

        Returns:
            The index of the old beam that each new beam extends, of shape K, and the new state.
        """
        plan, (position, live, *_) = self.plan, beams
        # 1. Score all K x V continuations. A continuation's total is the sum of three arrays:
        # scores_KxV has the token's logit and the reward, offset_K has the beam's log p less the
        # softmax's normalizer, and -cost_K has the model's penalty.
        offset_K = live.log_p
        if self.lengths:  # The length constraint needs normalized log-probabilities.
            logits_KxV = jax.nn.log_softmax(logits_KxV)
        else:
            offset_K -= jax.nn.logsumexp(logits_KxV, axis=-1)
        if self.splices:  # From here on, the cost counts as a part of log p.
            logits_KxV -= jax.vmap(self.splices.costs, (None, 0))(self.properties, live.alignment)
        unconstrained_KxV = logits_KxV
        if self.lengths:
            logits_KxV = jax.vmap(self.lengths.penalize)(live.counts, unconstrained_KxV)
        scores_KxV = jax.vmap(self._scores, (0, 0, None))(live, logits_KxV, position)
        cost_K = jnp.zeros(plan.beam)
        if penalty_K is not None:  # Scaled up, since the total is divided by the length penalty.
            cost_K = penalty_K * self._length_penalty(position + 1)

        # 2. Keep the K best, [K, V] -> [K], and split each total into log p and reward again.
        total_K, parents, tokens, stuck_K = _top_k(scores_KxV, offset_K - cost_K)
        if self.lengths:
            totals_KxV = scores_KxV + (offset_K - cost_K)[:, None]
            reserved = self.lengths.reserved(live.counts, totals_KxV, parents[0])
            total_K, parents, tokens = _keep(totals_KxV, total_K, parents, tokens, *reserved)
        logit_K = logits_KxV[parents, tokens]
        log_p_K = jnp.where(total_K > -jnp.inf, offset_K[parents] + logit_K, -jnp.inf)
        reward_K = jnp.where(total_K > -jnp.inf, total_K + cost_K[parents] - log_p_K, 0)
        if plan.first_id is not None:  # A forced first token has probability 1.
            tokens = jnp.where(position == 0, plan.first_id, tokens)
            log_p_K = jnp.where(position == 0, live.log_p, log_p_K)

        # 3. Score each old beam as if it ended here, add those K to the finished summaries, and
        # keep as many of the best as there were before.
        if self.lengths:
            endings = self._constrained_endings(beams, unconstrained_KxV, stuck_K, cost_K)
        else:
            endings = self._endings(beams, logits_KxV, offset_K, total_K, stuck_K, cost_K)
        finished = jax.tree.map(lambda *x: jnp.concatenate(x), beams.finished, endings)
        finished = take(finished, _largest(finished.score, len(beams.finished.score))[1])

        # 4. Give each new beam its parent's state, [K, ...] -> [K, ...], and append its token.
        live = take(live, parents)
        live = Live(
            log_p=log_p_K,
            last=tokens,
            tokens_T=jnp.where(
                jnp.arange(plan.max_length) == position, tokens[:, None], live.tokens_T
            ),
            has_text=live.has_text | self.properties.visible[tokens],
            keywords=jax.vmap(self.keyword_reward.advance)(live.keywords, tokens, reward_K),
            constraints=tuple(
                jax.vmap(functools.partial(each.advance, self.context))(
                    state, tokens, ~live.has_text
                )
                for each, state in zip(self.constraints, live.constraints, strict=True)
            ),
            counts=self.lengths and jax.vmap(self.lengths.advance)(live.counts, tokens, logit_K),
            alignment=self.splices
            and jax.vmap(self.splices.advance, (None, 0, 0))(
                self.properties, live.alignment, tokens
            ),
        )

        # 5. Stop at the length limit, or when the stopping rule says so.
        done = beams.done | (position == self.max_length) | self._may_stop(live, finished, position)
        return parents, Beams(position + ~done, live, finished, done)

    def _length_penalty(self, length: Any) -> jax.Array:
        """Returns length ** alpha or, with an offset of 5, the penalty of Wu et al. (2016)."""
        offset = self.plan.length_offset
        return ((offset + length) / (offset + 1)) ** self.query.alpha

    def _scores(self, beam: Live, logits_V: jax.Array, position: jax.Array) -> jax.Array:
        """Returns, for each token, its logit plus the reward that the beam would then have.

        Banned tokens score minus infinity. So does the end token, which `_endings` scores.
        """
        properties = self.properties
        # A summary is never empty, so a beam with no text yet must print its last token.
        is_last = position == self.max_length - 1
        last_chance = ~beam.has_text & is_last
        allowed_V = ~(properties.control | properties.eos) & (properties.visible | ~last_chance)
        scores_V = self.keyword_reward.add(beam.keywords, logits_V, allowed_V)
        for constraint, state in zip(self.constraints, beam.constraints, strict=True):
            before_V, scores_V = scores_V, constraint.ban(self.context, state, scores_V)
            if isinstance(constraint, WordConstraint):  # No token can follow to change the word.
                scores_V = jnp.where(is_last & (scores_V < before_V), -jnp.inf, scores_V)
        return scores_V

    def _may_end(self, beams: Beams) -> jax.Array:
        """Marks the beams that have some text, and whose last word no constraint forbids."""
        may_end_K = beams.live.has_text & ~beams.done
        for constraint, state in zip(self.constraints, beams.live.constraints, strict=True):
            if isinstance(constraint, WordConstraint):
                may_end_K &= jax.vmap(functools.partial(constraint.may_end, self.context))(state)
        return may_end_K

    def _endings(
        self,
        beams: Beams,
        logits_KxV: jax.Array,
        offset_K: jax.Array,
        continued_K: jax.Array,
        stuck_K: jax.Array,
        cost_K: jax.Array,
    ) -> Finished:
        """Returns each live beam as a finished summary, scoring minus infinity if it may not end.

        Before the length limit, a beam ends only if its end token ranks among the K best
        candidates. `continued_K` has the totals of the K best continuations, best first.
        """
        plan, live, position = self.plan, beams.live, beams.position
        at_limit, length = position == self.max_length, position + 1
        eos_K = logits_KxV[:, jnp.argmax(self.properties.eos)]
        reward_K, used_KxN = jax.vmap(self.keyword_reward.end)(live.keywords)
        # A beam whose every continuation is banned may end before the minimum length.
        may_end_K = self._may_end(beams) & ((position >= self.query.min_length) | stuck_K)
        log_p_K = jnp.where(at_limit, live.log_p, offset_K + eos_K)
        total_K = jnp.where(may_end_K, log_p_K + reward_K - cost_K, -jnp.inf)
        if plan.stopping == "exact":
            in_top_K = total_K >= continued_K[-1]
        else:  # In Hugging Face Transformers, endings compete with each other too.
            # XLA may compute a value twice and round it two ways, so none is compared with itself.
            others_KxK = (total_K > total_K[:, None]) & ~jnp.eye(plan.beam, dtype=bool)
            ahead_K = others_KxK.sum(-1) + jnp.sum(continued_K > total_K[:, None], axis=-1)
            in_top_K = ahead_K < plan.beam
            length -= at_limit & (not plan.forces_end)
        best_other_K = jnp.where(self.properties.eos, -jnp.inf, logits_KxV).max(-1)
        return Finished(
            score=jnp.where(in_top_K | at_limit, total_K, -jnp.inf) / self._length_penalty(length),
            tokens_T=live.tokens_T,
            length=jnp.full(plan.beam, position),
            used_N=used_KxN,
            # A summary is truncated only if the end token was not the most probable one.
            truncated=at_limit & (eos_K < best_other_K),
        )

    def _constrained_endings(
        self, beams: Beams, log_p_KxV: jax.Array, stuck_K: jax.Array, cost_K: jax.Array
    ) -> Finished:
        """Like `_endings`, but a beam of any rank may end where the length constraint allows."""
        live, position = beams.live, beams.position
        end_K, truncated_K = jax.vmap(self.lengths.end, (0, 0, None, 0))(
            live.counts,
            log_p_KxV,
            position < self.query.min_length,
            stuck_K | (position == self.max_length),
        )
        reward_K, used_KxN = jax.vmap(self.keyword_reward.end)(live.keywords)
        total_K = jnp.where(self._may_end(beams), live.log_p + end_K + reward_K - cost_K, -jnp.inf)
        score_K = total_K / self._length_penalty(position + 1)
        return Finished(
            score_K, live.tokens_T, jnp.full(self.plan.beam, position), used_KxN, truncated_K
        )

    def _may_stop(self, live: Live, finished: Finished, position: jax.Array) -> jax.Array:
        """Returns whether enough good summaries have finished, by the rule `plan.stopping`."""
        plan, worst = self.plan, finished.score[self.plan.n_required - 1]
        if plan.stopping == "exact":
            # This bounds the score of any live beam: its log p can only fall, it may yet use every
            # keyword, and it may end at whichever length favours it most.
            total = live.log_p.max() + self.keyword_reward.maximum
            return worst >= total / self._length_penalty(
                jnp.where(total > 0, position + 2, self.max_length + 1)
            )
        best = jnp.max(live.log_p + live.keywords.reward) / self._length_penalty(position + 1)
        enough = worst > -jnp.inf if plan.stopping == "early" else worst >= best
        # Without a forced end token, Transformers finishes the summaries that reach the limit on
        # this same step. Here that takes one more step, so the search must not stop before it.
        return enough & (plan.forces_end | (position + 1 < self.max_length))


def _top_k(scores_KxV: jax.Array, offsets_K: jax.Array) -> tuple[jax.Array, ...]:
    """Finds the K highest of the K x V sums `scores_KxV + offsets_K`.

    Returns those sums, best first, with their beams and their tokens, and marks the old beams that
    have no finite score. All four have the shape K.

    Each beam's scores are split into blocks. The K highest sums lie in the K blocks with the
    highest maxima, so only those are ranked. A maximum is much cheaper than a sort.
    """
    beams, vocab_size = scores_KxV.shape
    # A size that divides the vocabulary saves copying the scores to pad them.
    sizes = range(min(_BLOCK, vocab_size), 0, -1)
    size = next((n for n in sizes[: _BLOCK // 2] if vocab_size % n == 0), sizes[0])
    padded = jnp.pad(scores_KxV, ((0, 0), (0, -vocab_size % size)), constant_values=-jnp.inf)
    blocks = padded.reshape(beams, -1, size)
    maxima = blocks.max(-1)
    _, best = _largest((maxima + offsets_K[:, None]).ravel(), beams)
    parents, starts = jnp.divmod(best, blocks.shape[1])
    totals, best = _largest((blocks[parents, starts] + offsets_K[parents, None]).ravel(), beams)
    block, inside = jnp.divmod(best, size)
    tokens = jnp.minimum(starts[block] * size + inside, vocab_size - 1)
    return totals, parents[block], tokens, maxima.max(-1) == -jnp.inf


def _keep(
    totals_KxV: jax.Array,
    total_K: jax.Array,
    parents_K: jax.Array,
    tokens_K: jax.Array,
    parents_R: jax.Array,
    tokens_R: jax.Array,
) -> tuple[jax.Array, ...]:
    """Puts R reserved continuations among the K best, in place of the worst, unless they are there.

    Returns the totals, beams and tokens of the new K. A reserved beam of -1 means none.
    """
    total_R = jnp.where(parents_R >= 0, totals_KxV[parents_R, tokens_R], -jnp.inf)
    is_reserved_K = ((parents_K[:, None] == parents_R) & (tokens_K[:, None] == tokens_R)).any(-1)
    totals = jnp.append(total_R, jnp.where(is_reserved_K, -jnp.inf, total_K))
    kept = jnp.argsort(totals == -jnp.inf, stable=True)[: len(total_K)]
    parents, tokens = (
        jnp.append(jnp.maximum(parents_R, 0), parents_K),
        jnp.append(tokens_R, tokens_K),
    )
    return totals[kept], parents[kept], tokens[kept]


def _largest(x: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
    """Returns the `count` largest values, in descending order, and their indices."""
    # Without the barrier XLA may merge a later slice into top_k, and then sorts the whole array.
    return jax.lax.optimization_barrier(tuple(jax.lax.top_k(x, count)))


def take(tree: Any, rows: jax.Array) -> Any:
    """Indexes the first axis of every array in `tree` with `rows`."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def _repeat(tree: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *jnp.shape(leaf))), tree)
