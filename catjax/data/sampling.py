"""Samples that need no seed."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced. A prefix is no fair sample of a sorted file."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]
