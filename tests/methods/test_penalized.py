import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from definitions import penalized_objective as objective
from fairbench_methods.numerics.newton import _box_minimum
from fairbench_methods.penalized import Penalized
from fairbench_methods.unconstrained import Unconstrained
from helpers import CRITERIA, biased, loaded, weights_of


@pytest.mark.parametrize("penalty", ["avd", "sd"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("n_groups", "strength", "balanced"), [(2, 0.02, False), (2, 2.0, True), (4, 0.01, False), (4, 1.0, True)]
)
def test_newton_agrees_with_cvxpy_and_is_a_minimum(penalty, criterion, n_groups, strength, balanced):
    X, y, groups = biased(300, n_groups)
    options = {"penalty": penalty, "criterion": criterion, "balanced": balanced, "l2": 0.3}
    ours, theirs = (
        Penalized(strength, solver=s, **options).fit(X, y, sensitive_features=groups) for s in ("newton", "cvxpy")
    )
    best = objective(ours, X, y, groups)
    assert best == pytest.approx(objective(theirs, X, y, groups), rel=1e-6)
    # Both solvers share the penalty's matrix, so also search around the solution with the definition alone.
    solution = ours.coef_
    for nudge in np.random.default_rng(0).normal(scale=1e-3, size=(60, X.shape[1])):
        ours.coef_ = solution + nudge
        assert objective(ours, X, y, groups) > best - 1e-7


def test_the_cone_solver_does_not_stall():
    for seed in range(40):
        X, y, groups = biased(300, seed=seed)
        options = {"criterion": "demographic_parity", "balanced": seed % 2 == 0, "l2": 0.3}
        ours, theirs = (
            Penalized(2.0, solver=s, **options).fit(X, y, sensitive_features=groups) for s in ("newton", "cvxpy")
        )
        np.testing.assert_allclose(theirs.coef_, ours.coef_, atol=2e-3)


@pytest.mark.parametrize("penalty", ["avd", "sd"])
def test_unscaled_collinear_columns_without_l2(penalty):
    dataset = loaded("default").dataset
    X, y, groups = dataset.features.numbers[:800, :10], dataset.y[:800], dataset.groups[:800]
    collinear = np.column_stack([X, X[:, 0] + X[:, 1], groups, 1 - groups])
    scaled = np.column_stack([X / X.std(axis=0), groups])  # the same problem, in a form that cvxpy can solve
    options = {"penalty": penalty, "l2": 0, "per_row": False}
    ours = Penalized(40, **options).fit(collinear, y, sensitive_features=groups)
    theirs = Penalized(40, solver="cvxpy", **options).fit(scaled, y, sensitive_features=groups)
    assert objective(ours, collinear, y, groups) == pytest.approx(objective(theirs, scaled, y, groups), rel=1e-6)


@pytest.mark.parametrize("balanced", [False, True])
def test_without_pressure_it_is_scikit_learns_logistic_regression(balanced):
    X, y, groups = biased()
    peer = LogisticRegression(
        C=1 / (2 * 3.0), fit_intercept=False, tol=1e-10, class_weight="balanced" if balanced else None
    )
    peer.fit(np.column_stack([X, np.ones(len(y))]), y)
    for ours in (Penalized(0, l2=3.0, balanced=balanced), Unconstrained(l2=3.0, balanced=balanced)):
        np.testing.assert_allclose(weights_of(ours.fit(X, y, sensitive_features=groups)), peer.coef_[0], atol=1e-5)


def test_box_problems_meet_their_optimality_conditions():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(300, 6, 6))
    matrices, targets = roots @ roots.transpose(0, 2, 1) + 1e-6 * np.eye(6), rng.normal(size=(300, 6))
    solution = _box_minimum(matrices, targets, 0.7)
    push = targets - np.einsum("gij,gj->gi", matrices, solution)
    np.testing.assert_allclose(np.clip(solution + push, -0.7, 0.7), solution, atol=1e-7)
