"""Chooses the settings of a fine-tuning run from its base model, its budget and its pairs."""

import dataclasses
import math

import jax
import numpy as np

from catjax.config import STYLES, Config
from catjax.config.files import Overrides, with_overrides
from catjax.data.folder import DataFolder
from catjax.models.build import count_params
from catjax.models.families import load_config, parse_config
from catjax.models.trained import TrainedModel

_MINUTES, _EPOCHS = 60, 5  # Without a budget, a run ends at whichever of these comes first.
_LARGE, _RANK = 200_000_000, 16  # A model with more parameters gets adapters of this rank.
# The learning rates without adapters, and with them. T5's weights are far larger than BART's.
_RATES = {"t5": (5e-4, 1e-3), "bart": (3e-5, 2e-4), "own": (5e-4, 1e-3)}
_LIMITS = ("max_article_tokens", "max_summary_tokens")
_VALIDATION_PAIRS = 64
_SHORT_MINUTES = 15  # On a CPU, a shorter run spends none of its budget on validating.
_SHORT_SUMMARY = 0.25  # The search's minimum length is this quantile of the summaries' lengths.


@dataclasses.dataclass(frozen=True)
class Limits:
    """The limits that the user gave. Training ends at the first that is reached."""

    minutes: float | None
    epochs: float | None
    steps: int | None

    def with_defaults(self) -> "Limits":
        """Adds a limit on epochs if only the time is given, and on both if nothing is."""
        if self.epochs or self.steps:
            return self
        return Limits(self.minutes or _MINUTES, _EPOCHS, None)

    def __str__(self) -> str:
        return " or ".join(f"{n:g} {unit}" for unit, n in vars(self).items() if n)


def for_model(
    base: TrainedModel, name: str, budget: Limits, adapter_rank: int | None, overrides: Overrides
) -> Config:
    """Returns the config for fine-tuning `base`, which `name` opens, with the user's overrides.

    A pretrained model gets the `fine-tune` config's limits and search. One from catjax keeps its
    own.
    """
    shipped = load_config("fine-tune").to_dict()
    values = base.config.to_dict()
    if not base.step:  # It has had no training in catjax.
        limit = base.config.data.max_article_tokens
        values["data"] = {key: min(shipped["data"][key], limit) for key in _LIMITS}
        values["decode"] = shipped["decode"] | {"max_length": min(128, limit - 2)}
    values["data"] |= {"test_size": 0, "validation_size": _VALIDATION_PAIRS}
    if adapter_rank is None:
        adapter_rank = _RANK if count_params(base.params) > _LARGE else 0
    is_t5 = bool(values["model"]["relative_buckets"])
    kind = "t5" if is_t5 else "bart" if base.vocabulary.tokenizer.kind == "pretrained" else "own"
    on_cpu, devices = jax.devices()[0].platform == "cpu", jax.device_count()
    is_short = on_cpu and (budget.minutes or math.inf) < _SHORT_MINUTES
    values["train"] = shipped["train"] | {
        **vars(budget),
        "init_from": name,
        "adapter_rank": adapter_rank,
        "learning_rate": _RATES[kind][bool(adapter_rank)],
        "batch_size": math.lcm(8, devices) if on_cpu else 16 * devices,
        "warmup_steps": 0,
        "warmup_share": 0.05,
        "validations": 1 if is_short else 4,
        "validation_pairs": _VALIDATION_PAIRS if on_cpu else 1000,
        "validate_every": 10**9,
        "rouge_articles": 0,
        "log_every": 5 if on_cpu else 50,
        "keep_checkpoints": 1,
        "summary_buckets": [48],
    }
    config = load_config(parse_config(values, name), overrides)
    if on_cpu and not _sets(overrides, "train", "accumulation"):
        # A CPU is no faster on a large batch, and a pair at a time needs far less memory.
        return load_config(config, {"train.accumulation": config.train.batch_size // devices or 1})
    return config


def with_lengths(config: Config, data: DataFolder, overrides: Overrides) -> Config:
    """Fits each style's minimum length to the training summaries, unless the overrides set one."""
    if _sets(overrides, "decode", "min_length"):
        return config
    shards = data.train.open(data.train.names[:1])
    fitted = {
        f"decode.styles.{style}.min_length": min(
            int(np.quantile(own, _SHORT_SUMMARY)) - 1, config.decode.resolve(style).max_length
        )
        for number, style in enumerate(STYLES)
        if len(own := shards.summary_lengths[shards.styles == number])
    }
    return load_config(load_config(config, fitted), overrides)


def _sets(overrides: Overrides, section: str, key: str) -> bool:
    return key in with_overrides({}, overrides).get(section, ())
