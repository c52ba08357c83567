"""Shrinks a Transformer by keeping some of its layers, as in Shleifer and Rush (2020)."""

import dataclasses
import re

import numpy as np

from catjax.errors import CatjaxError
from catjax.models.interface import Params
from catjax.models.transformer.config import TransformerConfig

_LAYER = re.compile(r"(?:en|de)coder_\d+")


def keep_layers(
    config: TransformerConfig, params: Params, encoder: int | None, decoder: int | None
) -> tuple[TransformerConfig, Params]:
    """Returns the model with so many layers in each stack, or all of them for None.

    They are evenly spaced, and include the first layer and, if there are two or more, the last.
    """
    kept = {name: value for name, value in params.items() if not _LAYER.fullmatch(name)}
    numbers = {}
    for stack, count in ("encoder", encoder), ("decoder", decoder):
        if (count or 0) > (total := getattr(config, f"{stack}_layers")):
            raise CatjaxError(f"--{stack}-layers {count}: the student's {stack} has only {total}")
        numbers[stack] = np.linspace(0, total - 1, count or total).round().astype(int).tolist()
        kept |= {f"{stack}_{new}": params[f"{stack}_{n}"] for new, n in enumerate(numbers[stack])}
    smaller = dataclasses.replace(
        config,
        encoder_layers=len(numbers["encoder"]),
        decoder_layers=len(numbers["decoder"]),
        copy_layers=sum(number < config.copy_layers for number in numbers["decoder"]),
    )
    return smaller, kept
