"""Confidence intervals and paired tests. They are seeded, so results are reproducible.

Shapes: N articles, the unit of resampling, and K scores or counts of each article.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2_000
_BATCH = 50


class Estimate(NamedTuple):
    """A value with its 95% percentile-bootstrap interval, which is None for a single article."""

    value: float
    interval: tuple[float, float] | None


def means(values_NxK: np.ndarray) -> list[Estimate]:
    """Returns the mean of each column, with its interval. A NaN is left out of its column."""
    if np.isnan(values_NxK).any():
        return _ignoring_nan(means, values_NxK)
    return _bootstrap(np.mean, values_NxK.T)


def shares(counts_NxK: np.ndarray) -> list[Estimate]:
    """Returns each column's percentage of all counts, with an interval from resampling rows."""

    def share(counts: np.ndarray, axis: int) -> np.ndarray:
        totals = counts.sum(axis)
        return 100 * totals / totals.sum(0)

    return _bootstrap(share, counts_NxK.T)


def p_values(differences_NxK: np.ndarray) -> list[float]:
    """Returns each column's two-sided p-value in a paired permutation test.

    The input holds the differences between two systems' scores. The p-value is how often swapping
    the systems' summaries of random articles gives a mean difference at least as large. A NaN is
    left out of its column.
    """
    if np.isnan(differences_NxK).any():
        return _ignoring_nan(p_values, differences_NxK)
    # scipy.stats.permutation_test agrees, but takes 35 times as long: 6 s for 11,490 articles.
    random, observed = np.random.default_rng(0), np.abs(differences_NxK.sum(0))
    as_large = np.zeros(len(observed))
    for _ in range(RESAMPLES // _BATCH):
        signs = random.choice([-1.0, 1.0], (_BATCH, len(differences_NxK)))
        as_large += np.sum(np.abs(signs @ differences_NxK) >= observed - 1e-9, axis=0)
    return ((as_large + 1) / (RESAMPLES + 1)).tolist()


def _ignoring_nan(
    statistic: Callable[[np.ndarray], list[Any]], values_NxK: np.ndarray
) -> list[Any]:
    """Applies a column-wise statistic to each column after dropping its NaNs."""
    return [statistic(column[~np.isnan(column), None])[0] for column in values_NxK.T]


def _bootstrap(statistic: Callable[..., np.ndarray], values_KxN: np.ndarray) -> list[Estimate]:
    values = statistic(values_KxN, axis=-1).tolist()
    if values_KxN.shape[1] < 2:
        return [Estimate(value, None) for value in values]
    low, high = stats.bootstrap(
        [values_KxN],
        statistic,
        n_resamples=RESAMPLES,
        batch=_BATCH,
        axis=-1,
        method="percentile",
        rng=0,
    ).confidence_interval
    return list(map(Estimate, values, zip(low.tolist(), high.tolist(), strict=True)))
