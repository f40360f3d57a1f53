"""The base model, with no regard to fairness."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from fairbench_methods.base_models import Boosted, Linear, fit_base_models, l2_grid
from fairbench_methods.estimator import MarginClassifier, Training, built_in, distinct, linear


class Unconstrained(MarginClassifier):
    """Logistic regression (summed log-loss + `l2` |w|^2) or histogram boosting."""

    _varying = ("l2",)
    base_: Linear | Boosted

    def __init__(
        self, *, model: str = "logistic", l2: float = 1.0, balanced: bool = False, random_state: int | None = 0
    ) -> None:
        self.model = model
        self.l2 = l2
        self.balanced = balanced
        self.random_state = random_state

    def _row_weights(self, training: Training) -> np.ndarray:
        return training.row_weights(self.balanced)

    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any]]]:
        weights = self._row_weights(training)
        bases = fit_base_models(self.model, training.X, training.y, weights, distinct(batch, "l2"), self.random_state)
        for estimator in batch:
            base = bases[estimator.l2]
            yield estimator, {"base_": base, **(linear(base.weights) if isinstance(base, Linear) else {})}

    def decision_function(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        return self.base_.margins(matrix)


METHOD = built_in(Unconstrained, nuisance=l2_grid, criteria=(), summary="The base model, with no regard to fairness.")
