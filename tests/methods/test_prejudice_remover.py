import numpy as np
import pytest
from scipy.optimize import approx_fprime

from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.prejudice_remover import PrejudiceRemover, objective
from helpers import biased, rates_by_group
from peers import kamishima_fit, kamishima_loss


@pytest.mark.parametrize("n_groups", [2, 4])
def test_gradient_matches_finite_differences(n_groups):
    X, y, groups = biased(300, n_groups)
    losses = [LogLoss(X[groups == g], y[groups == g], 1.0 + y[groups == g]) for g in range(n_groups)]
    counts = [1.0 + X[groups == g, 0] ** 2 for g in range(n_groups)]
    weights = np.random.default_rng(0).normal(size=(n_groups, X.shape[1] + 1))
    numeric = approx_fprime(
        weights.ravel(), lambda flat: objective(flat.reshape(weights.shape), losses, counts, 7, 0.5)[0], 1e-7
    )
    np.testing.assert_allclose(objective(weights, losses, counts, 7, 0.5)[1].ravel(), numeric, atol=2e-4)


def test_the_loss_is_aif360s_and_ours_ends_no_higher():
    X, y, groups = biased(300)
    X = X[:, :3]
    ours = PrejudiceRemover(5.0, l2=1.0).fit(X, y, sensitive_features=groups)
    peer = kamishima_fit(X, y, groups, eta=5.0)
    losses = [LogLoss(X[groups == g], y[groups == g], np.ones((groups == g).sum())) for g in (0, 1)]
    by_their_code = kamishima_loss(peer, ours.weights_, X, y, groups)
    assert objective(ours.weights_, losses, [loss.row_weights for loss in losses], 5.0, 1.0)[0] == pytest.approx(
        by_their_code, rel=1e-9
    )
    assert by_their_code <= kamishima_loss(peer, peer.coef_, X, y, groups)


@pytest.mark.parametrize("n_groups", [2, 3])
def test_parity_gap_falls_as_eta_grows(n_groups):
    X, y, groups = biased(3000, n_groups)
    fits = [PrejudiceRemover(eta).fit(X, y, sensitive_features=groups) for eta in (0, 1, 5, 100)]
    gaps = [np.ptp(rates_by_group(fit.predict(X, sensitive_features=groups), y, groups, "parity")) for fit in fits]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < gaps[0] / 5
