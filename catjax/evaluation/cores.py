"""Maps a function over many articles on all CPU cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib

from catjax.io import workers

Result = TypeVar("Result")

# Below this many rows, starting worker processes takes longer than the work.
_MIN_PARALLEL_ROWS = 2_000
_BATCH_SIZE = 250


def map_rows(function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    """Returns `list(map(function, *columns))`, computed on all cores if the columns are long."""
    rows = list(zip(*columns, strict=True))
    if len(rows) < _MIN_PARALLEL_ROWS:
        return [function(*row) for row in rows]
    parallel = workers.pool(batch_size=_BATCH_SIZE)
    return parallel(joblib.delayed(function)(*row) for row in rows)
