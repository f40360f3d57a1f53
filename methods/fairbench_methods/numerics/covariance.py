"""Zafar et al.'s constrained problem, solved by sequential quadratic programming.

scipy's SLSQP does the same, but its subproblem is cubic in the number of weights at every step. Here the
subproblem is solved in the dual, which has one variable for each constraint.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from fairbench import FitError
from fairbench_methods.numerics.curvature import InverseHessian
from fairbench_methods.numerics.logloss import LogLoss, scale_rows
from fairbench_methods.numerics.newton import Newton

MAX_STEPS = 3000  # a group with a handful of errors makes sharp kinks, and can take a thousand
TOLERANCE = 1e-8  # on the decrease of the mean loss
FEASIBLE = 1e-7
FEW_LIMITS = 16  # so few cost little at once, and the step then does not depend on a guess at which bind


@dataclass
class _Point:
    weights: np.ndarray
    margins: np.ndarray
    wrong: np.ndarray
    value: float
    covariances: np.ndarray


class CovarianceProblem:
    """Minimise loss + ridge |w|^2 subject to |cov(group indicator, h)| <= limit, within each compared class.

    h is the hinge of the signed margin or, where `hinged` is false, the margin itself.
    """

    def __init__(
        self,
        loss: LogLoss,
        ridge: float,
        groups: np.ndarray,
        counts: np.ndarray,
        compared: Sequence[np.ndarray],
        hinged: bool,
    ) -> None:
        """`counts` says for how many people each row stands."""
        self.loss, self.ridge, self.hinged, self._counts = loss, ridge, hinged, counts
        # Each covariance is a fixed mixture of the sums of h over the cells of class and group.
        n_groups = groups.max() + 1
        self._n_cells = len(compared) * n_groups + 1  # the last cell takes the rows that no rate counts
        self._cells = np.full(loss.n_rows, self._n_cells - 1)
        self._mixture = np.zeros((0, self._n_cells))
        for place, rows in enumerate(compared):
            self._cells[rows] = place * n_groups + groups[rows]
            total = counts[rows].sum()
            shares = np.bincount(groups[rows], counts[rows], n_groups) / total
            block = np.zeros((n_groups, self._n_cells))
            block[:, place * n_groups : (place + 1) * n_groups] = (np.eye(n_groups) - shares[:, None]) / total
            self._mixture = np.vstack([self._mixture, block[1:] if n_groups == 2 else block])
        # One product with this matrix sums the features of chosen rows in every cell at once.
        rows = sparse.csr_array(scale_rows(loss.signed, counts))
        shifted = rows.indices + np.repeat(self._cells * loss.width, np.diff(rows.indptr)).astype(rows.indices.dtype)
        self._by_cell = sparse.csr_array((rows.data, shifted, rows.indptr), (loss.n_rows, self._n_cells * loss.width)).T
        self._signed_t = loss.signed.T

        self.start = Newton(loss, [ridge]).solve()[0]
        self._start_inverse = InverseHessian(loss.hessian(self.start), 2 * ridge)

    def factors(self) -> Iterator[np.ndarray]:
        """For each covariance, the factor that it gives each row's h."""
        return (mixture[self._cells] * self._counts for mixture in self._mixture)

    def covariances(self, weights: np.ndarray) -> np.ndarray:
        return self._at(weights).covariances

    def objective(self, weights: np.ndarray) -> float:
        return self._at(weights).value

    def solve(self, limits: np.ndarray) -> np.ndarray:
        inverse = deepcopy(self._start_inverse)
        point = self._at(self.start)
        gradient, jacobian = self._derivatives(point)
        prices, multipliers = np.zeros((2, len(limits)))
        quiet_steps = 0
        for _ in range(MAX_STEPS):
            step, multipliers = _constrained_step(inverse, gradient, jacobian, point.covariances, limits, multipliers)
            prices = np.maximum(1.1 * np.abs(multipliers), (prices + np.abs(multipliers)) / 2)
            moved, gain = self._line_search(point, step, gradient, prices, limits)
            # At a kink one short step proves little, so several in a row are asked for.
            quiet_steps = quiet_steps + 1 if gain < TOLERANCE else 0
            if quiet_steps >= (3 if self.hinged else 1):
                feasible = self._shrunk(moved, limits)
                if feasible is not None:
                    return feasible
            new_gradient, new_jacobian = self._derivatives(moved)
            taken = moved.weights - point.weights
            change = new_gradient - gradient + multipliers @ (new_jacobian - jacobian)
            # The constraints are not convex. Where they bend the wrong way, learn from the loss alone.
            if taken @ change < 0.2 * taken @ (new_gradient - gradient):
                change = 0.2 * (new_gradient - gradient)
            inverse.update(taken, change)
            point, gradient, jacobian = moved, new_gradient, new_jacobian
        raise FitError(f"the constrained fit did not converge in {MAX_STEPS} steps")

    def _at(self, weights: np.ndarray, margins: np.ndarray | None = None) -> _Point:
        margins = self.loss.signed @ weights if margins is None else margins
        loss, wrong = self.loss.from_margins(margins)
        sizes = np.maximum(-margins, 0) if self.hinged else margins * self.loss.signs
        covariances = self._mixture @ np.bincount(self._cells, sizes * self._counts, minlength=self._n_cells)
        return _Point(weights, margins, wrong, float(loss + self.ridge * weights @ weights), covariances)

    def _derivatives(self, point: _Point) -> tuple[np.ndarray, np.ndarray]:
        gradient = 2 * self.ridge * point.weights - self._signed_t @ (self.loss.row_weights * point.wrong)
        slopes = -1.0 * (point.margins < 0) if self.hinged else self.loss.signs
        return gradient, self._mixture @ (self._by_cell @ slopes).reshape(self._n_cells, -1)

    def _line_search(
        self, point: _Point, step: np.ndarray, gradient: np.ndarray, prices: np.ndarray, limits: np.ndarray
    ) -> tuple[_Point, float]:
        """Backtrack on the loss plus the priced violations. Returns the new point and what it gained."""

        def merit(at: _Point) -> float:
            return at.value + prices @ np.maximum(np.abs(at.covariances) - limits, 0)

        before = merit(point)
        slope = min(gradient @ step - (before - point.value), 0)
        direction = self.loss.signed @ step
        length = 1.0
        for _ in range(12):
            moved = self._at(point.weights + length * step, point.margins + length * direction)
            rise = merit(moved) - before
            if rise <= 0.01 * length * slope + 1e-14:
                break
            length *= np.clip(-slope * length / (2 * (rise - slope * length)), 0.1, 0.6)
        return moved, -rise

    def _shrunk(self, point: _Point, limits: np.ndarray) -> np.ndarray | None:
        """Covariances scale with the weights, so a tiny shrinkage removes what violation is left."""
        sizes = np.abs(point.covariances)
        factor = ((limits + FEASIBLE) / np.maximum(sizes, limits + FEASIBLE)).min()
        return factor * point.weights if self.objective(factor * point.weights) < point.value + 1e-6 else None


