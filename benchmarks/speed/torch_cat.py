"""CaT's loss in plain PyTorch, which the training benchmark times beside catjax's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from catjax.models.transformer.config import TransformerConfig


class Cat(torch.nn.Module):
    """A copy of catjax's Transformer, with the options that the shipped CaT configs use.

    `flat` holds catjax's parameters by their paths. The benchmark checks that the losses agree.
    """

    def __init__(self, config: TransformerConfig, flat: dict[str, Any], bos_id: int) -> None:
        super().__init__()
        self.config, self.bos_id = config, bos_id
        arrays = {
            k: np.array(x.T if k.endswith("kernel") else x, order="C") for k, x in flat.items()
        }
        self.p = torch.nn.ParameterDict({k: torch.tensor(x) for k, x in arrays.items()})

    def forward(self, batch: dict[str, Tensor], label_smoothing: float) -> Tensor:
        """Returns the mean cross-entropy of the batch's summary tokens."""
        config, summary = self.config, batch["summary_BxT"]
        lengths = batch["article_lengths_B"]
        x = self._embed(batch["article_BxS"])
        for i in range(config.encoder_layers):
            window = config.encoder_window + config.encoder_window // 4 * (i % 2)
            y = self._before(f"encoder_{i}/around_attention", x)
            y = self._windows(f"encoder_{i}/attention", y, lengths, window or x.shape[1])
            x = self._mlp(f"encoder_{i}", self._after(f"encoder_{i}/around_attention", x, y))
        encoded = self._norm("encoder_norm", x) if config.pre_norm else x

        x = self._embed(functional.pad(summary[:, :-1], (1, 0), value=self.bos_id))
        for i in range(config.decoder_layers):
            name, keys = f"decoder_{i}", encoded
            y = self._before(f"{name}/around_attention", x)
            y = self._attend(f"{name}/attention", y, y, y, None, config.rotary)
            x = self._after(f"{name}/around_attention", x, y)
            y = self._before(f"{name}/around_cross", x)
            if config.copy_taps and i < config.copy_layers:
                filters = self.p[f"{name}/cross/filters"]
                y, keys = _filter(filters[0], y, 0), _filter(filters[1], encoded, 1)
            y = self._attend(f"{name}/cross", y, keys, encoded, lengths, False)
            x = self._mlp(name, self._after(f"{name}/around_cross", x, y))
        x = self._norm("decoder_norm", x) if config.pre_norm else x

        bias = self.p["output_bias"] if config.output_bias else None
        logits = functional.linear(x, self.p["embed/embedding"], bias)
        if config.salience:
            logits = logits + self._salience(batch["article_BxS"], lengths, encoded, x)
        real = torch.arange(x.shape[1], device=x.device) < batch["summary_lengths_B"][:, None]
        targets = summary.where(real, -100).flatten()
        return functional.cross_entropy(
            logits.flatten(0, 1), targets, label_smoothing=label_smoothing
        )

    def _salience(self, article: Tensor, lengths: Tensor, encoded: Tensor, x: Tensor) -> Tensor:
        real = torch.arange(article.shape[1], device=x.device) < lengths[:, None]
        weights = real * torch.exp(2 + (encoded * self.p["salience/weight"]).sum(-1))
        sums = weights.new_zeros(len(article), len(self.p["embed/embedding"]))
        gate = 1 + (x * self.p["salience/gate"]).sum(-1, keepdim=True)
        return gate * sums.scatter_add(1, article, weights).log1p()[:, None]

    def _embed(self, ids: Tensor) -> Tensor:
        config = self.config
        x = functional.embedding(ids, self.p["embed/embedding"]) * config.width**0.5
        return self._drop(x + config.sinusoid_scale * _sinusoids(x))

    def _windows(self, name: str, x: Tensor, lengths: Tensor, window: int) -> Tensor:
        """Applies self-attention within each block of `window` consecutive tokens."""
        rows, length, width = x.shape
        x = functional.pad(x, (0, 0, 0, -length % window)).reshape(-1, window, width)
        starts = torch.arange(0, length, window, device=x.device)
        lengths = (lengths[:, None] - starts).clamp(1, window).flatten()
        y = self._attend(name, x, x, x, lengths, self.config.rotary)
        return y.reshape(rows, -1, width)[:, :length]

    def _attend(
        self, name: str, q: Tensor, k: Tensor, v: Tensor, lengths: Tensor | None, rotary: bool
    ) -> Tensor:
        """Applies multi-head attention to the first `lengths` keys, or causally if that is None."""
        q, k, v = (
            self._linear(f"{name}/{part}", x).unflatten(-1, (self.config.heads, -1)).transpose(1, 2)
            for part, x in (("query", q), ("key", k), ("value", v))
        )
        if rotary:
            q, k = _rotate(q), _rotate(k)
        positions = torch.arange(k.shape[2], device=k.device)
        mask = None if lengths is None else positions < lengths[:, None, None, None]
        y = functional.scaled_dot_product_attention(q, k, v, mask, is_causal=lengths is None)
        return self._linear(f"{name}/out", y.transpose(1, 2).flatten(2))

    def _mlp(self, layer: str, x: Tensor) -> Tensor:
        y = self._linear(f"{layer}/mlp/up", self._before(f"{layer}/around_mlp", x))
        y = y.relu() if self.config.activation == "relu" else functional.gelu(y, approximate="tanh")
        return self._after(f"{layer}/around_mlp", x, self._linear(f"{layer}/mlp/down", y))

    def _before(self, name: str, x: Tensor) -> Tensor:
        return self._norm(f"{name}/norm", x) if self.config.pre_norm else x

    def _after(self, name: str, x: Tensor, branch: Tensor) -> Tensor:
        x = x + self._drop(branch)
        return x if self.config.pre_norm else self._norm(f"{name}/norm", x)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.p[f"{name}/kernel"], self.p[f"{name}/bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        scale, bias = self.p[f"{name}/scale"], self.p[f"{name}/bias"]
        return functional.layer_norm(x, x.shape[-1:], scale, bias, self.config.norm_epsilon)

    def _drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.config.dropout, self.training)


def _sinusoids(x: Tensor) -> Tensor:
    length, width = x.shape[-2:]
    rates = 10_000.0 ** (-torch.arange(0, width, 2, device=x.device) / width)
    angles = torch.arange(length, device=x.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


def _rotate(x: Tensor) -> Tensor:
    (sin, cos), (a, b) = _sinusoids(x).chunk(2, -1), x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(x.dtype)


def _filter(taps: Tensor, x: Tensor, delay: int) -> Tensor:
    """Applies a causal convolution to each channel, after shifting `x` by `delay` positions."""
    padded = functional.pad(x, (0, 0, len(taps) - 1 + delay, 0))
    terms = [taps[n] * padded[:, len(taps) - 1 - n :][:, : x.shape[1]] for n in range(len(taps))]
    return sum(terms[1:], terms[0])
