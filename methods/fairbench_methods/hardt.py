"""Post-processing with randomised thresholds for each group (Hardt, Price and Srebro 2016)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import LinearConstraint, milp

from fairbench import Criterion, FitError, PostProcessor, Solutions, Training, distinct
from fairbench_methods.numerics.roc import Mixture, group_curves, mixture_of, mixture_probability


class ThresholdProgram:
    """The linear programme that mixes the vertices of each group's ROC hull."""

    def __init__(self, scores: np.ndarray, training: Training, criterion: str | Criterion, costs: np.ndarray) -> None:
        self._hulls = [curve.hull() for curve in group_curves(scores, training)]
        self._owner = np.repeat(np.arange(len(self._hulls)), [len(hull.thresholds) for hull in self._hulls])
        members = self._owner == np.arange(len(self._hulls))[:, None]
        rates = np.hstack([hull.rates(criterion) for hull in self._hulls])
        costs = costs / training.weights.mean()  # in rows, to stay clear of the solver's tolerances
        self._errors = np.concatenate([*(hull.errors(costs) for hull in self._hulls), np.zeros(len(rates))])
        # One more variable for each rate is its floor: every group lies within the tolerance above it.
        floors = -np.repeat(np.eye(len(rates)), len(members), axis=0)
        self._matrix = np.block(
            [[members, np.zeros((len(members), len(rates)))], [np.vstack([members * rate for rate in rates]), floors]]
        )
        self._fixed_rate = []
        if training.rate is not None:
            shares = [(hull.false_positives + hull.true_positives) / training.weights.sum() for hull in self._hulls]
            overall = np.concatenate([*shares, np.zeros(len(rates))])
            self._fixed_rate = [LinearConstraint(overall, training.rate, training.rate)]

    def solve(self, tolerance: float) -> list[Mixture]:
        is_total = np.arange(len(self._matrix)) < len(self._hulls)
        bounds = LinearConstraint(self._matrix, is_total.astype(float), np.where(is_total, 1, tolerance))
        # milp is linprog, less its overhead.
        result = milp(self._errors, constraints=[bounds, *self._fixed_rate], options={"presolve": False})
        if not result.success:
            raise FitError(f"the linear programme failed: {result.message}")
        shares = result.x[: len(self._owner)]
        return [mixture_of(hull.thresholds, shares[self._owner == group]) for group, hull in enumerate(self._hulls)]


class Hardt(PostProcessor):
    """The most accurate mixture of thresholds whose rates differ between groups by at most `strength`.

    `strength=0` is the paper's method, and 1 leaves the base model alone. `on="decisions"` post-processes the
    base model's hard decisions instead of its scores.
    """

    strength: float = 0.0
    criterion: str | Criterion = "equalized_odds"
    on: str = "scores"

    needs_group = randomised = holds_rate = True

    def learn_path(self, scores: np.ndarray, training: Training, batch: Sequence[Self]) -> Solutions:
        if self.on not in ("scores", "decisions"):
            raise ValueError(f"on is {self.on!r}, but must be scores or decisions")
        training.compared_rows(self.criterion)
        distinct(batch, "strength")
        program = ThresholdProgram(self._ranked(scores), training, self.criterion, self.label_costs(training))
        for estimator in batch:
            free = estimator.strength >= 1 and training.rate is None  # the base model then decides
            plain = [(np.zeros(1), np.ones(1))] * training.n_groups
            yield estimator, {"mixtures_": plain if free else program.solve(estimator.strength)}

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return mixture_probability(self.mixtures_, self._ranked(scores), groups)

    def _ranked(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.on == "scores" else (scores > 0).astype(float)


METHOD = Hardt().as_method(
    strengths=(1.0, 0.3, 0.2, 0.15, 0.1, 0.075, 0.05, 0.035, 0.02, 0.01, 0.005, 0.0),
    criteria="label_rates",
    no_pressure=1.0,
    revision=1,
    cost=2.0,
    summary="Post-processes the base model's scores with randomised thresholds for each group.",
    citation="Hardt, Price and Srebro 2016",
    bibtex="""@inproceedings{hardt2016equality,
  author = {Hardt, Moritz and Price, Eric and Srebro, Nathan},
  title = {Equality of Opportunity in Supervised Learning},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2016}
}""",
)
