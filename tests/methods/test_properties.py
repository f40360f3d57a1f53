"""On awkward data the answer is right, or the failure is reported. It is never a silent NaN."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from definitions import covariances, penalized_objective as objective
from fairbench import FitError, Setting
from fairbench.kinds.accepting import load_method
from fairbench.protocol.fitting import Fitted, fit_all
from fairbench.protocol.workspace import Rows
from fairbench_methods.hardt import ThresholdProgram, mixture_probability
from fairbench_methods.penalized import Penalized
from fairbench_methods.zafar import Zafar
from helpers import CRITERIA, FIRST_METHODS, LATER_METHODS, aim_of, rates_by_group, training_of, weights_of

AWKWARD = ("separable", "constant column", "duplicate column", "wide", "extreme scales", "tiny group", "ties")
criteria = st.sampled_from(list(CRITERIA))


@st.composite
def awkward_data(draw, traits=AWKWARD):
    has = draw(st.sets(st.sampled_from(traits), max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, n_groups = draw(st.integers(16, 80)), draw(st.integers(2, 4))
    X = rng.normal(size=(rows, rows + 10 if "wide" in has else 3))
    groups = rng.integers(n_groups - ("tiny group" in has), size=rows)
    y = (X[:, 0] + 0.5 * groups + ("separable" not in has) * rng.logistic(size=rows) > 0.5).astype(int)
    y[: 2 * n_groups], groups[: 2 * n_groups] = np.tile([0, 1], n_groups), np.repeat(range(n_groups), 2)
    if "separable" in has:
        X[:, 0] = (2 * y - 1) * (1 + np.abs(X[:, 0]))
    if "ties" in has:
        X = np.sign(X)
    X = np.column_stack(
        [
            X,
            np.eye(n_groups)[groups],
            *[np.full(rows, 3.0)] * ("constant column" in has),
            *[X[:, 0]] * ("duplicate column" in has),
        ]
    )
    if "extreme scales" in has:
        X = X * 10.0 ** rng.integers(-8, 9, size=X.shape[1])
    return X, y, groups


@pytest.mark.parametrize("name", ["unconstrained", *FIRST_METHODS, *LATER_METHODS])
@settings(max_examples=12)
@given(data=awkward_data(), criterion=criteria, as_sparse=st.booleans())
def test_every_candidate_decides_or_says_why_not(name, data, criterion, as_sparse):
    X, y, groups = data
    method = load_method(name)
    params = {"steps": 20, "batch_size": 32} if name == "adversarial" else {}
    model = method.model_for("logistic")
    tried = [
        Setting(aim_of(method, criterion), strength, model=model, params=params) for strength in method.strengths[::3]
    ]
    rows = Rows(sparse.csr_array(X) if as_sparse else X, groups)
    fitted = fit_all(method, training_of(rows.X, y, groups), tried)
    assert not isinstance(fitted[0], Exception)
    for estimator in fitted:
        if isinstance(estimator, Exception):
            assert isinstance(estimator, FitError)
        else:
            assert np.isfinite(Fitted.of(method, estimator).decide(rows)).all()
            assert name == "agarwal" or np.isfinite(Fitted.of(method, estimator).probability(rows)).all()


@given(
    data=awkward_data(),
    criterion=criteria,
    penalty=st.sampled_from(["avd", "sd"]),
    strength=st.sampled_from([0, 0.01, 1]),
    l2=st.sampled_from([0, 0.01, 10]),
)
def test_no_other_solver_improves_on_newton(data, criterion, penalty, strength, l2):
    X, y, groups = data
    fitted = Penalized(strength, penalty=penalty, criterion=criterion, l2=l2).fit(X, y, sensitive_features=groups)
    best, solution = objective(fitted, X, y, groups), weights_of(fitted)
    scale = np.append(np.maximum(np.abs(X).max(axis=0), l2**0.5), 1)

    def at(scaled):
        fitted.coef_, fitted.intercept_ = (scaled / scale)[:-1], scaled[-1]
        return objective(fitted, X, y, groups)

    assert np.isfinite(best)
    assert minimize(at, solution * scale, method="L-BFGS-B", options={"maxfun": 300}).fun > best - 1e-5 * (1 + best)


@given(data=awkward_data(), criterion=criteria, share=st.sampled_from([0, 0.1, 0.7]))
def test_zafar_meets_its_constraints_or_fails(data, criterion, share):
    X, y, groups = data
    free = Zafar(1, criterion=criterion).fit(X, y, sensitive_features=groups)
    try:
        fitted = Zafar(share, criterion=criterion).fit(X, y, sensitive_features=groups)
    except FitError as error:
        assert str(error)
    else:
        assert (covariances(fitted, X, y, groups) <= share * covariances(free, X, y, groups) + 1.01e-6).all()


@given(data=awkward_data(), criterion=criteria, tolerance=st.sampled_from([0, 0.05]), levels=st.integers(0, 4))
def test_hardt_keeps_tied_scores_together_and_within_the_tolerance(data, criterion, tolerance, levels):
    X, y, groups = data
    scores = np.round(levels * expit(X[:, 0]))
    probability = mixture_probability(
        ThresholdProgram(scores, training_of(X, y, groups), criterion, np.ones(2)).solve(tolerance), scores, groups
    )
    for rate in CRITERIA[criterion]:
        assert np.ptp(rates_by_group(probability, y, groups, rate)) <= tolerance + 1e-7
    assert np.abs(probability - y).mean() <= min(y.mean(), 1 - y.mean()) + 1e-9
