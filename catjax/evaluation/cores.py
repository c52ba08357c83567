"""Spreads work on many articles over the processor's cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib

from catjax.io import workers

Result = TypeVar("Result")

_WORTH_PROCESSES = 2_000  # Fewer items are done before another process has started.
_CHUNK = 250


def map_rows(function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    """`map`, in order."""
    rows = list(zip(*columns, strict=True))
    if len(rows) < _WORTH_PROCESSES:
        return [function(*row) for row in rows]
    parallel = workers.pool(batch_size=_CHUNK)
    return parallel(joblib.delayed(function)(*row) for row in rows)
