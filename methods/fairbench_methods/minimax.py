"""Minimax group fairness (Diana, Gill, Kearns, Kenthapadi and Roth 2021)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import softmax

from fairbench import Criterion, Scorer, Solutions, Training, distinct
from fairbench_methods.agarwal import Lottery
from fairbench_methods.numerics.programmes import solve_programme

STEP = 3.0  # on losses relative to the first round's mean, so that a few rounds suffice at any level of loss


class Minimax(Lottery):
    """A lottery over refitted base models. It lowers the worst group's loss by `strength` of all that it can."""

    strength: float = 1.0
    criterion: str | Criterion = "worst_group"
    loss: str = "error"
    rounds: int = 12

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        if self.loss not in ("error", "log_loss") or distinct(batch, "strength")[-1] > 1:
            raise ValueError("loss must be error or log_loss, and strength lie in [0, 1]")
        shares = np.bincount(training.groups, training.weights) / training.weights.sum()
        members, losses = self._play(training, shares)
        first, least = losses[0].max(), _best_mixture(losses, np.zeros(len(losses)), None)[-1]
        for estimator in batch:
            bound = first - estimator.strength * (first - least) + 1e-9
            chances = _best_mixture(losses, losses @ shares, bound)[:-1] if estimator.strength else np.ones(1)
            yield estimator, self.drawing(members, chances)

    def _play(self, training: Training, shares: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        """The rounds' models, and their losses by (round, group)."""
        members, losses, exponents = [self.fit_base(training)], [], np.log(shares)
        signs, costs, tilts = 2 * training.y - 1, self.label_costs(training)[training.y], np.ones(len(training.y))
        if any(len(term.rate.parts) > 1 for term in Criterion.of(self.criterion).terms):
            costs = _balancing_each_group(training)
            tilts = costs / (self.label_costs(training)[training.y] if self.balanced else 1)
        for round_ in range(1, self.rounds + 1):
            scores = members[-1].scores_once(training.X)
            by_row = (scores > 0) != training.y if self.loss == "error" else np.logaddexp(0, -signs * scores)
            losses.append(training.group_means(by_row * costs))
            exponents += STEP * losses[-1] / (losses[0] @ shares + 1e-12) / np.sqrt(round_)
            if round_ < self.rounds:  # the total weight stays as it is, and so does the ridge's share
                members.append(self.fit_base(training, weights=tilts * (softmax(exponents) / shares)[training.groups]))
        return members, np.array(losses)


def _balancing_each_group(training: Training) -> np.ndarray:
    """Each row's cost, under which a group's mean error is its balanced error."""
    base_rates = training.group_means(training.y)[training.groups]
    return 0.5 / np.where(training.y == 1, base_rates, 1 - base_rates)


def _best_mixture(losses: np.ndarray, costs: np.ndarray, bound: float | None) -> np.ndarray:
    """The rounds' chances, and last a ceiling on every group's loss: `bound`, or else the lowest possible."""
    rounds, k = losses.shape
    result = solve_programme(
        np.append(costs, bound is None),
        *(np.column_stack([losses.T, -np.ones(k)]), np.zeros(k)),
        *([[1] * rounds + [0]], [1]),
        bounds=[(0, None)] * rounds + [(0, bound)],
    )
    return result.x


METHOD = Minimax().as_method(
    strengths=(0.0, 0.25, 0.5, 0.75, 1.0),
    criteria=("worst_group",),
    cost=8.0,
    revision=1,
    summary="A lottery over base models that were refitted with more weight on the groups with the most errors.",
    citation="Diana, Gill, Kearns, Kenthapadi and Roth 2021",
    bibtex="""@inproceedings{diana2021minimax,
  author = {Diana, Emily and Gill, Wesley and Kearns, Michael and Kenthapadi, Krishnaram and Roth, Aaron},
  title = {Minimax Group Fairness: Algorithms and Experiments},
  booktitle = {Proceedings of the 2021 AAAI/ACM Conference on AI, Ethics, and Society},
  pages = {66--76},
  year = {2021}
}""",
)
