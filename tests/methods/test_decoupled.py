from itertools import product

import numpy as np
import pytest
from sklearn.metrics import log_loss

from fairbench_methods.decoupled import Decoupled
from helpers import CRITERIA, biased, rates_by_group


def joint_loss(decisions, y, groups, estimator):
    wrong = decisions != y
    error = (wrong[y == 0].mean() + wrong[y == 1].mean()) / 2 if estimator.balanced else wrong.mean()
    gaps = sum(np.ptp(rates_by_group(decisions, y, groups, rate)) for rate in CRITERIA[estimator.criterion])
    return (1 - estimator.strength) * error + estimator.strength * gaps


def ours_and_brute_force(estimator, X, y, groups):
    scores = estimator.fit(X, y, sensitive_features=groups).predict_proba(X, sensitive_features=groups)[:, 1]
    cuts = [[*np.unique(scores[groups == group]), 2] for group in np.unique(groups)]
    best = min(joint_loss(scores >= np.array(choice)[groups], y, groups, estimator) for choice in product(*cuts))
    return joint_loss(estimator.predict(X, sensitive_features=groups), y, groups, estimator), best


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("strength", "balanced"), [(0, False), (0.1, True), (0.4, False), (0.8, False)])
def test_two_groups_equal_brute_force(criterion, strength, balanced):
    X, y, groups = biased(60, seed=int(10 * strength))
    ours, best = ours_and_brute_force(Decoupled(strength, criterion=criterion, balanced=balanced), X.round(), y, groups)
    assert ours == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_three_groups_come_close_to_brute_force(criterion):
    ours, best = ours_and_brute_force(Decoupled(0.3, criterion=criterion), *biased(48, n_groups=3, seed=1))
    assert best - 1e-12 <= ours <= best + 0.02


def test_transfer_helps_a_tiny_group():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 15))
    y = (X @ rng.normal(size=15) + rng.logistic(size=6000) > 0).astype(int)
    groups = (np.arange(2000) < 25).astype(int)

    def new_rows_loss(transfer):
        fitted = Decoupled(0, transfer=transfer).fit(X[:2000], y[:2000], sensitive_features=groups)
        return log_loss(y[2000:], fitted.predict_proba(X[2000:], sensitive_features=np.ones(4000, dtype=int)))

    assert new_rows_loss(0.2) < new_rows_loss(0) - 0.05


def test_gaps_close_on_new_rows_although_boosting_overfits():
    (X, y, groups), (new_X, new_y, new_groups) = biased(2000), biased(30_000, seed=1)

    def gaps(strength):
        fitted = Decoupled(strength, model="boosting", transfer=1).fit(X, y, sensitive_features=groups)
        decisions = fitted.predict(new_X, sensitive_features=new_groups)
        return sum(np.ptp(rates_by_group(decisions, new_y, new_groups, rate)) for rate in ("fpr", "fnr"))

    assert gaps(0.5) < gaps(0) / 3
