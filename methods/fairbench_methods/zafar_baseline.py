"""The baseline of Zafar et al. 2017: make the worse-served group's errors cost more, step by step."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from fairbench import InProcessor, Solutions, Training, distinct
from fairbench_methods.models.logistic import L2_GRID, linear
from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.numerics.newton import Newton
from fairbench_methods.zafar import BIBTEX, CITATION

CRITERIA = ("equalized_odds", "fpr", "fnr")


class ZafarBaseline(InProcessor):
    """Refits `strength` times, each time multiplying the weight of a fixed set of errors by `growth`.

    There is a set for each rate and each group whose rate starts above the overall rate: that group's errors
    under the unconstrained fit. A set's weight rises only while its group's rate is still above.
    """

    strength: int = 10
    criterion: str = "equalized_odds"
    l2: float = 1.0
    growth: float = 1.05

    varying = ("strength", "l2")

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion is {self.criterion!r}, but must be one of {', '.join(CRITERIA)}")
        if any(steps != int(steps) for steps in distinct(batch, "strength")):
            raise ValueError("strength counts steps, so it must be a whole number")
        loss = LogLoss(training.X, training.y, self.loss_weights(training))
        for l2 in distinct(batch, "l2"):
            members = [estimator for estimator in batch if estimator.l2 == l2]
            walk = self._walk(training, loss, l2, int(distinct(members, "strength")[-1]))
            for estimator in members:
                yield estimator, linear(walk[min(int(estimator.strength), len(walk) - 1)])

    def _walk(self, training: Training, loss: LogLoss, l2: float, steps: int) -> list[np.ndarray]:
        """The weights after 0, 1, 2 ... steps. The list ends early once every gap has closed."""
        counted = np.any(training.compared_rows(self.criterion), axis=0)
        cells = 2 * training.groups + training.y
        sizes = np.bincount(cells, training.weights, 2 * training.n_groups).reshape(-1, 2)

        def errors_above_overall(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            wrong = (loss.margins(weights) * loss.signs > 0) != training.y
            errors = np.bincount(cells, wrong * training.weights, sizes.size).reshape(-1, 2)
            return wrong, (errors * sizes.sum(axis=0) > errors.sum(axis=0) * sizes).ravel()[cells]

        loss.row_weights = row_weights = self.loss_weights(training)
        newton = Newton(loss, [l2])
        walk = [newton.solve()[0]]
        wrong, above = errors_above_overall(walk[0])
        chosen = wrong & above & counted
        while len(walk) <= steps and (raised := chosen & above).any():
            row_weights = np.where(raised, row_weights * self.growth, row_weights)
            newton.reweight(row_weights)
            walk.append(newton.solve()[0])
            _, above = errors_above_overall(walk[-1])
        return walk


METHOD = ZafarBaseline().as_method(
    own_model="logistic",
    revision=1,
    strengths=(*range(10), *range(10, 30, 2), *range(30, 60, 5), 60, 70, 80),
    nuisance={"l2": L2_GRID},
    criteria=CRITERIA,
    cost=3.0,
    summary="Logistic regression that raises the weight of the worse-served group's errors, step by step.",
    citation=CITATION,
    bibtex=BIBTEX,
)
