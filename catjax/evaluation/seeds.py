"""Groups the runs of one system that differ only in their seed, and measures their spread."""

import collections
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

_SEEDED = re.compile(r"(.+?)[-_./ ]seed[-_]?\d+", re.IGNORECASE)


class Group(NamedTuple):
    """Several runs of a system, with statistics of their mean scores, by key."""

    name: str
    runs: list[str]
    mean: dict[str, float]
    #: The sample standard deviation.
    deviation: dict[str, float]


def groups(means: Mapping[str, Mapping[str, float]]) -> list[Group]:
    """Takes each system's mean scores, and groups those named like "cat-seed0" and "cat-seed1"."""
    members = collections.defaultdict[str, list[str]](list)
    for name in means:
        if match := _SEEDED.fullmatch(name):
            members[match[1]].append(name)
    found = []
    for name, runs in members.items():
        if len(runs) > 1:
            scores = {key: [means[run][key] for run in runs] for key in means[runs[0]]}
            mean = {key: float(np.mean(each)) for key, each in scores.items()}
            deviation = {key: float(np.std(each, ddof=1)) for key, each in scores.items()}
            found.append(Group(name, runs, mean, deviation))
    return found
