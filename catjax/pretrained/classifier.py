"""Reads the head that Transformers puts on a BART to classify a pair of texts."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from catjax.pretrained.tensors import Tensors

ARCHITECTURE = "BartForSequenceClassification"


class Head(NamedTuple):
    """Two dense layers, from the decoder's output of width D to the logits of C classes."""

    hidden_DxD: jax.Array
    hidden_D: jax.Array
    output_CxD: jax.Array
    output_C: jax.Array

    @classmethod
    def of(cls, tensors: Tensors) -> "Head":
        """Takes the head from a checkpoint's tensors. Raises ValueError if it has none."""
        names = [
            f"classification_head.{layer}.{part}"
            for layer in ("dense", "out_proj")
            for part in ("weight", "bias")
        ]
        if missing := [name for name in names if name not in tensors]:
            raise ValueError(f"there is no tensor {missing[0]}")
        return cls(*(jnp.asarray(tensors[name], jnp.float32) for name in names))

    def logits(self, x_BxD: jax.Array) -> jax.Array:
        """Returns the logits, BxC, for the decoder's output at each text's last token."""
        hidden_BxD = jnp.tanh(x_BxD @ self.hidden_DxD.T + self.hidden_D)
        return hidden_BxD @ self.output_CxD.T + self.output_C
