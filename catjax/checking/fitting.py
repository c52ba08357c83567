"""Fits a checker's weights and threshold to summaries that are labelled as faithful or not.

A label covers a whole summary, and a summary's support is that of its weakest sentence, so the fit
is a logistic regression on whichever sentence is weakest.
Shapes: N summaries, C claims, F features.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from catjax.checking.calibration import Calibration, has_finding

#: The features of each of a summary's claims. It is empty if no weights can support the summary.
Example = Sequence[Mapping[str, float]]


def fit_weights(
    start: Calibration,
    examples: Sequence[Example],
    faithful_N: np.ndarray,
    counts_N: np.ndarray,
    pull: float,
) -> Calibration:
    """Returns `start` with the bias and weights that best explain the labels.

    Args:
        start: Names the features. Its weights are the prior.
        examples: The summaries. Empty ones do not affect the fit.
        faithful_N: Their labels.
        counts_N: Their sample weights.
        pull: The L2 penalty on moving away from `start`.
    """
    has_claims_N = np.array(list(map(bool, examples)))
    if not has_claims_N.any():
        return start
    examples, names = list(filter(None, examples)), list(start.weights)
    faithful_N, counts_N = faithful_N[has_claims_N], counts_N[has_claims_N]
    x_CxF = np.array([[1, *(-claim.get(k, 0) for k in names)] for e in examples for claim in e])
    owner_C = np.repeat(np.arange(len(examples)), [len(example) for example in examples])
    first_N = np.searchsorted(owner_C, np.arange(len(examples)))
    prior_F, sign_N = np.array([start.bias, *start.weights.values()]), 2.0 * faithful_N - 1

    def loss(w_F: np.ndarray) -> tuple[float, np.ndarray]:
        weakest_NxF = x_CxF[np.lexsort((x_CxF @ w_F, owner_C))[first_N]]
        margin_N = sign_N * (weakest_NxF @ w_F)
        value = -counts_N @ special.log_expit(margin_N) + pull * np.sum((w_F - prior_F) ** 2) / 2
        gradient_F = -(counts_N * sign_N * special.expit(-margin_N)) @ weakest_NxF
        return value, gradient_F + pull * (w_F - prior_F)

    # No weight may be negative: a discrepancy never makes a sentence more likely to be true.
    bounds = [(None, None)] + [(0, None)] * len(names)
    bias, *weights = optimize.minimize(loss, prior_F, jac=True, bounds=bounds).x.round(2).tolist()
    return dataclasses.replace(start, bias=bias, weights=dict(zip(names, weights, strict=True)))


def supports(calibration: Calibration, examples: Sequence[Example]) -> np.ndarray:
    """Returns each summary's support. An empty example gets -1, below every threshold."""
    return np.array([min(map(calibration.support, example), default=-1) for example in examples])


def always_flagged(examples: Sequence[Example]) -> np.ndarray:
    """Returns whether each summary is flagged at every threshold, for a finding or as empty."""
    return np.array([not example or any(map(has_finding, example)) for example in examples])


def error_rates(flagged_N: np.ndarray, faithful_N: np.ndarray) -> tuple[float, float]:
    """Returns the shares of unfaithful summaries that pass, and of faithful ones that do not."""
    return float(np.mean(~flagged_N[~faithful_N])), float(np.mean(flagged_N[faithful_N]))


def fit_threshold(
    support_N: np.ndarray, faithful_N: np.ndarray, false_alarms: float | None = None
) -> float:
    """Returns the threshold that minimizes the sum of both error rates.

    Given a share of `false_alarms`, it is the highest that flags no more faithful summaries. If
    every threshold flags more, it is the highest of those that flag the fewest.
    """
    thresholds = np.arange(1001) / 1000
    rates = np.array([error_rates(support_N < each, faithful_N) for each in thresholds])
    if false_alarms is not None:
        return float(thresholds[rates[:, 1] <= max(false_alarms, rates[0, 1])].max())
    errors = rates.sum(1)
    best = thresholds[errors == errors.min()]
    return float(best[len(best) // 2])
