"""Changes a config until its step fits in a device's memory, by the compiler's own plan."""

import logging
from collections.abc import Container
from typing import Any

from catjax.config import Config
from catjax.errors import CatjaxError
from catjax.models.families import load_config
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.planning.compiled import CompiledStep, TooLarge, compile_step
from catjax.training.planning.targets import Target

log = logging.getLogger(__name__)

#: The settings that trade speed for memory. None of them changes the batch or the objective.
KEYS = _ACCUMULATION, _REMAT, _SHARD = "train.accumulation", "model.remat", "train.shard_parameters"


def fit(
    config: Config,
    vocab: VocabSpec,
    free_bytes: float,
    devices: int,
    fixed: Container[str] = (),
    target: Target | None = None,
) -> CompiledStep:
    """Returns the first step that needs at most `free_bytes` on each of the `devices`.

    It changes those of `KEYS` that are not `fixed`, and raises `CatjaxError` if that is not enough.
    """
    while True:
        try:
            step: CompiledStep | None = compile_step(config, vocab, target)
        except TooLarge:
            step = None
        if step and step.memory_bytes <= free_bytes:
            return step
        needs = f"{step.memory_bytes / 2**30:.1f} GiB" if step else "more"
        problem = f"the step needs {needs}, and a device has {free_bytes / 2**30:.1f} GiB for it"
        changes = _changes(config, step, free_bytes, devices)
        if not (change := next((each for each in changes if each[0] not in fixed), None)):
            raise CatjaxError(
                f"{problem}. Train adapters, lower data.max_article_tokens, or use more or larger "
                f"devices. {', '.join(KEYS)} are chosen to fit only if you do not set them"
            )
        log.info("%s: trying %s=%s", problem, change[0], str(change[1]).lower())
        config = load_config(config, dict([change]))


def _changes(
    config: Config, step: CompiledStep | None, free_bytes: float, devices: int
) -> list[tuple[str, Any]]:
    """Returns the changes that would save memory, with the one to try first at the front."""
    train, changes = config.train, list[tuple[str, Any]]()
    rows = train.batch_size // devices
    if larger := [n for n in range(train.accumulation + 1, rows + 1) if rows % n == 0]:
        at_once = step.largest_batch(free_bytes) // (train.accumulation * devices) if step else rows
        changes.append((_ACCUMULATION, next((n for n in larger if rows // n <= at_once), rows)))
    if not config.model.remat:
        changes.append((_REMAT, True))
    if devices > 1 and not train.shard_parameters:
        is_mostly_state = step and step.state_bytes + step.gradient_bytes > free_bytes / 2
        changes.insert(0 if is_mostly_state else len(changes), (_SHARD, True))
    return changes
