"""Logistic regression under covariance constraints (Zafar, Valera, Gomez Rodriguez and Gummadi 2017)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from fairbench import FitError, InProcessor, Solutions, Training, distinct
from fairbench_methods.models.logistic import linear
from fairbench_methods.numerics.covariance import CovarianceProblem
from fairbench_methods.numerics.logloss import LogLoss

BIBTEX = """@inproceedings{zafar2017fairness,
  author = {Zafar, Muhammad Bilal and Valera, Isabel and Gomez Rodriguez, Manuel and Gummadi, Krishna P.},
  title = {Fairness Beyond Disparate Treatment \\& Disparate Impact: Learning Classification without
           Disparate Mistreatment},
  booktitle = {Proceedings of the 26th International Conference on World Wide Web},
  year = {2017}
}"""
PARITY_BIBTEX = """@inproceedings{zafar2017constraints,
  author = {Zafar, Muhammad Bilal and Valera, Isabel and Gomez Rodriguez, Manuel and Gummadi, Krishna P.},
  title = {Fairness Constraints: Mechanisms for Fair Classification},
  booktitle = {Proceedings of the 20th International Conference on Artificial Intelligence and Statistics},
  pages = {962--970},
  year = {2017}
}"""
CITATION = "Zafar, Valera, Gomez Rodriguez and Gummadi 2017"
MAX_VIOLATION = 1e-6
COLLAPSED = 1e-3  # margins this much smaller than the unconstrained ones are solver noise


class Zafar(InProcessor):
    """Minimises mean log-loss + `ridge` |w|^2 while each covariance between group and error stays small.

    `strength` is the paper's m: the share of the unconstrained fit's covariance that may remain, so 1 changes
    nothing and 0 presses hardest. `solver="dccp"` is the paper's convex-concave procedure.
    """

    strength: float = 0.1
    criterion: str = "equalized_odds"
    ridge: float = 1e-4
    solver: str = "sqp"

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        if self.solver not in ("sqp", "dccp"):
            raise ValueError(f"solver is {self.solver!r}, but must be sqp or dccp")
        if distinct(batch, "strength")[-1] > 1:
            raise ValueError("strength must lie between 0 and 1")
        problem = self._problem(training)
        for estimator in batch:
            try:
                yield estimator, linear(self._constrained(problem, estimator.strength))
            except FitError as error:
                yield estimator, error

    def _problem(self, training: Training) -> CovarianceProblem:
        loss = LogLoss(training.X, training.y, self.loss_weights(training) / training.weights.sum())
        compared, hinged = training.compared_rows(self.criterion), self.criterion != "demographic_parity"
        return CovarianceProblem(loss, self.ridge, training.groups, training.weights, compared, hinged)

    def _constrained(self, problem: CovarianceProblem, share: float) -> np.ndarray:
        if share == 1:
            return problem.start
        limits = share * np.abs(problem.covariances(problem.start))
        weights = problem.solve(limits) if self.solver == "sqp" else _solve_with_dccp(problem, limits)
        violation = (np.abs(problem.covariances(weights)) - limits).max()
        if not violation <= MAX_VIOLATION:
            raise FitError(f"the constraints are violated by {violation:.2g}")
        size, unconstrained_size = (np.linalg.norm(problem.loss.signed @ w) for w in (weights, problem.start))
        if size < COLLAPSED * unconstrained_size:
            raise FitError("the weights collapsed to zero, which meets the constraints but decides nothing")
        return weights


def _solve_with_dccp(problem: CovarianceProblem, limits: np.ndarray) -> np.ndarray:
    import cvxpy as cp
    import dccp  # noqa: F401  (importing registers the solve method)

    loss = problem.loss
    weights = cp.Variable(loss.width, value=problem.start)  # without a start, dccp picks one at random
    constraints = []
    for factors, limit in zip(problem.factors(), limits, strict=True):
        if not problem.hinged:
            constraints.append(cp.abs(loss.feature_sums(factors) @ weights) <= limit)
            continue
        above, below = (
            np.abs(factors[rows]) @ cp.pos(-(loss.signed[rows] @ weights))
            for rows in (np.flatnonzero(factors > 0), np.flatnonzero(factors < 0))
        )
        constraints += [above <= below + limit, below <= above + limit]
    objective = loss.row_weights @ cp.logistic(-(loss.signed @ weights)) + problem.ridge * cp.sum_squares(weights)
    program = cp.Problem(cp.Minimize(objective), constraints)
    options = {"method": "dccp", "tau_ini": 0.5, "max_slack": MAX_VIOLATION, "max_iter": 50} if problem.hinged else {}
    try:
        program.solve(solver="CLARABEL", **options)
    except cp.SolverError as error:
        raise FitError(str(error)) from error
    # dccp raises nothing when it fails. Rounding decides between these two statuses, and the caller checks the limits.
    if program.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise FitError(f"dccp ended with the status {program.status}")
    return np.asarray(weights.value)


METHOD = Zafar().as_method(
    own_model="logistic",
    revision=2,
    strengths=(1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.0),
    cost=8.0,
    summary="Logistic regression that bounds the covariance between the group and the size of errors.",
    citation=CITATION,
    bibtex=f"{BIBTEX}\n{PARITY_BIBTEX}",
)
