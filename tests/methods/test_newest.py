"""mindiff, laftr, minimax and pleiss, each against something independent."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import torch
from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing
from aif360.datasets import BinaryLabelDataset
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from fairbench.protocol.fitting import fit_together
from fairbench_methods.laftr import Laftr
from fairbench_methods.mindiff import MinDiff
from fairbench_methods.minimax import Minimax
from fairbench_methods.pleiss import Pleiss
from fairbench_methods.unconstrained import Unconstrained
from helpers import biased, blind, training_of


def penalty(estimator, logits, y, groups, weights):
    tensors = [torch.tensor(each).float() for each in (logits, y, weights)]
    return float(estimator.penalty(*tensors[:2], torch.tensor(groups), tensors[2]))


@pytest.mark.parametrize("width", [0.1, 0.5])
@pytest.mark.parametrize("n_groups", [2, 3])
def test_mindiffs_penalty_is_the_exact_double_sum(n_groups, width):
    X, y, groups = biased(400, n_groups)
    p, weights = expit(X[:, 0]), np.random.default_rng(0).uniform(0.5, 2, 400)
    kernel, exact = np.exp(-(((p[:, None] - p) / width) ** 2)), 0
    for label in (0, 1):
        each = [weights * (y == label) * (groups == group) for group in range(n_groups)]
        for own, other in [each] if n_groups == 2 else [(own, sum(each)) for own in each]:
            difference = own / own.sum() - other / other.sum()
            exact += difference @ kernel @ difference
    assert penalty(MinDiff(width=width), X[:, 0], y, groups, weights) == pytest.approx(exact, rel=0.01)


def test_mindiffs_penalty_is_zero_for_identical_samples_and_for_an_empty_cell():
    logits, groups = np.tile(np.linspace(-3, 3, 50), 2), np.repeat([0, 1], 50)
    assert penalty(MinDiff(), logits, np.arange(100) % 2, groups, np.ones(100)) == pytest.approx(0, abs=1e-9)
    assert penalty(MinDiff(), logits + groups, groups, groups, np.ones(100)) == 0


def test_laftr_starts_as_the_plain_network_and_hides_the_group_from_a_fresh_probe():
    (X, y, groups), (new, new_y, new_groups) = blind(4000), blind(4000, seed=1)
    fits = fit_together([Laftr(gamma, criterion="demographic_parity") for gamma in (0, 10)], training_of(X, y, groups))
    plain = Unconstrained(model="mlp").fit(X, y, sensitive_features=groups)
    assert log_loss(new_y, fits[0].predict_proba(new)) == pytest.approx(
        log_loss(new_y, plain.predict_proba(new)), abs=0.005
    )

    def probed(fit):
        encoding = new
        for layer in fit.layers_[:-1]:
            encoding = np.maximum(encoding @ layer[:, :-1].T + layer[:, -1], 0)
        first, second = np.split(encoding, 2)
        probe = LogisticRegression(max_iter=2000).fit(first, new_groups[:2000])
        return roc_auc_score(new_groups[2000:], probe.decision_function(second))

    assert probed(fits[1]) < probed(fits[0]) - 0.1


@pytest.mark.parametrize("seed", range(3))
def test_minimax_reaches_cvxpys_least_loss_of_the_worst_group(seed):
    rng = np.random.default_rng(seed)
    groups, X = rng.choice(3, 900, p=[0.7, 0.2, 0.1]), rng.normal(size=(900, 3))
    y = (rng.random(900) < expit((X * np.array([[2, 1, 0], [0, 2, 1], [1, -1, 2]])[groups]).sum(axis=1))).astype(int)
    w, signs = cp.Variable(4), 2 * y - 1
    losses = cp.logistic(-cp.multiply(signs, X @ w[:3] + w[3]))
    least = cp.Problem(cp.Minimize(cp.maximum(*(cp.mean(losses[groups == g]) for g in range(3))))).solve(cp.CLARABEL)

    def worst(strength):
        fit = Minimax(strength, loss="log_loss", l2=0, rounds=40).fit(X, y, sensitive_features=groups)
        by_row = fit.chances_ @ [np.logaddexp(0, -signs * member.scores(X)) for member in fit.members_]
        return max(by_row[groups == g].mean() for g in range(3))

    assert worst(1) == pytest.approx(least, abs=0.002) and worst(0) > least + 0.05
    assert worst(0.5) == pytest.approx((worst(0) + worst(1)) / 2, abs=1e-6)


@pytest.mark.parametrize(("criterion", "cost"), [("fpr", "fpr"), ("fnr", "fnr"), ("equalized_odds", "weighted")])
def test_pleiss_withholds_as_many_scores_as_aif360(criterion, cost):
    X, y, groups = biased(3000)
    y = y * (X[:, 1] < 1 - groups)
    ours = Pleiss(criterion=criterion).fit(X, y, sensitive_features=groups)
    truth = BinaryLabelDataset(
        df=pd.DataFrame({"y": y, "g": groups}), label_names=["y"], protected_attribute_names=["g"]
    )
    scored = truth.copy(deepcopy=True)
    scored.scores = ours.predict_proba(X, sensitive_features=groups)[:, 1:]
    peer = CalibratedEqOddsPostprocessing([{"g": 0}], [{"g": 1}], cost, seed=0).fit(truth, scored)
    np.testing.assert_allclose(ours.withheld_, np.clip([peer.unpriv_mix_rate, peer.priv_mix_rate], 0, 1), atol=1e-9)
    theirs, chances = peer.predict(scored).labels.ravel(), ours.decision_probability(X, sensitive_features=groups)
    assert ours.withheld_.any() and np.abs(np.bincount(groups, theirs - chances) / np.bincount(groups)).max() < 0.02
