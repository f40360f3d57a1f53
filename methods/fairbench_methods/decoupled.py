"""Decoupled classifiers with transfer learning (Dwork, Immorlica, Kalai and Leiserson 2018)."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from fairbench.method import Grid
from fairbench_methods.base_models import Boosted, Linear, fit_base_models, l2_grid, out_of_fold_margins
from fairbench_methods.estimator import GroupClassifier, Training, built_in, distinct
from fairbench_methods.numerics.roc import error_costs, group_curves
from fairbench_methods.numerics.thresholds import CoordinateSearch, PairSearch


class Decoupled(GroupClassifier):
    """A base model and a threshold for each group, chosen to minimise (1 - strength) error + strength gaps.

    Other groups' rows enter a group's fit with the weight `transfer`, the paper's theta.
    """

    bases_: list[Linear | Boosted]
    thresholds_: np.ndarray

    def __init__(
        self,
        strength: float = 0.5,
        *,
        criterion: str = "equalized_odds",
        transfer: float = 0.2,
        model: str = "logistic",
        l2: float = 1.0,
        balanced: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.strength = strength
        self.criterion = criterion
        self.transfer = transfer
        self.model = model
        self.l2 = l2
        self.balanced = balanced
        self.random_state = random_state

    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any]]]:
        if not 0 <= self.transfer <= 1 or distinct(batch, "strength")[-1] >= 1:
            raise ValueError("transfer must lie in [0, 1], and strength in [0, 1)")
        training.compared_rows(self.criterion)
        l2_values = distinct(batch, "l2")
        by_group = self._fit_bases(training, l2_values)
        for l2 in l2_values:
            bases = [fitted[l2] for fitted in by_group]
            # Without pressure there is no gap to carry over to new rows, so three more fits are spared.
            members = [(self.model == "boosting" and each.strength > 0, each) for each in batch if each.l2 == l2]
            for out_of_fold in {needed for needed, _ in members}:
                margins = (
                    self._out_of_fold(training, l2) if out_of_fold else _own_margins(bases, training.X, training.groups)
                )
                curves = group_curves(margins, training.y, training.groups)
                costs = error_costs(training.y, self.balanced)
                search = (PairSearch if training.n_groups == 2 else CoordinateSearch)(
                    [curve.errors(costs) for curve in curves], [curve.rates(self.criterion) for curve in curves]
                )
                for estimator in (each for needed, each in members if needed == out_of_fold):
                    chosen = search.best(estimator.strength / (1 - estimator.strength))
                    thresholds = np.array([curve.thresholds[at] for curve, at in zip(curves, chosen, strict=True)])
                    yield estimator, {"bases_": bases, "thresholds_": thresholds}

    def _out_of_fold(self, training: Training, l2: float) -> np.ndarray:
        def fit_and_score(fit: np.ndarray, held: np.ndarray) -> np.ndarray:
            bases = [fitted[l2] for fitted in self._fit_bases(training, [l2], fit)]
            return _own_margins(bases, training.X[held], training.groups[held])

        return out_of_fold_margins(training, self.random_state, fit_and_score)

    def _fit_bases(
        self, training: Training, l2_values: list[float], used: Any = True
    ) -> list[dict[float, Linear | Boosted]]:
        row_weights = training.row_weights(self.balanced) * used

        def fit_for(group: int) -> dict[float, Linear | Boosted]:
            weights = row_weights * np.where(training.groups == group, 1, self.transfer)
            return fit_base_models(self.model, training.X, training.y, weights, l2_values, self.random_state)

        if self.transfer == 1:  # every group would get the same fit
            return [fit_for(0)] * training.n_groups
        return [fit_for(group) for group in range(training.n_groups)]

    def _margins(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return _own_margins(self.bases_, X, groups)

    def predict(self, X: Any, *, sensitive_features: Any) -> np.ndarray:
        margins, groups = self._margins_and_groups(X, sensitive_features)
        return self.classes_.take(margins > self.thresholds_[groups])


def _own_margins(bases: Sequence[Linear | Boosted], X: Any, groups: np.ndarray) -> np.ndarray:
    margins = np.empty(len(groups))
    for group, base in enumerate(bases):
        rows = np.flatnonzero(groups == group)
        margins[rows] = base.margins(X[rows])
    return margins


def _nuisance(model: str) -> Grid:
    return {"transfer": (0.0, 0.2, 1.0), **l2_grid(model)}


METHOD = built_in(
    Decoupled,
    strengths=(0.0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9),
    nuisance=_nuisance,
    cost=5.0,
    summary="A base model and a threshold for each group, chosen together; other groups' rows help with less weight.",
    citation="Dwork, Immorlica, Kalai and Leiserson 2018",
    bibtex="""@inproceedings{dwork2018decoupled,
  author = {Dwork, Cynthia and Immorlica, Nicole and Kalai, Adam Tauman and Leiserson, Max},
  title = {Decoupled Classifiers for Group-Fair and Efficient Machine Learning},
  booktitle = {Conference on Fairness, Accountability and Transparency},
  pages = {119--133},
  year = {2018}
}""",
)
