"""The extractor of Sentence Rewriting (Chen and Bansal 2018), which picks sentences in turn.

Shapes: B articles, S article tokens, N sentences, M picks, D width of an encoded sentence. Where
the extractor chooses, there is one more entry after the sentences, which stands for "stop".
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.pointer.recurrence import AdditiveAttention, BiLstm, Lstm, dense, scan
from catjax.models.rewriting.config import RewritingConfig

_WINDOWS = (3, 4, 5)  # The widths, in tokens, of the convolutions that encode a sentence.


class Picks(NamedTuple):
    """The index and log-probability of each pick. After a "stop", every pick is "stop"."""

    sentences_BxM: jax.Array
    log_p_BxM: jax.Array
    #: The critic's estimate of the discounted rewards from each pick on.
    values_BxM: jax.Array


class Pointer(nn.Module):
    """An LSTM over the sentences picked so far, whose output attends to all the sentences."""

    width: int
    dtype: str

    def setup(self) -> None:
        self.lstm = Lstm(self.width, self.dtype)
        self.glimpse = AdditiveAttention(self.width, self.dtype)

    def __call__(
        self, state: Any, last_BxD: jax.Array, keys: jax.Array, real_BxN: jax.Array
    ) -> tuple[Any, jax.Array]:
        """Reads the last pick, and returns the new state and the attention's context vector."""
        state = self.lstm(state, last_BxD)
        weights = jnp.exp(self.glimpse(state.hidden[:, None], keys, real_BxN[:, None]))
        return state, weights @ keys


class Extractor(nn.Module):
    """A sentence encoder, an actor that picks sentences, and a critic that predicts rewards."""

    config: RewritingConfig
    vocab_size: int

    def setup(self) -> None:
        width, dtype = self.config.width, self.config.dtype
        self.embed = nn.Embed(self.vocab_size, self.config.embedding_width)
        self.filters = [dense(width // 2, dtype) for _ in _WINDOWS]
        self.encoder = BiLstm(width, dtype)
        self.start, self.stop = (
            self.param(name, nn.initializers.normal(0.1), 2 * width) for name in ("start", "stop")
        )
        self.actor, self.choice = Pointer(width, dtype), AdditiveAttention(width, dtype)
        self.critic, self.value = Pointer(width, dtype), dense(1, "float32")

    def __call__(
        self,
        article_BxS: jax.Array,
        sentence_BxS: jax.Array,
        real_BxN: jax.Array,
        noise_BxMxN: jax.Array | None,
        forced_BxM: jax.Array | None = None,
    ) -> Picks:
        """Picks, M times, the sentence with the highest log-probability plus noise.

        Without noise it stops only if "stop" has a probability above 0.5. The probability of
        continuing is spread over many sentences, so the argmax would stop too early.

        Args:
            article_BxS: The token ids.
            sentence_BxS: The index of each token's sentence.
            real_BxN: Marks the sentences that are not padding.
            noise_BxMxN: Gumbel noise to sample, or None to pick greedily. It includes "stop".
            forced_BxM: Picks to make instead, for teacher forcing.
        """
        rows, stop = real_BxN.shape
        states = self.encoder(self._sentences(article_BxS, sentence_BxS, stop), real_BxN)[1]
        states = jnp.concatenate([states, jnp.tile(self.stop, (rows, 1, 1))], axis=1)
        real = jnp.pad(real_BxN, ((0, 0), (0, 1)), constant_values=True)
        frozen = jax.lax.stop_gradient  # The critic's loss does not update the encoder.
        actor_keys, choice_keys = self.actor.glimpse.key(states), self.choice.key(states)
        critic_keys, is_stop = self.critic.glimpse.key(frozen(states)), jnp.arange(stop + 1) == stop

        def step(model: Extractor, carry: Any, at: Any) -> tuple[Any, Picks]:
            (actor, critic, last, allowed), (_, noise, forced) = carry, at
            actor, actor_context = model.actor(actor, last, actor_keys, real)
            critic, critic_context = model.critic(critic, frozen(last), critic_keys, real)
            log_p = model.choice(actor_context, choice_keys, allowed[:, None])[:, 0]
            if forced is not None:
                pick = forced
            elif noise is not None:
                pick = jnp.argmax(log_p + noise, -1)
            else:
                pick = jnp.where(log_p[:, stop] > jnp.log(0.5), stop, log_p[:, :stop].argmax(-1))
            chosen = jnp.arange(stop + 1) == pick[:, None]
            if forced is None:  # No sentence is picked twice.
                allowed = allowed & ~chosen & (pick != stop)[:, None]
            allowed |= is_stop  # "Stop" is allowed from the second pick on.
            found = Picks(pick, log_p.sum(-1, where=chosen), model.value(critic_context)[:, 0, 0])
            return (actor, critic, states[jnp.arange(rows), pick], allowed), found

        empty = self.actor.lstm.zeros(rows)
        first = empty, empty, jnp.tile(self.start, (rows, 1)), real & ~is_stop
        steps_BxM = jnp.zeros((rows, self.config.extracted_sentences))  # Sets the scan's length.
        return scan(self, step, first, (steps_BxM, noise_BxMxN, forced_BxM))[1]

    def _sentences(self, article_BxS: jax.Array, sentence_BxS: jax.Array, count: int) -> jax.Array:
        """Returns a vector for each sentence: the maxima of convolutions that stay inside it."""
        x = self.embed(article_BxS) * self.config.embedding_width**0.5
        ahead = [
            jnp.roll(x, -n, 1) * (jnp.roll(sentence_BxS, -n, 1) == sentence_BxS)[..., None]
            for n in range(max(_WINDOWS))
        ]
        windows = (jnp.concatenate(ahead[:n], -1) for n in _WINDOWS)
        features = jnp.concatenate([f(w) for f, w in zip(self.filters, windows, strict=True)], -1)
        maxima = jax.vmap(lambda x, i: jax.ops.segment_max(x, i, count))(features, sentence_BxS)
        return nn.relu(maxima)
