"""Deterministic sampling, which needs no seed."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """Returns up to `count` evenly spaced items, since a sorted file's start is no fair sample."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]
