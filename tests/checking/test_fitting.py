import numpy as np
import pytest
from sklearn import linear_model, metrics

from catjax.checking import fitting
from catjax.checking.calibration import Calibration

START = Calibration("overlap", "overlap", 0, {"name": 0, "join": 0}, 0.5)


def labelled(count, claims):
    """Summaries whose labels are drawn from sigmoid(2 - 3 name - join) of their weakest claim."""
    rng = np.random.default_rng(0)
    x = rng.random((count, claims, 2))
    faithful = rng.logistic(size=count) < (2 - x @ [3, 1]).min(1)
    return x, [[{"name": a, "join": b} for a, b in each] for each in x], faithful


def test_with_one_claim_each_it_is_logistic_regression():
    x, examples, faithful = labelled(300, 1)
    fitted = fitting.fit_weights(START, examples, faithful, np.ones(300), pull=0)
    peer = linear_model.LogisticRegression(C=1e9, tol=1e-8).fit(-x[:, 0], faithful)
    found = [fitted.bias, *fitted.weights.values()]
    assert found == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=0.02)


def test_labels_of_whole_summaries_recover_the_weights():
    _, examples, faithful = labelled(6000, 3)
    fitted = fitting.fit_weights(START, examples, faithful, np.ones(6000), pull=0)
    assert [fitted.bias, *fitted.weights.values()] == pytest.approx([2, 3, 1], abs=0.35)


def test_the_threshold_is_the_best_or_keeps_to_the_false_alarms():
    x, _, faithful = labelled(300, 1)
    support = (1 - x[:, 0, 0]).round(3)
    alarms, hits, _ = metrics.roc_curve(~faithful, -support, drop_intermediate=False)

    def rates(*args):
        threshold = fitting.fit_threshold(support, faithful, *args)
        return fitting.error_rates(support < threshold, faithful)

    assert sum(rates()) == pytest.approx(min(1 - hits + alarms))
    assert rates(0.1)[0] == pytest.approx(1 - hits[alarms <= 0.1].max()) and rates(0.1)[1] <= 0.1
