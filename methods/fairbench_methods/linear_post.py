"""Post-processing by a linear rule in the predicted risks and groups (Xian and Zhao 2024)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import linprog

from fairbench import FitError, PostProcessor, Training
from fairbench.kinds.estimator import Solutions, distinct
from fairbench.kinds.matrices import remembered
from fairbench.method import CRITERIA
from fairbench_methods.numerics.membership import Membership

NOISE = 1e-4
WORKING_ROWS = 1500


def solve_rows(
    costs: np.ndarray, shares: np.ndarray, alpha: float, fixed: Any = 0.0
) -> tuple[np.ndarray, np.ndarray] | None:
    """The paper's linear programme: each row's decision, and the multipliers.

    `shares` is (row, event, group) and adds up to a group's rate, beside what `fixed` rows have added already.
    """
    n, events, k = shares.shape
    scale = 1 / np.abs(shares).mean()  # keeps the entries near 1, clear of the solver's tolerances
    deviations = np.hstack(
        [shares.reshape(n, -1).T * scale, -np.repeat(np.eye(events), k, axis=0), -np.eye(events * k)]
    )
    bounds = np.repeat(
        [[0, 1], [-np.inf, np.inf], [-alpha * scale / 2, alpha * scale / 2]], [n, events, events * k], axis=0
    )
    objective = np.append(costs, np.zeros(events * (k + 1))) / np.abs(costs).mean()
    targets = -np.broadcast_to(fixed, (events, k)).ravel() * scale
    result = linprog(
        objective, A_eq=deviations, b_eq=targets, bounds=bounds, method="highs-ds", options={"presolve": False}
    )
    return (
        (result.x[:n], -result.eqlin.marginals.reshape(events, k) * scale * np.abs(costs).mean())
        if result.success
        else None
    )


def multipliers(costs: np.ndarray, shares: np.ndarray, alpha: float, guess: np.ndarray) -> np.ndarray:
    """The same multipliers, found on the rows near the boundary. The others are fixed, and checked afterwards."""
    sizes, flat = np.abs(costs) + np.abs(costs).mean(), shares.reshape(len(costs), -1)
    margins, free, count = -costs - flat @ guess.ravel(), np.zeros(len(costs), dtype=bool), WORKING_ROWS
    while True:
        free[np.argsort(np.abs(margins) / sizes)[:count]] = True
        chosen = ~free & (margins > 0)
        if solved := solve_rows(costs[free], shares[free], alpha, shares[chosen].sum(axis=0)):
            wrong = ~free & (chosen != (-costs - flat @ solved[1].ravel() > 0))
            if not wrong.any():
                return solved[1]
            if wrong.sum() < count:
                free |= wrong
                continue
        elif free.all():
            raise FitError("the linear programme failed")
        count *= 2


class LinearPost(PostProcessor):
    """The most accurate rule whose rates, as P(group, label | x) implies them, differ by at most `strength`."""

    strength: float = 0.01
    criterion: str = "equalized_odds"

    def learn_path(self, scores: np.ndarray, training: Training, batch: Sequence[Self]) -> Solutions:
        training.compared_rows(self.criterion)
        shift, weights = self.odds_shift(training), training.weights / training.weights.sum()
        given = self.honest(training, lambda part, X, groups: _stack(self._memberships(part), X))
        eta = self.label_probability(scores, shift)
        joint = self._joint(eta, given)
        directions = np.random.default_rng(self.random_state).normal(size=training.X.shape[1])
        costs = np.array([1, np.exp(shift - self.centre_)])
        fitted = {
            "memberships_": self._memberships(training),
            "means_": np.tensordot(weights, joint, 1),
            "costs_": costs / costs.mean(),
            "directions_": directions,
        }
        row_costs = -weights * _gains(eta, fitted["costs_"], training.X, directions)
        shares, found = weights[:, None, None] * joint / fitted["means_"], np.zeros(joint.shape[1:])
        some = slice(None, None, max(1, len(eta) // WORKING_ROWS))
        for alpha in distinct(batch, "strength")[::-1]:
            if np.ptp(shares[row_costs < 0].sum(axis=0), axis=1).max() > alpha:
                rough = solve_rows(
                    row_costs[some],
                    shares[some] / shares[some].sum(axis=0) * weights[some].sum(),
                    alpha * weights[some].sum(),
                )
                found = multipliers(row_costs, shares, alpha, rough[1] if rough else found)
            yield from ((each, fitted | {"multipliers_": found}) for each in batch if each.strength == alpha)

    def _memberships(self, training: Training) -> list[Membership]:
        return [Membership.fit(training, self.base, rows) for rows in training.compared_rows(self.criterion)]

    def _joint(self, eta: np.ndarray, given: np.ndarray) -> np.ndarray:
        """P(group, event | x), from P(group | event, x)."""
        events = {"fpr": 1 - eta, "fnr": eta, "parity": np.ones(len(eta))}
        return np.column_stack([events[rate] for rate in CRITERIA[self.criterion]])[:, :, None] * given

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        eta = self.label_probability(scores, self.odds_shift_)
        given = remembered(X, (self.base_, self.criterion), lambda: _stack(self.memberships_, X))
        prices = self._joint(eta, given).reshape(len(eta), -1) @ (self.multipliers_ / self.means_).ravel()
        return _gains(eta, self.costs_, X, self.directions_) - prices


def _stack(memberships: Sequence[Membership], X: Any) -> np.ndarray:
    return np.stack([each.probabilities(X) for each in memberships], axis=1)


def _gains(eta: np.ndarray, costs: np.ndarray, X: Any, directions: np.ndarray) -> np.ndarray:
    """What deciding 1 saves. The noise breaks ties, and is a function of the row so that a decision can be repeated."""
    return costs[1] * eta - costs[0] * (1 - eta) + NOISE * np.sin(1e3 * (X @ directions))


METHOD = LinearPost().as_method(
    strengths=(1.0, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.001),
    cost=6.0,
    revision=1,
    summary="Post-processes the base model with a linear rule in its predicted risks and groups.",
    citation="Xian and Zhao 2024",
    bibtex="""@article{xian2024unified,
  author = {Xian, Ruicheng and Zhao, Han},
  title = {A Unified Post-Processing Framework for Group Fairness in Classification},
  journal = {arXiv preprint arXiv:2405.04025},
  year = {2024}
}""",
)
