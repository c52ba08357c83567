"""The Transformer's encoder and decoder layers.

Each `__call__` reads whole sequences, and each `step` reads one token for each beam of a search.
Shapes: B articles, K beams, S article tokens, T summary tokens, L either of those, D width, H
heads, E width of a head, N taps of the copy path.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import linen as nn

from catjax.models.interface import History, State
from catjax.models.kernels import attention
from catjax.models.kernels.attention import merge_heads, split_heads
from catjax.models.kernels.cache import Cache, TiledCache, make_cache
from catjax.models.kernels.int8_cache import Int8Cache
from catjax.models.kernels.linear import Linear
from catjax.models.transformer import copy_path
from catjax.models.transformer.config import TransformerConfig
from catjax.models.transformer.positions import rotate

AnyCache = Cache | TiledCache | Int8Cache


def _exact_gelu(x: jax.Array) -> jax.Array:
    """Returns x Φ(x). `nn.gelu` computes it with erfc, which takes a CPU several times as long."""
    return (x * (0.5 + 0.5 * jax.lax.erf(x.astype(jnp.float32) * 0.5**0.5))).astype(x.dtype)


_ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": nn.relu,
    "gelu": functools.partial(nn.gelu, approximate=True),
    "exact_gelu": _exact_gelu,
}


def make_norm(config: TransformerConfig, scale: float = 1.0, name: str | None = None) -> nn.Module:
    """Returns the config's LayerNorm or RMSNorm, with its learned scale starting at `scale`."""
    kind = nn.RMSNorm if config.norm == "rms" else nn.LayerNorm
    init = nn.initializers.constant(scale)
    return kind(config.norm_epsilon, config.dtype, scale_init=init, name=name)


def _dense(
    config: TransformerConfig, width: int, init: nn.initializers.Initializer | None = None
) -> Linear:
    return Linear(width, config.bias, config.dtype, init or nn.initializers.lecun_normal())


def _to_heads(config: TransformerConfig, init: nn.initializers.Initializer | None = None) -> Linear:
    return _dense(config, config.heads * config.width_per_head, init)


def _scaled(config: TransformerConfig, queries: jax.Array) -> jax.Array:
    return queries * config.width_per_head**-0.5 if config.scale_attention else queries


def _branch_output(config: TransformerConfig) -> Linear:
    """Returns the last dense layer of a residual branch.

    With pre-norm it starts small, so that embeddings reach the output almost intact.
    """
    return _dense(config, config.width, nn.initializers.normal(0.02) if config.pre_norm else None)


class SelfAttention(nn.Module):
    """Multi-head self-attention, for the encoder or the decoder."""

    config: TransformerConfig

    def setup(self) -> None:
        self.query, self.key, self.value = (_to_heads(self.config) for _ in "qkv")
        self.out = _branch_output(self.config)

    def _project(self, x: jax.Array, positions: jax.Array) -> tuple[jax.Array, ...]:
        q, k, v = (split_heads(f(x), self.config.heads) for f in (self.query, self.key, self.value))
        if self.config.rotary:
            q, k = rotate(q, positions), rotate(k, positions)
        return _scaled(self.config, q), k, v

    def __call__(
        self, x_BxLxD: jax.Array, lengths_B: jax.Array | None, bias: jax.Array | None = None
    ) -> jax.Array:
        """Attends to the first `lengths_B` tokens of each row or, without lengths, causally."""
        q, k, v = self._project(x_BxLxD, jnp.arange(x_BxLxD.shape[1]))
        return self.out(
            merge_heads(attention.attend_sequences(q, k.mT, v, lengths_B, self.config, bias))
        )

    def in_windows(self, x_BxLxD: jax.Array, lengths_B: jax.Array, shifted: bool) -> jax.Array:
        """Attends within windows of `encoder_window` tokens, or a quarter more if `shifted`."""
        (rows, length, width), window = x_BxLxD.shape, self.config.encoder_window
        # Every second layer is shifted, so that information crosses the edges of the windows.
        window += window // 4 if shifted else 0
        x = jnp.pad(x_BxLxD, ((0, 0), (0, -length % window), (0, 0)))
        lengths_BxW = jnp.clip(lengths_B[:, None] - jnp.arange(0, length, window), 1, window)
        y = self(x.reshape(-1, window, width), lengths_BxW.reshape(-1))
        return y.reshape(rows, -1, width)[:, :length]

    def step(
        self, x_BxKxD: jax.Array, past: AnyCache, history: History, bias: jax.Array | None
    ) -> tuple[jax.Array, AnyCache]:
        """Writes each beam's latest token to the cache, and returns the output and the new cache.

        An article's K beams are K queries to one cache, and each sees only its own slots.
        """
        q, k, v = self._project(x_BxKxD, history.positions_BxK[:, None])
        past = past.write(history.slots_BxK, k, v)
        y = past.attend(q, history.visible_BxKxC[:, None], bias)
        return self.out(merge_heads(y)), past


