import numpy as np
import pytest
from fairlearn import reductions
from sklearn.linear_model import LogisticRegression

from fairbench.protocol.fitting import fit_together
from fairbench_methods.agarwal import Agarwal
from helpers import CRITERIA, blind, rates_by_group, training_of

MOMENTS = {
    "equalized_odds": reductions.EqualizedOdds,
    "fpr": reductions.FalsePositiveRateParity,
    "fnr": reductions.TruePositiveRateParity,
    "demographic_parity": reductions.DemographicParity,
}


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_groups", [2, 3])
def test_meets_the_bound_with_fairlearns_error(criterion, n_groups):
    X, y, groups = blind(3000, n_groups)
    path = [Agarwal(bound, criterion=criterion) for bound in (0.1, 0.05, 0.03, 0.02)]
    ours = fit_together(path, training_of(X, y, groups))[-1].decision_probability(X)
    peer = reductions.ExponentiatedGradient(LogisticRegression(), MOMENTS[criterion](difference_bound=0.02))
    theirs = peer.fit(X, y, sensitive_features=groups)._pmf_predict(X)[:, 1]
    for rate in CRITERIA[criterion]:
        assert np.abs(rates_by_group(ours, y, groups, rate) - rates_by_group(ours, y, 0 * groups, rate)).max() < 0.02001
    assert np.abs(ours - y).mean() < np.abs(theirs - y).mean() + 0.005  # half a standard error, as both stop there
