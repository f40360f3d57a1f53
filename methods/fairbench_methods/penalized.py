"""Logistic regression with a penalty on the groups' mean margins (Bechavod and Ligett 2017)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fairbench import Criterion, FitError, InProcessor, Solutions, Training, distinct
from fairbench_methods.models.logistic import L2_GRID, linear
from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.numerics.newton import Newton, Penalty

# With its usual steps, Clarabel stalls at the edge of the exponential cone in about one problem of twenty.
CONE_OPTIONS = {"CLARABEL": {"max_step_fraction": 0.9}}


class Penalized(InProcessor):
    """Minimises summed log-loss + c R(w) + `l2` |w|^2.

    R sums the absolute (`penalty="avd"`) or squared ("sd") differences between the groups' mean margins, over
    the rates of the criterion. c is `strength` times the number of rows, or `strength` itself, as in the paper,
    with `per_row=False`. `solver="cvxpy"` hands the same problem to `cone_solver`.
    """

    strength: float = 0.1
    penalty: str = "avd"
    criterion: str | Criterion = "equalized_odds"
    l2: float = 1.0
    per_row: bool = True
    solver: str = "newton"
    cone_solver: str = "CLARABEL"

    varying = ("strength", "l2")

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        if self.penalty not in ("avd", "sd"):
            raise ValueError(f"penalty is {self.penalty!r}, but must be avd or sd")
        if self.solver not in ("newton", "cvxpy"):
            raise ValueError(f"solver is {self.solver!r}, but must be newton or cvxpy")
        loss = LogLoss(training.X, training.y, self.loss_weights(training))
        forms = self._forms(training, loss)
        l2_values = distinct(batch, "l2")
        newton = Newton(loss, l2_values) if self.solver == "newton" else None
        for strength in distinct(batch, "strength"):
            penalty = Penalty(forms, strength * (training.weights.sum() if self.per_row else 1), self.penalty == "sd")
            solutions = newton.solve(penalty) if newton else None
            for estimator in (estimator for estimator in batch if estimator.strength == strength):
                if solutions is None:
                    yield estimator, self._solve_with_cvxpy(loss, penalty, estimator.l2)
                else:
                    yield estimator, linear(solutions[l2_values.index(estimator.l2)])

    def _forms(self, training: Training, loss: LogLoss) -> np.ndarray:
        """Rows d such that the penalty sums |d w|, or its square."""
        forms = []
        for rows in training.compared_rows(self.criterion):
            members = (training.weights * (rows & (training.groups == group)) for group in range(training.n_groups))
            means = np.array([loss.feature_sums(member / member.sum()) for member in members])
            if training.n_groups == 2:
                forms.append(means[:1] - means[1:])  # what the general form below adds up to
            else:
                forms.append((means - means.mean(axis=0)) * (np.sqrt(2) if self.penalty == "sd" else 1))
        return np.vstack(forms)

    def _solve_with_cvxpy(self, loss: LogLoss, penalty: Penalty, l2: float) -> dict[str, Any] | FitError:
        import cvxpy as cp

        weights = cp.Variable(loss.width)
        differences = penalty.forms @ weights
        objective = (
            loss.row_weights @ cp.logistic(-(loss.signed @ weights))
            + penalty.strength * (cp.sum_squares(differences) if penalty.squared else cp.norm1(differences))
            + l2 * cp.sum_squares(weights)
        )
        problem = cp.Problem(cp.Minimize(objective))
        try:
            problem.solve(solver=self.cone_solver, **CONE_OPTIONS.get(self.cone_solver, {}))
        except cp.SolverError as error:
            return FitError(str(error))
        if problem.status != cp.OPTIMAL:
            return FitError(f"{self.cone_solver} ended with the status {problem.status}")
        return linear(np.asarray(weights.value))


_SHARED: dict[str, Any] = {
    "nuisance": {"l2": L2_GRID},
    "criteria": "label_rates",
    "own_model": "logistic",
    "revision": 2,
    "citation": "Bechavod and Ligett 2017",
    "bibtex": """@article{bechavod2017penalizing,
  author = {Bechavod, Yahav and Ligett, Katrina},
  title = {Penalizing Unfairness in Binary Classification},
  journal = {arXiv preprint arXiv:1707.00044},
  year = {2017}
}""",
}

AVD = Penalized(penalty="avd").as_method(
    strengths=(0.0, *(float(f"{value:.2g}") for value in np.geomspace(0.001, 2, 20))),
    summary="Logistic regression that penalises the absolute difference between the groups' mean margins.",
    **_SHARED,
)
SD = Penalized(penalty="sd").as_method(
    strengths=(0.0, *(float(f"{value:.2g}") for value in np.geomspace(0.001, 100, 20))),
    summary="Logistic regression that penalises the squared difference between the groups' mean margins.",
    **_SHARED,
)
