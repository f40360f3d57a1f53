"""fairret, frappe and fairbatch, which share one trainer."""

import numpy as np
import pytest
import torch
from fairret.loss import NormLoss
from fairret.statistic import PositiveRate, TruePositiveRate
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairbench_methods.fairbatch import FairBatch, moved
from fairbench_methods.fairret import Fairret, penalty_slopes
from fairbench_methods.frappe import Frappe
from fairbench_methods.numerics.network import Networks
from fairbench_methods.unconstrained import Unconstrained
from helpers import blind, rates_by_group


@pytest.mark.parametrize("statistic", [PositiveRate, TruePositiveRate])
def test_the_penaltys_gradient_is_the_fairret_librarys(statistic):
    X, y, groups = blind(300, 3)
    logits, one_hot = torch.tensor(X[:, :1], requires_grad=True), np.eye(3)[groups]
    labels = [torch.tensor(1.0 * y[:, None])] if statistic is TruePositiveRate else []
    NormLoss(statistic())(logits, torch.tensor(one_hot), *labels).backward()
    p, members = expit(X[:, 0]), one_hot.T * (y if labels else 1)
    np.testing.assert_allclose(penalty_slopes(p[None], members[None])[0] * p * (1 - p), logits.grad[:, 0], atol=1e-8)


@pytest.mark.parametrize("hidden", [(), (5,), (5, 4)])
def test_training_follows_torchs_adam(hidden):
    X, y, _ = blind(200)
    networks = Networks(X, 1, hidden, 0.01, seed=0)
    layers = [torch.tensor(layer, requires_grad=True) for layer in networks.layers(0)]
    adam = torch.optim.Adam(layers, lr=0.01)
    for _ in range(12):
        networks.step(lambda margins, rows: (expit(margins) - y[rows]) / len(rows), np.arange(200), 0.01)
        values = torch.tensor(X)
        for depth, layer in enumerate(layers):
            values = (values.relu() if depth else values) @ layer[:, :-1].T + layer[:, -1]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(values[:, 0], torch.tensor(1.0 * y))
        adam.zero_grad()
        (loss + 0.01 * sum((layer**2).sum() for layer in layers)).backward()
        adam.step()
    for ours, theirs in zip(networks.layers(0), layers, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-4)


def test_frappe_without_pressure_is_the_base_model():
    X, y, groups = blind(1500)
    fits = [kind(0, model="boosting").fit(X, y, sensitive_features=groups) for kind in (Frappe, Unconstrained)]
    np.testing.assert_allclose(*(fit.decision_function(X) for fit in fits))


def test_a_linear_frappe_on_a_plain_logistic_model_is_the_penalty_trained_on_labels():
    X, y, groups = blind(4000)
    fits = [kind(0.2, criterion="demographic_parity", model="logistic", l2=0) for kind in (Frappe, Fairret)]
    post, direct = (fit.fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1] for fit in fits)
    plain = Unconstrained(l2=0).fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1]
    assert np.abs(post - direct).mean() < 0.01 < np.abs(plain - direct).mean() / 3


@pytest.mark.parametrize("criterion", ["equalized_odds", "demographic_parity"])
def test_fairbatch_is_a_weighted_fit_at_its_final_shares_and_narrows_the_gap(criterion):
    X, y, groups = blind(6000, 3)
    ours = FairBatch(0.005, criterion=criterion).fit(X, y, sensitive_features=groups)
    weights = (ours.shares_ * np.bincount(y) / np.bincount(2 * groups + y).reshape(-1, 2))[groups, y]
    peer, plain = LogisticRegression(C=0.5).fit(X, y, sample_weight=weights), LogisticRegression().fit(X, y)
    assert np.abs(ours.predict_proba(X) - peer.predict_proba(X)).mean() < 0.005
    rate = "fnr" if criterion == "equalized_odds" else "parity"
    before, after = (np.ptp(rates_by_group(fit.predict(X), y, groups, rate)) for fit in (plain, ours))
    assert after < 0.6 * before


def test_fairbatch_moves_share_within_the_label_that_differs_more():
    shares, sizes = np.full((2, 2), 0.5), np.ones((2, 2))
    losses = np.array([[0.5, 0.9], [0.6, 0.4]])
    assert moved(shares, losses, sizes, "equalized_odds", 0.1).tolist() == [[0.5, 0.6], [0.5, 0.4]]
    assert moved(shares, losses, sizes, "fpr", 0.7).tolist() == [[0.0, 0.5], [1.0, 0.5]]
