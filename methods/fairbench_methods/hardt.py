"""Post-processing with randomised thresholds for each group (Hardt, Price and Srebro 2016)."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import LinearConstraint, milp

from fairbench import FitError
from fairbench_methods.base_models import Boosted, Linear, fit_base_models, l2_grid, out_of_fold_margins
from fairbench_methods.estimator import GroupClassifier, Training, built_in, distinct
from fairbench_methods.numerics.roc import error_costs, group_curves

Mixture = tuple[np.ndarray, np.ndarray]  # thresholds, and the probability of using each


class ThresholdProgram:
    """The linear programme that mixes the vertices of each group's ROC hull."""

    def __init__(self, scores: np.ndarray, y: np.ndarray, groups: np.ndarray, criterion: str, balanced: bool) -> None:
        self._hulls = [curve.hull() for curve in group_curves(scores, y, groups)]
        self._owner = np.repeat(np.arange(len(self._hulls)), [len(hull.thresholds) for hull in self._hulls])
        members = self._owner == np.arange(len(self._hulls))[:, None]
        rates = np.hstack([hull.rates(criterion) for hull in self._hulls])
        costs = error_costs(y, balanced) * len(y)  # in rows, to stay clear of the solver's tolerances
        self._errors = np.concatenate([*(hull.errors(costs) for hull in self._hulls), np.zeros(len(rates))])
        # One more variable for each rate is its floor: every group lies within the tolerance above it.
        floors = -np.repeat(np.eye(len(rates)), len(members), axis=0)
        self._matrix = np.block(
            [[members, np.zeros((len(members), len(rates)))], [np.vstack([members * rate for rate in rates]), floors]]
        )

    def solve(self, tolerance: float) -> list[Mixture]:
        is_total = np.arange(len(self._matrix)) < len(self._hulls)
        bounds = LinearConstraint(self._matrix, is_total.astype(float), np.where(is_total, 1, tolerance))
        result = milp(self._errors, constraints=bounds, options={"presolve": False})  # linprog, less its overhead
        if not result.success:
            raise FitError(f"the linear programme failed: {result.message}")
        mixtures = []
        for group, hull in enumerate(self._hulls):
            shares = result.x[: len(self._owner)][self._owner == group]
            used = shares > 1e-10
            mixtures.append((hull.thresholds[used], shares[used] / shares[used].sum()))
        return mixtures


def mixture_probability(mixtures: Sequence[Mixture], scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    probability = np.empty(len(scores))
    for group, (thresholds, shares) in enumerate(mixtures):
        rows = np.flatnonzero(groups == group)
        probability[rows] = shares @ (scores[rows] > thresholds[:, None])
    return np.minimum(probability, 1)


class Hardt(GroupClassifier):
    """The most accurate mixture of thresholds whose rates differ between groups by at most `strength`.

    `strength=0` is the paper's method, and 1 leaves the base model alone. `on="decisions"` post-processes the
    base model's hard decisions instead of its scores.
    """

    base_: Linear | Boosted
    mixtures_: list[Mixture]

    def __init__(
        self,
        strength: float = 0.0,
        *,
        criterion: str = "equalized_odds",
        on: str = "scores",
        model: str = "logistic",
        l2: float = 1.0,
        balanced: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.strength = strength
        self.criterion = criterion
        self.on = on
        self.model = model
        self.l2 = l2
        self.balanced = balanced
        self.random_state = random_state

    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any]]]:
        if self.on not in ("scores", "decisions"):
            raise ValueError(f"on is {self.on!r}, but must be scores or decisions")
        training.compared_rows(self.criterion)
        distinct(batch, "strength")
        for l2, base in self._fit_bases(training, distinct(batch, "l2")).items():
            members = [estimator for estimator in batch if estimator.l2 == l2]
            program = None
            for estimator in members:
                if estimator.strength >= 1:  # nothing is constrained, so the base model decides
                    mixtures = [(np.zeros(1), np.ones(1))] * training.n_groups
                else:
                    program = program or self._program(training, base, l2)
                    mixtures = program.solve(estimator.strength)
                yield estimator, {"base_": base, "mixtures_": mixtures}

    def _program(self, training: Training, base: Linear | Boosted, l2: float) -> ThresholdProgram:
        def fit_and_score(fit: np.ndarray, held: np.ndarray) -> np.ndarray:
            return self._fit_bases(training, [l2], fit)[l2].margins(training.X[held])

        overfits = self.model == "boosting"
        margins = (
            out_of_fold_margins(training, self.random_state, fit_and_score) if overfits else base.margins(training.X)
        )
        return ThresholdProgram(self._scores(margins), training.y, training.groups, self.criterion, self.balanced)

    def _fit_bases(self, training: Training, l2_values: list[float], used: Any = True) -> dict[float, Linear | Boosted]:
        weights = training.row_weights(self.balanced) * used
        return fit_base_models(self.model, training.X, training.y, weights, l2_values, self.random_state)

    def _scores(self, margins: np.ndarray) -> np.ndarray:
        return margins if self.on == "scores" else (margins > 0).astype(float)

    def _margins(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return self.base_.margins(X)

    def decision_probability(self, X: Any, *, sensitive_features: Any) -> np.ndarray:
        """Each row's probability of being given the second class."""
        margins, groups = self._margins_and_groups(X, sensitive_features)
        return mixture_probability(self.mixtures_, self._scores(margins), groups)

    def predict(self, X: Any, *, sensitive_features: Any) -> np.ndarray:
        probability = self.decision_probability(X, sensitive_features=sensitive_features)
        return self.classes_.take(np.random.default_rng(self.random_state).random(len(probability)) < probability)


METHOD = built_in(
    Hardt,
    strengths=(1.0, 0.3, 0.2, 0.15, 0.1, 0.075, 0.05, 0.035, 0.02, 0.01, 0.005, 0.0),
    no_pressure=1.0,
    nuisance=l2_grid,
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
