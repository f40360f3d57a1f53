import numpy as np
import pytest
import torch
from torch.nn import functional

from fairbench.kinds.trainer import Batch
from fairbench_methods.adversarial import Adversarial, Adversary, debiased
from helpers import CRITERIA, biased, rates_by_group, training_of


def test_the_projected_gradient_is_orthogonal_to_the_adversarys():
    loss, adversary = torch.tensor(np.random.default_rng(0).normal(size=(2, 3, 9)))
    alphas = torch.tensor([0.5, 3, 0])
    direction = torch.cat(debiased(loss.split([5, 4], 1), adversary.split([5, 4], 1), alphas), 1)
    projected = direction + alphas[:, None] * adversary
    assert (projected[:2] * adversary[:2]).sum(1).abs().max() < 1e-12
    assert np.linalg.matrix_rank(torch.stack([loss[1] - projected[1], adversary[1]]), tol=1e-12) == 1
    assert torch.equal(direction[2], loss[2])


@pytest.mark.parametrize("criterion", ["demographic_parity", "equalized_odds"])
def test_the_adversarys_loss_is_the_papers(criterion):
    X, y, groups = biased(64, n_groups=3)
    adversary, generator = Adversary(2, training_of(X, y, groups), criterion), torch.Generator().manual_seed(0)
    adversary.parameters = slopes, intercepts, c = [
        torch.randn(p.shape, generator=generator) for p in adversary.parameters
    ]
    logits, labels, one = torch.randn(2, 64, generator=generator), torch.tensor(y).float(), torch.ones(64)
    expected = 0
    for copy in range(2):
        s = torch.sigmoid((1 + c[copy, 0].abs()) * logits[copy])
        inputs = [s, s * labels, s * (1 - labels), one, labels] if criterion == "equalized_odds" else [s, one]
        guesses = torch.stack(inputs, 1) @ torch.cat([slopes[copy], intercepts[copy]], 1).T
        expected += functional.cross_entropy(guesses, torch.tensor(groups))
    assert adversary.loss(logits, Batch(X, np.arange(64), np.ones(64))).item() == pytest.approx(
        float(expected), rel=1e-5
    )


def test_a_seed_repeats_exactly_and_another_differs():
    X, y, groups = biased(2500)  # several batches, whose order the seed decides
    first, again, other = (
        Adversarial(steps=50, random_state=seed).fit(X, y, sensitive_features=groups).decision_function(X)
        for seed in (3, 3, 4)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("criterion", "hidden"), [*((criterion, ()) for criterion in CRITERIA), ("equalized_odds", (8,))]
)
def test_it_closes_the_gaps_that_it_targets(criterion, hidden):
    X, y, groups = biased(5000)
    plain, fair = (
        Adversarial(a, criterion=criterion, hidden=hidden).fit(X, y, sensitive_features=groups).predict(X)
        for a in (0, 3)
    )
    for rate in CRITERIA[criterion]:
        assert np.ptp(rates_by_group(fair, y, groups, rate)) < np.ptp(rates_by_group(plain, y, groups, rate)) / 3
    assert (fair == y).mean() > 0.7
