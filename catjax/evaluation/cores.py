"""Spreads work on many articles over the processor's cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib

from catjax.io import workers

Result = TypeVar("Result")

# Fewer rows than this are done sooner than another process can start.
_MIN_PARALLEL_ROWS = 2_000
_CHUNK = 250


def map_rows(function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    """Returns `list(map(function, *columns))`, computed on all cores if the columns are long."""
    rows = list(zip(*columns, strict=True))
    if len(rows) < _MIN_PARALLEL_ROWS:
        return [function(*row) for row in rows]
    parallel = workers.pool(batch_size=_CHUNK)
    return parallel(joblib.delayed(function)(*row) for row in rows)
