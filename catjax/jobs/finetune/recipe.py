"""Chooses the settings of a fine-tuning run from its base model, its budget and its pairs."""

import dataclasses
import math
from collections.abc import Container
from typing import Any

import jax
import numpy as np

from catjax.config import STYLES, Config
from catjax.config.files import Overrides, with_overrides
from catjax.data import candidates
from catjax.data.folder import DataFolder
from catjax.jobs.export import without_keys
from catjax.models.build import count_params
from catjax.models.families import load_config, parse_config
from catjax.models.trained import TrainedModel
from catjax.text.ranking import builtin
from catjax.text.ranking.ranker import ENOUGH_PAIRS
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training import hosts
from catjax.training.planning import fitting
from catjax.training.planning.compiled import MEMORY_SHARE
from catjax.training.planning.targets import Target

_MINUTES, _EPOCHS = 60, 3  # Without a budget, a run ends at whichever of these comes first.
_LARGE, _RANK = 200_000_000, 16  # A model with more parameters gets adapters of this rank.
# The learning rates without adapters, and with them. T5's weights are far larger than BART's.
_RATES = {"t5": (1e-3, 1e-3), "bart": (3e-5, 2e-4), "own": (5e-4, 1e-3)}
_CONTRASTIVE_RATE = 0.3  # The factor on that rate in contrastive fine-tuning.
_CANDIDATES = 8
_LIMITS = ("max_article_tokens", "max_summary_tokens")
_VALIDATION_PAIRS = 64
_SHORT_MINUTES = 15  # On a CPU, a shorter run of a large model spends none of it on validating.
_RANKER_ARTICLES = 12_000
# On a CPU a pretrained model reads chosen sentences, of this many times a summary's words.
_CHOSEN_RATIO = 5
_KEYWORDS = {"keyword_source": "chooser", "num_keywords": 20, "beta": 2.0}
# Without a cost of splicing, a small model scores higher, but half its sentences are wrong.
_LONG_SEARCH = {"beta": 10.0, "splice_cost": 2.0}
_MANY_PAIRS = 10_000  # A CPU sees so many only about once, and then dropout just slows learning.
_MAX_MIN_LENGTH = 0.75  # Of the maximum length, so that the last sentence has room to end.
_BUCKETS, _BUCKET_STEP = (0.6, 0.998), 8  # Batches are padded to these quantiles of the lengths.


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
    base: TrainedModel,
    name: str,
    budget: Limits,
    adapter_rank: int | None,
    overrides: Overrides,
    target: Target | None = None,
    contrastive: bool = False,
) -> Config:
    """Returns the config for fine-tuning `base`, which `name` opens, with the user's overrides.

    It is for `target`, or else for JAX's devices. Contrastive fine-tuning keeps the base's input
    and search, since its candidates come from them.
    """
    on_cpu = not target and jax.devices()[0].platform == "cpu"
    devices = target.count if target else jax.device_count()
    is_large = count_params(base.params) > _LARGE
    shipped = load_config("fine-tune").to_dict()
    values = _inherited(base, shipped, overrides, on_cpu)
    if contrastive:
        own = base.config.to_dict()
        values["decode"] = own["decode"]
        values["decode"]["styles"] = without_keys(
            own["decode"]["styles"], _overridden(overrides, "decode")
        )
        values["data"] |= {key: own["data"][key] for key in ("chooser_articles", "chosen_ratio")}
        # A candidate is ordered by its whole text, so the loss must see all of it.
        longest = 2 + max(base.config.decode.resolve(style).max_length for style in STYLES)
        longest = max(longest, values["data"]["max_summary_tokens"])
        values["data"]["max_summary_tokens"] = min(longest, base.config.model.max_positions)
    values["data"] |= {"pretraining": [], "candidates": _CANDIDATES * contrastive}
    if adapter_rank is None:
        adapter_rank = _RANK if is_large else 0
    is_t5 = bool(values["model"].get("relative_buckets"))
    kind = "t5" if is_t5 else "bart" if base.vocabulary.tokenizer.kind == "pretrained" else "own"
    is_short = on_cpu and is_large and (budget.minutes or math.inf) < _SHORT_MINUTES
    values["train"] = shipped["train"] | {
        **vars(budget),
        "init_from": name,
        "adapter_rank": adapter_rank,
        "objective": "contrastive" if contrastive else None,
        "learning_rate": _RATES[kind][bool(adapter_rank)]
        * (_CONTRASTIVE_RATE if contrastive else 1),
        "batch_size": math.lcm(16, devices) if on_cpu else 16 * devices,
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
    if on_cpu and "accumulation" not in _overridden(overrides, "train"):
        # A CPU is no faster on a large batch, and a few pairs at a time need far less memory.
        rows = config.train.batch_size // devices or 1
        at_once = 1 if is_large else math.gcd(rows, 4)
        return load_config(config, {"train.accumulation": rows // at_once})
    return config


def _inherited(
    base: TrainedModel, shipped: dict[str, Any], overrides: Overrides, on_cpu: bool
) -> dict[str, Any]:
    """Returns the base's sections, without what was fit to earlier pairs or would hide an override.

    A pretrained model gets the limits and search of `shipped`. One from catjax keeps its own.
    """
    values, decode = base.config.to_dict(), _overridden(overrides, "decode")
    if not base.step:  # It has had no training in catjax.
        limit = base.config.data.max_article_tokens
        values["data"] = {key: min(shipped["data"][key], limit) for key in _LIMITS}
        values["decode"] = shipped["decode"] | {"max_length": min(128, limit - 2)}
    values["data"] |= {"test_size": 0, "validation_size": _VALIDATION_PAIRS}
    dropped = set(decode)  # A style's own setting would win over the user's.
    if base.vocabulary.tokenizer.kind == "pretrained":
        switches = (
            _overridden(overrides, "data").get("chooser_articles"),
            decode.get("chosen_words"),
        )
        values["data"]["chooser_articles"] = _RANKER_ARTICLES
        values["data"]["chosen_ratio"] = _CHOSEN_RATIO if on_cpu and 0 not in switches else 0
        values["model"]["dropout"] = shipped["model"]["dropout"]
        dropped.add("chosen_words")
        if base.vocabulary.rankers:
            values["decode"] |= {key: shipped["decode"][key] for key in _KEYWORDS}
            dropped.update(_LONG_SEARCH)
    values["decode"]["styles"] = without_keys(values["decode"]["styles"], dropped)
    return values


def for_data(config: Config, data: DataFolder, overrides: Overrides) -> Config:
    """Fits the search, the padding and the dropout to the pairs, except where overridden."""
    shards, count = data.train.open(), config.data.candidates
    fitted = {} if count else _search(config, data, _overridden(overrides, "decode"))
    if len(data.train) >= ENOUGH_PAIRS:
        fitted["train.article_buckets"] = _buckets(shards.article_lengths)
        fitted["train.summary_buckets"] = _buckets(
            candidates.longest(shards.summary_lengths, count)
        )
    if len(data.train) >= _MANY_PAIRS and jax.devices()[0].platform == "cpu":
        fitted["model.dropout"] = 0.0
    return load_config(load_config(config, fitted), overrides)


def _search(config: Config, data: DataFolder, asked: Container[str]) -> dict[str, Any]:
    """Returns the overrides that fit the search to the pairs, without the keys that are `asked`."""
    shards, rankers, fitted = data.train.open(), data.vocabulary.rankers, dict[str, Any]()
    takes_keywords = (
        rankers
        and data.vocabulary.tokenizer.kind == "pretrained"
        and all(ranker.articles >= ENOUGH_PAIRS for ranker in rankers.by_style.values())
        and "keyword_source" not in asked  # These values of β suit only the ranker's.
    )
    if takes_keywords:
        fitted |= {f"decode.{key}": value for key, value in _KEYWORDS.items()}
    for style in data.train.pairs:
        mean = shards.summary_lengths[shards.styles == STYLES.index(style)].mean() - 1
        most = _MAX_MIN_LENGTH * config.decode.resolve(style).max_length
        search: dict[str, Any] = {"min_length": round(min(mean, most))}
        if config.data.chosen_ratio:
            ranker = (rankers or builtin.rankers()).for_style(style)
            search["chosen_words"] = ranker.excerpt_words(config.data)
        if takes_keywords and style == "long":
            search |= _LONG_SEARCH
        fitted |= {f"decode.styles.{style}.{k}": v for k, v in search.items() if k not in asked}
    return fitted


def for_memory(config: Config, vocab: VocabSpec, overrides: Overrides) -> Config:
    """Sets accumulation, rematerialization and sharding so that the step fits the accelerators.

    All hosts must call it. A device that reports no memory limit, such as a CPU, changes nothing.
    """
    if not math.isfinite(limit := min(map(float, hosts.gather(str(_memory_limit()))))):
        return config
    fixed = fixed_keys(overrides)
    return fitting.fit(config, vocab, MEMORY_SHARE * limit, jax.device_count(), fixed).config


def _memory_limit() -> float:
    return min((d.memory_stats() or {}).get("bytes_limit", math.inf) for d in jax.local_devices())


def fixed_keys(overrides: Overrides) -> set[str]:
    """Returns the keys of the model and train sections that the user has set."""
    return {f"{name}.{key}" for name in ("model", "train") for key in _overridden(overrides, name)}


def _buckets(lengths: np.ndarray) -> list[int]:
    return [_BUCKET_STEP * math.ceil(n / _BUCKET_STEP) for n in np.quantile(lengths, _BUCKETS)]


def _overridden(overrides: Overrides, section: str) -> dict[str, Any]:
    """Returns the keys that the overrides set in a section."""
    own = with_overrides({}, overrides).get(section)
    return own if isinstance(own, dict) else {}
