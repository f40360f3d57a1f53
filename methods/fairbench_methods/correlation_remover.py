"""Taking the groups' differences in means out of every feature, as Fairlearn's CorrelationRemover does."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairbench import InProcessor, Solutions, Training, distinct
from fairbench_methods.models.logistic import L2_GRID
from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.numerics.newton import Newton


class _ShiftedLoss(LogLoss):
    """The loss on X less a row of `shifts` for each group. That matrix would be dense, so it is never formed."""

    def __init__(self, X: Any, training: Training, row_weights: np.ndarray) -> None:
        one_hot = np.eye(training.n_groups)[training.groups]
        joined = (
            sparse.hstack([X, sparse.csr_array(one_hot)], format="csr")
            if sparse.issparse(X)
            else np.hstack([X, one_hot])
        )
        super().__init__(joined, training.y, row_weights)
        self.width, self.shifts = X.shape[1] + 1, np.zeros((training.n_groups, X.shape[1]))

    def _widened(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([weights[..., :-1], -weights[..., :-1] @ self.shifts.T, weights[..., -1:]], axis=-1)

    def _narrowed(self, slopes: np.ndarray) -> np.ndarray:
        own, of_groups, intercept = np.split(slopes, [self.width - 1, -1], axis=-1)
        return np.hstack([own - of_groups @ self.shifts, intercept])

    def evaluate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = super().evaluate(self._widened(weights))
        return loss, self._narrowed(gradient)

    def hessian(self, weights: np.ndarray) -> np.ndarray:
        return self._narrowed(self._narrowed(super().hessian(self._widened(weights))).T)


class CorrelationRemover(InProcessor):
    """Logistic regression on features from which `strength` times (group mean - overall mean) is taken."""

    strength: float = 1.0
    l2: float = 1.0

    needs_group = True
    varying = ("strength", "l2")

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        kept = [column for column in range(training.X.shape[1]) if column not in training.group_columns]
        X, members = training.X[:, kept], (training.groups == np.arange(training.n_groups)[:, None]) * training.weights
        offsets = (members / members.sum(axis=1, keepdims=True) - training.weights / training.weights.sum()) @ X
        loss, l2_values = _ShiftedLoss(X, training, self.loss_weights(training)), distinct(batch, "l2")
        newton = Newton(loss, l2_values)
        for strength in distinct(batch, "strength"):
            loss.shifts = strength * offsets
            newton.reweight(loss.row_weights)
            solutions = newton.solve()
            for estimator in (each for each in batch if each.strength == strength):
                weights, slopes = solutions[l2_values.index(estimator.l2)], np.zeros(training.X.shape[1])
                slopes[kept] = weights[:-1]
                yield estimator, {"slopes_": slopes, "intercepts_": weights[-1] - loss.shifts @ weights[:-1]}

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return X @ self.slopes_ + self.intercepts_[groups]


METHOD = CorrelationRemover().as_method(
    strengths=tuple(tenths / 10 for tenths in range(11)),
    nuisance={"l2": L2_GRID},
    criteria=("demographic_parity",),
    own_model="logistic",
    cost=3.0,
    revision=1,
    summary="Logistic regression on features from which the groups' differences in means are removed.",
    citation="Fairlearn's CorrelationRemover (Weerts, Dudík, Edgar, Jalali, Lutz and Madaio 2023)",
    bibtex="""@article{weerts2023fairlearn,
  author = {Weerts, Hilde and Dud{\\'i}k, Miroslav and Edgar, Richard and Jalali, Adrin and Lutz, Roman and
            Madaio, Michael},
  title = {Fairlearn: Assessing and Improving Fairness of {AI} Systems},
  journal = {Journal of Machine Learning Research},
  volume = {24},
  number = {257},
  pages = {1--8},
  year = {2023}
}""",
)
