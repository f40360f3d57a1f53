"""fairret, frappe and fairbatch, which share one trainer."""

import numpy as np
import pytest
import torch
from fairret.loss import NormLoss
from fairret.statistic import PositivePredictiveValue, PositiveRate, TruePositiveRate
from hypothesis import given, strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from fairbench.kinds.trainer import Trainer, log_loss, stratified_batches
from fairbench_methods.fairbatch import FairBatch, moved
from fairbench_methods.fairret import Fairret
from fairbench_methods.frappe import Frappe
from fairbench_methods.mindiff import MinDiff
from fairbench_methods.unconstrained import Unconstrained
from helpers import blind, rates_by_group


@pytest.mark.parametrize(
    ("criterion", "statistic"),
    [("demographic_parity", PositiveRate), ("fnr", TruePositiveRate), ("predictive_parity", PositivePredictiveValue)],
)
def test_the_penalty_is_the_fairret_librarys(criterion, statistic):
    X, y, groups = blind(300, 3)
    logits, labels = torch.tensor(X[:, 0]).float(), torch.tensor(y).float()
    extra = [] if statistic is PositiveRate else [labels[:, None]]
    theirs = NormLoss(statistic())(logits[:, None], torch.eye(3)[groups], *extra)
    ours = Fairret(criterion=criterion).penalty(logits, labels, torch.tensor(groups), torch.ones(300))
    assert float(ours) == pytest.approx(float(theirs), rel=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("hidden", [(), (5,), (5, 4)])
def test_a_stack_trains_as_its_copies_would_alone_with_torchs_adam(hidden, form):
    X, y, _ = blind(200)
    trainer, scales = Trainer(form(X), y, 2, hidden, 0.01, seed=0), torch.tensor([[1.0], [3.0]])
    layers = [torch.tensor(layer, requires_grad=True) for layer in trainer.stack.layers(1)]
    trainer.steps, trainer.rate, labels = 12, 0.01, 1.0 * y
    trainer.train(lambda logits, batch: log_loss(logits, batch.take(labels), scales))
    adam = torch.optim.Adam(layers, lr=0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, 12)
    for _ in range(12):
        values = torch.tensor(X)
        for depth, layer in enumerate(layers):
            values = (values.relu() if depth else values) @ layer[:, :-1].T + layer[:, -1]
        loss = 3 * torch.nn.functional.binary_cross_entropy_with_logits(values[:, 0], torch.tensor(labels))
        adam.zero_grad()
        (loss + 0.01 * sum((layer**2).sum() for layer in layers)).backward()
        adam.step()
        schedule.step()
    for ours, theirs in zip(trainer.stack.layers(1), layers, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-4)


@given(st.lists(st.integers(1, 300), min_size=2, max_size=6), st.integers(20, 200))
def test_every_batch_holds_every_stratum_and_every_row_counts_once(sizes, batch_size):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    batches = stratified_batches(None, strata, batch_size, np.random.default_rng(0))
    assert all(len(set(strata[batch.rows])) == len(sizes) for batch in batches)
    np.testing.assert_allclose(sum(np.bincount(each.rows, each.shares, len(strata)) for each in batches), 1)


def test_frappe_without_pressure_is_the_base_model():
    X, y, groups = blind(1500)
    fits = [kind(0, model="boosting").fit(X, y, sensitive_features=groups) for kind in (Frappe, Unconstrained)]
    np.testing.assert_allclose(*(fit.decision_function(X) for fit in fits))


def test_a_linear_frappe_on_a_plain_logistic_model_is_mindiff_trained_on_labels():
    X, y, groups = blind(4000)
    shared = {"criterion": "demographic_parity", "model": "logistic", "l2": 0}
    fits = [Frappe(1, hidden=(), learning_rate=0.05, **shared), MinDiff(1, **shared)]
    post, direct = (fit.fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1] for fit in fits)
    plain = Unconstrained(l2=0).fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1]
    assert np.abs(post - direct).mean() < 0.01 < np.abs(plain - direct).mean() / 3


@pytest.mark.parametrize("criterion", ["equalized_odds", "demographic_parity"])
def test_fairbatch_is_a_weighted_fit_at_its_final_shares_and_narrows_the_gap(criterion):
    X, y, groups = blind(6000, 3)
    ours = FairBatch(0.025, criterion=criterion).fit(X, y, sensitive_features=groups)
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
    assert moved(shares, losses, sizes, "fpr", 0.7).tolist() == [[0.375, 0.5], [0.625, 0.5]]  # a quarter at most
