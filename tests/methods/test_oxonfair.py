from itertools import product

import numpy as np
import pytest
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.linear_model import LogisticRegression

from fairbench_methods.oxonfair import OxonFair
from helpers import CRITERIA, blind, rates_by_group


def test_is_as_accurate_as_the_authors_library_at_the_same_gap():
    X, y, groups = blind(4000)
    rows = DataDict(y, X, groups)
    peer = FairPredictor(
        LogisticRegression().fit(X, y), rows, inferred_groups=LogisticRegression().fit(X, groups), use_fast="hybrid"
    )
    peer.fit(group_metrics.accuracy, group_metrics.demographic_parity, 0.02)
    ours = OxonFair(0.02, criterion="demographic_parity").fit(X, y, sensitive_features=groups).predict(X)
    assert np.ptp(rates_by_group(ours, y, groups, "parity")) <= 0.02
    assert (ours == y).mean() > (peer.predict(rows) == y).mean() - 0.003


def test_comes_close_to_trying_all_pairs_of_thresholds():
    X, y, groups = blind(1500)
    fitted = OxonFair(0.05).fit(X, y, sensitive_features=groups)
    p, guesses = fitted.predict_proba(X)[:, 1], fitted.membership_.probabilities(X)
    rules = (p > guesses @ pair for pair in product(np.linspace(0, 1, 50), repeat=2))
    fair = (
        rule for rule in rules if max(np.ptp(rates_by_group(rule, y, groups, rate)) for rate in ("fpr", "fnr")) <= 0.05
    )
    assert (fitted.predict(X) == y).mean() > max((rule == y).mean() for rule in fair) - 0.004


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_groups", [3, 6])
def test_the_bound_holds_by_the_true_groups(criterion, n_groups):
    X, y, groups = blind(6000, n_groups)
    decisions = OxonFair(0.06, criterion=criterion).fit(X, y, sensitive_features=groups).predict(X)
    assert np.mean([np.ptp(rates_by_group(decisions, y, groups, rate)) for rate in CRITERIA[criterion]]) <= 0.0601
    assert (decisions == y).mean() > 0.68