def _constrained_step(
    inverse: InverseHessian,
    gradient: np.ndarray,
    jacobian: np.ndarray,
    values: np.ndarray,
    limits: np.ndarray,
    last_multipliers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The quasi-Newton step under the linearised constraints, and their multipliers."""
    free_step = -inverse.times(gradient)
    mapped = inverse.times_each(jacobian).T
    reached = values + jacobian @ free_step
    coupling = jacobian @ mapped
    scale = 1 / np.sqrt(np.maximum(coupling.diagonal(), 1e-30))
    excess = np.array([reached - limits, -reached - limits]) * scale
    working = np.array([last_multipliers > 0, last_multipliers < 0]) | (len(limits) <= FEW_LIMITS)
    upper, lower = scale * _solve_dual(coupling * scale * scale[:, None], excess, working)
    return free_step - mapped @ (upper - lower), upper - lower


def _solve_dual(coupling: np.ndarray, excess: np.ndarray, working: np.ndarray) -> np.ndarray:
    """The multipliers of the upper and the lower limits, in two rows like `excess` and `working`.

    The cost is cubic in the number of limits. So it starts from the working ones, and adds any others that break.
    """
    sizes = np.zeros_like(excess)
    while True:
        if working.any():
            sides, places = working.nonzero()
            signs = 1 - 2 * sides
            curvature = coupling[np.ix_(places, places)] * signs * signs[:, None]
            sizes[working] = _nonnegative_minimum(curvature, excess[working])
        moved = coupling @ (sizes[0] - sizes[1])
        broken = (excess > [moved, -moved]) & ~working
        if not broken.any():
            return sizes
        working = working | broken


def _nonnegative_minimum(curvature: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Of x @ curvature @ x / 2 - pull @ x."""
    try:
        root = np.linalg.cholesky(curvature + 1e-9 * np.eye(len(pull)))  # dependent limits make it singular
        return nnls(root.T, np.linalg.solve(root, pull), maxiter=100 * len(pull))[0]
    except (np.linalg.LinAlgError, RuntimeError, ValueError) as error:
        raise FitError(f"the constrained step has no solution: {error}") from error