class CrossAttention(nn.Module):
    """The decoder's attention to the article, which is equation 2 of the Copy and Transform paper.

    With `copy_attention` it is equation 3, which has no value projection. With `taps` it is the
    copy path, which `copy_path.py` describes.
    """

    config: TransformerConfig
    taps: int  # The length of the copy path's filters, or 0 for a plain layer.

    def setup(self) -> None:
        config, width = self.config, self.config.width

        def projection(gain: float) -> Linear:
            return _to_heads(config, copy_path.identity(gain) if self.taps else None)

        self.query = projection(copy_path.QUERY_KEY_GAIN)
        self.key = projection(copy_path.QUERY_KEY_GAIN)
        if not config.copy_attention:
            self.value = projection(1.0)
        if self.taps:
            self.out = _dense(config, width, copy_path.identity(copy_path.OUTPUT_GAIN))
            self.filters = self.param("filters", copy_path.init_filters, self.taps, width)
        else:
            self.out = _branch_output(config)

    def keys_and_values(self, encoded_BxSxD: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Returns the encoded article's keys and values, each BxHxSxE."""
        x = encoded_BxSxD
        keys = self.key(copy_path.apply_filter(self.filters[1], x, delay=1) if self.taps else x)
        values = x if self.config.copy_attention else self.value(x)
        return split_heads(keys, self.config.heads), split_heads(values, self.config.heads)

    def _queries(self, x: jax.Array) -> jax.Array:
        return split_heads(_scaled(self.config, self.query(x)), self.config.heads)

    def __call__(
        self, x_BxTxD: jax.Array, encoded_BxSxD: jax.Array, lengths_B: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns the output, BxTxD, and the first head's log attention, BxTxS.

        The second is for a pointer. XLA computes it only if it is used. Each article may have
        several adjacent rows of `x`, which then share its keys and values.
        """
        if self.taps:
            x_BxTxD = copy_path.apply_filter(self.filters[0], x_BxTxD, delay=0)
        articles, length, width = encoded_BxSxD.shape
        q = self._queries(x_BxTxD.reshape(articles, -1, width))
        k, v = self.keys_and_values(encoded_BxSxD)
        y = self.out(merge_heads(attention.attend_sequences(q, k.mT, v, lengths_B, self.config)))
        log_attention = attention.log_weights(q[:, 0], k[:, 0].mT, lengths_B)
        return y.reshape(x_BxTxD.shape), log_attention.reshape(len(x_BxTxD), -1, length)

    def step(
        self, x_BxKxD: jax.Array, recent: jax.Array, article: AnyCache, lengths_B: jax.Array
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Returns each beam's output, its first head's log attention, and the new `recent`.

        `recent` is BxKxNxD, and holds the last N inputs for the copy path's filter, newest first.
        An article's K beams are K queries, so they share one copy of its keys and values.
        """
        if self.taps:
            recent = jnp.concatenate([x_BxKxD[:, :, None], recent[:, :, :-1]], axis=2)
            x_BxKxD = (self.filters[0].astype(recent.dtype) * recent).sum(axis=2)
        visible = jnp.arange(article.length) < lengths_B[:, None, None, None]
        q = self._queries(x_BxKxD)
        y = self.out(merge_heads(article.attend(q, visible)))
        return y, attention.log_weights(q[:, 0], article.first_head(), lengths_B), recent


class Mlp(nn.Module):
    """The feed-forward block. With `gated_mlp`, the activation of `gate` multiplies `up`."""

    config: TransformerConfig

    def setup(self) -> None:
        self.up, self.down = _dense(self.config, self.config.mlp_width), _branch_output(self.config)
        if self.config.gated_mlp:
            self.gate = _dense(self.config, self.config.mlp_width)

    def __call__(self, x: jax.Array) -> jax.Array:
        activation, up = _ACTIVATIONS[self.config.activation], self.up(x)
        return self.down(activation(self.gate(x)) * up if self.config.gated_mlp else activation(up))


class Residual(nn.Module):
    """The residual connection, dropout and norm around a branch, such as attention."""

    config: TransformerConfig

    def setup(self) -> None:
        self.norm = make_norm(self.config)
        self.dropout = nn.Dropout(self.config.dropout)

    def enter(self, x: jax.Array) -> jax.Array:
        """Returns the branch's input, which is normalized only with pre-norm."""
        return self.norm(x) if self.config.pre_norm else x

    def leave(self, x: jax.Array, branch: jax.Array, train: bool = False) -> jax.Array:
        """Adds the branch's output to `x`, and normalizes the sum unless it is pre-norm."""
        x = x + self.dropout(branch, deterministic=not train)
        return x if self.config.pre_norm else self.norm(x)


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward block. `shifted` is as in `SelfAttention.in_windows`."""

    config: TransformerConfig
    shifted: bool

    def setup(self) -> None:
        self.attention, self.around_attention = SelfAttention(self.config), Residual(self.config)
        self.mlp, self.around_mlp = Mlp(self.config), Residual(self.config)

    def __call__(
        self, x: jax.Array, lengths_B: jax.Array, bias: jax.Array | None, train: bool
    ) -> jax.Array:
        y = self.around_attention.enter(x)
        if self.config.encoder_window:
            y = self.attention.in_windows(y, lengths_B, self.shifted)
        else:
            y = self.attention(y, lengths_B, bias)
        x = self.around_attention.leave(x, y, train)
        return self.around_mlp.leave(x, self.mlp(self.around_mlp.enter(x)), train)

    def infer(self, x: jax.Array, lengths_B: jax.Array, bias: jax.Array | None) -> jax.Array:
        """Runs the layer without dropout."""
        return self(x, lengths_B, bias, False)


class DecoderLayer(nn.Module):
    """Causal self-attention, cross-attention to the article, and a feed-forward block."""

    config: TransformerConfig
    taps: int

    def setup(self) -> None:
        config = self.config
        self.attention, self.around_attention = SelfAttention(config), Residual(config)
        self.cross, self.around_cross = CrossAttention(config, self.taps), Residual(config)
        self.mlp, self.around_mlp = Mlp(config), Residual(config)

    def __call__(
        self,
        x: jax.Array,
        encoded_BxSxD: jax.Array,
        lengths_B: jax.Array,
        bias: jax.Array | None,
        train: bool,
    ) -> tuple[jax.Array, jax.Array]:
        """Returns the output, BxTxD, and the log attention of the first cross-attention head."""
        y = self.attention(self.around_attention.enter(x), None, bias)
        x = self.around_attention.leave(x, y, train)
        y, log_attention = self.cross(self.around_cross.enter(x), encoded_BxSxD, lengths_B)
        x = self.around_cross.leave(x, y, train)
        return self.around_mlp.leave(x, self.mlp(self.around_mlp.enter(x)), train), log_attention

    def read_article(self, encoded_BxSxD: jax.Array) -> AnyCache:
        """Returns the keys and values of the article, which every step of a search attends to."""
        return self._cache(*self.cross.keys_and_values(encoded_BxSxD))

    def init_state(self, rows: int, beams: int, slots: int) -> State:
        """Returns zeros for each beam's recent inputs to the copy path, and an empty cache."""
        config = self.config
        past = jnp.zeros((rows, config.heads, slots, config.width_per_head), config.dtype)
        recent = jnp.zeros((rows, beams, self.taps, config.width), config.dtype)
        return State(recent, self._cache(past, past))

    def _cache(self, keys: jax.Array, values: jax.Array) -> AnyCache:
        if self.config.platform == "cpu" and self.cross.key.is_int8:
            return Int8Cache.of(keys, values)
        return make_cache(keys, values, self.config.platform)

    def step(
        self,
        x: jax.Array,
        state: State,
        article: AnyCache,
        lengths_B: jax.Array,
        history: History,
        bias: jax.Array | None,
    ) -> tuple[jax.Array, jax.Array, State]:
        """Returns what `__call__` does, for each beam's latest token, and the new state."""
        y, past = self.attention.step(self.around_attention.enter(x), state.cache, history, bias)
        x = self.around_attention.leave(x, y)
        y = self.around_cross.enter(x)
        y, log_attention, recent = self.cross.step(y, state.beams, article, lengths_B)
        x = self.around_cross.leave(x, y)
        x = self.around_mlp.leave(x, self.mlp(self.around_mlp.enter(x)))
        return x, log_attention, State(recent, past)
