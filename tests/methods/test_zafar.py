import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from definitions import covariances, zafar_loss as loss
from fairbench import FitError
from fairbench_methods.numerics.covariance import _solve_dual
from fairbench_methods.zafar import Zafar
from fairbench_methods.zafar_baseline import ZafarBaseline
from helpers import CRITERIA, biased, rates_by_group, training_matrix, weights_of

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def assert_as_good_as_dccp(X, y, groups, share, criterion):
    free, ours, theirs = (
        Zafar(m, criterion=criterion, solver=solver).fit(X, y, sensitive_features=groups)
        for m, solver in ((1, "sqp"), (share, "sqp"), (share, "dccp"))
    )
    assert loss(free, X, y) < loss(ours, X, y) <= loss(theirs, X, y) + 1e-4
    for fitted in (ours, theirs):
        assert (covariances(fitted, X, y, groups) <= share * covariances(free, X, y, groups) + 1e-6).all()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("n_groups", "share"), [(2, 0.5), (2, 0.0), (3, 0.2)])
def test_fast_solver_is_as_good_as_dccp(criterion, n_groups, share):
    assert_as_good_as_dccp(*biased(400, n_groups, seed=2), share, criterion)


@pytest.mark.parametrize("name", ["german", "compas"])
def test_fast_solver_is_as_good_as_dccp_on_real_data(name):
    assert_as_good_as_dccp(*training_matrix(name), 0.1, "equalized_odds")


@pytest.mark.parametrize("seed", range(10))
def test_the_step_under_many_limits_is_cvxpys_from_any_guess_at_which_bind(seed):
    rng = np.random.default_rng(seed)
    jacobian, free, limits = rng.normal(size=(60, 12)) / 12**0.5, rng.normal(size=12), rng.uniform(0.1, 1, 60)
    step = cp.Variable(12)
    programme = cp.Problem(cp.Minimize(cp.sum_squares(step - free)), [cp.abs(jacobian @ step) <= limits])
    programme.solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)  # the step is only as exact as the gap's root
    excess = np.array([jacobian @ free, -jacobian @ free]) - limits
    upper, lower = _solve_dual(jacobian @ jacobian.T, excess, rng.random((2, 60)) < seed / 9)
    assert free - jacobian.T @ (upper - lower) == pytest.approx(step.value, abs=1e-5)


def test_collapse_is_reported():
    X, y, groups = biased()
    with pytest.raises(FitError, match="collapsed"):
        Zafar(0).fit(X[:, :1], y, sensitive_features=groups)


@pytest.mark.parametrize("label", [0, 1])
def test_baseline_equals_a_plain_loop_over_scikit_learn(label):
    X, y, groups = biased(800)
    rate, design = ("fpr", "fnr")[label], np.column_stack([X, np.ones(len(y))])

    def fit(weights):
        return LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(design, y, sample_weight=weights)

    def rates(model):
        return rates_by_group(model.predict(design), y, groups, rate)

    weights = np.ones(len(y))
    start = peer = fit(weights)
    worse = rates(start).argmax()
    errors = (start.predict(design) != y) & (y == label) & (groups == worse)
    while rates(peer)[worse] > rates(peer)[1 - worse]:
        weights[errors] *= 1.05
        peer = fit(weights)

    ours = ZafarBaseline(200, criterion=rate).fit(X, y, sensitive_features=groups)
    np.testing.assert_allclose(weights_of(ours), peer.coef_[0], atol=1e-4)
    assert np.ptp(rates(peer)) < np.ptp(rates(start)) / 4
