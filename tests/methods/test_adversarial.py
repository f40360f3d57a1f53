import numpy as np
import pytest
import torch
from torch.nn import functional

from fairbench.plugins.method import CRITERIA
from fairbench_methods.adversarial import Adversarial
from fairbench_methods.numerics import game
from helpers import biased, rates_by_group


def test_the_projected_gradient_is_orthogonal_to_the_adversarys():
    loss, adversary = np.random.default_rng(0).normal(size=(2, 4, 9))
    alphas, opposed = np.array([0, 0.5, 3, 0]), np.array([1, 1, 1, 0])
    direction = game.debiased(loss, adversary, alphas, opposed)
    projected = direction + alphas[:, None] * adversary
    assert np.abs(np.vecdot(projected[:3], adversary[:3])).max() < 1e-12
    assert np.linalg.matrix_rank([loss[1] - projected[1], adversary[1]], tol=1e-12) == 1
    assert np.array_equal(direction[3], loss[3])


@pytest.mark.parametrize("hidden", [(), (5, 4)])
@pytest.mark.parametrize("sees_label", [False, True])
def test_handwritten_gradients_equal_autograds(hidden, sees_label):
    X, y, groups = biased(64, n_groups=3)
    rng = np.random.default_rng(0)
    columns = np.column_stack([y, np.ones(64), rng.random(64), np.eye(3)[groups]])
    (batch,) = game.draw_batches(X, columns, 1, 64, rng)
    predictor, adversary = game.Predictor(2, [X.shape[1], *hidden], rng), game.Adversary(2, 3, sees_label)
    for flat in (predictor.flat, adversary.flat):
        flat[:] = rng.normal(scale=0.5, size=flat.shape)
    slopes, own = adversary.slopes_and_gradient(predictor.margins(batch.X), batch)
    through = predictor.gradients(slopes[None])[0]

    layers = [torch.tensor(layer[1], requires_grad=True) for layer in predictor.layers]
    weights, c = (torch.tensor(part[1], requires_grad=True) for part in (adversary.weights, adversary.sharpness))
    values, y, watched, member = map(torch.tensor, (batch.X[:, :-1], batch.y, batch.watched, batch.groups.T))
    for depth, layer in enumerate(layers):
        values = functional.linear(values.relu() if depth else values, layer[:, :-1], layer[:, -1])
    s, one = torch.sigmoid((1 + c.abs()) * values[:, 0]), torch.ones(64)
    inputs = torch.stack([s, s * y, s * (1 - y), y, one] if sees_label else [s, one], dim=1)
    (watched @ functional.cross_entropy(inputs @ weights.T, member, reduction="none")).backward()
    np.testing.assert_allclose(through[1], torch.cat([layer.grad.flatten() for layer in layers]), atol=1e-4, rtol=1e-4)
    np.testing.assert_allclose(own[1], torch.cat([weights.grad.flatten(), c.grad]), atol=1e-4, rtol=1e-4)


def test_adam_equals_torchs():
    ours, theirs = game.Adam(np.ones(5)), torch.ones(5, requires_grad=True)
    optimiser = torch.optim.Adam([theirs], lr=0.1, betas=(game.MOMENTUM, 0.999))
    for gradient in torch.randn(20, 5, generator=torch.Generator().manual_seed(0)):
        ours.step(gradient.numpy(), 0.1)
        theirs.grad = gradient
        optimiser.step()
    np.testing.assert_allclose(ours.parameters, theirs.detach(), atol=1e-5)


def test_a_seed_repeats_exactly_and_another_differs():
    X, y, groups = biased()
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
