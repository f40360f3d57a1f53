import numpy as np
import pandas as pd
import pytest
from aif360.sklearn.preprocessing import Reweighing as PeerReweighing
from sklearn.linear_model import LogisticRegression

from fairbench_methods.reweighing import Reweighing, reweighing_weights
from helpers import biased, weights_of


def test_the_textbook_example():
    noncitizen = np.array([0, 0, 0, 1, 1, 1, 0, 0, 1, 0])
    y = np.array([1, 1, 1, 1, 0, 0, 0, 1, 0, 1])
    assert reweighing_weights(y, noncitizen, np.ones(10))[3] == pytest.approx(2.4)


@pytest.mark.parametrize("n_groups", [2, 5])
def test_weights_equal_aif360s_and_make_label_and_group_independent(n_groups):
    X, y, groups = biased(n_groups=n_groups)
    weights = reweighing_weights(y, groups, np.ones(len(y)))
    _, theirs = PeerReweighing("group").fit_transform(pd.DataFrame(X, index=pd.Index(groups, name="group")), y)
    np.testing.assert_allclose(weights, theirs)
    for group in range(n_groups):
        assert np.average(y[groups == group], weights=weights[groups == group]) == pytest.approx(y.mean())

    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10)
    peer.fit(np.column_stack([X, np.ones(len(y))]), y, sample_weight=theirs)
    np.testing.assert_allclose(weights_of(Reweighing().fit(X, y, sensitive_features=groups)), peer.coef_[0], atol=1e-5)
