import numpy as np
import pytest

from fairbench_methods import linear_post
from fairbench_methods.linear_post import LinearPost, multipliers, solve_rows
from helpers import CRITERIA, biased, blind, rates_by_group


def problem(rows, criterion):
    joint = np.exp(2 * np.sin(np.outer(np.arange(1, rows + 1), np.arange(1, 7)))) * [3, 1, 1, 1, 1, 3]
    joint = (joint / joint.sum(axis=1, keepdims=True)).reshape(rows, 3, 2)
    events = {"parity": joint.sum(axis=2), "fpr": joint[..., 0], "fnr": joint[..., 1]}
    shares = np.stack([events[rate] / events[rate].sum(axis=0) for rate in CRITERIA[criterion]], axis=1)
    return joint[..., 1].sum(axis=1), shares


@pytest.mark.parametrize(
    ("criterion", "error"), [("demographic_parity", 0.374904), ("fnr", 0.315134), ("equalized_odds", 0.346631)]
)
def test_the_optimum_is_that_of_the_authors_code(criterion, error):
    eta, shares = problem(200, criterion)
    decisions, prices = solve_rows(1 - 2 * eta, shares, 0.02)
    assert np.mean(eta + (1 - 2 * eta) * decisions) == pytest.approx(error, abs=1e-6)
    by_rule = 2 * eta - 1 - np.tensordot(shares, prices) > 0
    assert np.abs(by_rule - decisions).sum() <= 6  # only rows on the boundary can differ


def test_the_rows_near_the_boundary_give_the_whole_programmes_multipliers(monkeypatch):
    monkeypatch.setattr(linear_post, "WORKING_ROWS", 50)
    eta, shares = problem(3000, "equalized_odds")
    found = multipliers(1 - 2 * eta, shares, 0.02)
    np.testing.assert_allclose(found, solve_rows(1 - 2 * eta, shares, 0.02)[1], rtol=1e-4, atol=1e-4)


def test_a_tight_bound_and_a_rare_group_keep_the_programmes_small(monkeypatch):
    """Where the group is known, such a bound puts all of one group's rows next to the boundary."""
    rng, rows, sizes = np.random.default_rng(0), 100_000, []
    groups = rng.choice(3, rows, p=[0.7, 0.2995, 0.0005])
    eta = 1 / (1 + np.exp(-rng.normal(groups - 1, np.array([3, 1, 2])[groups])))
    joint = np.column_stack([1 - eta, eta])[:, :, None] * np.eye(3)[groups][:, None]
    costs, shares = (1 - 2 * eta + 1e-4 * rng.normal(size=rows)) / rows, joint / joint.sum(axis=0)
    monkeypatch.setattr(
        linear_post, "solve_rows", lambda costs, *rest: sizes.append(len(costs)) or solve_rows(costs, *rest)
    )
    decided = -costs - np.tensordot(shares, multipliers(costs, shares, 0.001)) > 0
    assert np.ptp(shares[decided].sum(axis=0)[:, :2], axis=1).max() < 0.002
    assert max(sizes) < rows / 10


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("balanced", [False, True])
def test_gaps_close_on_new_rows_without_the_group(criterion, balanced):
    (X, y, groups), (new_X, new_y, new_groups) = blind(8000, 3), blind(40_000, 3, seed=1)

    def gaps(alpha):
        decisions = (
            LinearPost(alpha, criterion=criterion, balanced=balanced)
            .fit(X, y, sensitive_features=groups)
            .predict(new_X)
        )
        return sum(np.ptp(rates_by_group(decisions, new_y, new_groups, rate)) for rate in CRITERIA[criterion])

    assert gaps(0.001) < gaps(1) / 3


def test_without_pressure_it_is_the_base_model():
    X, y, groups = biased(2000)
    fitted = LinearPost(1, balanced=True).fit(X, y, sensitive_features=groups)
    assert (fitted.predict(X) == (fitted.base_.scores(X) > 0)).mean() > 0.998
