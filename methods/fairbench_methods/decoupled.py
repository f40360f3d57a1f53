"""Decoupled classifiers with transfer learning (Dwork, Immorlica, Kalai and Leiserson 2018)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fairbench import Criterion, OnBaseModel, ParameterGrid, Scorer, Solutions, Training, distinct, remembered, share
from fairbench_methods.models.logistic import L2_GRID
from fairbench_methods.numerics.roc import group_curves
from fairbench_methods.numerics.thresholds import CoordinateSearch, PairSearch, TermSearch

BEYOND_ALL = 1e12  # stands in for an infinite threshold, so that margins stay numbers


class Decoupled(OnBaseModel):
    """A base model and a threshold for each group, chosen to minimise (1 - strength) error + strength gaps.

    Other groups' rows enter a group's fit with the weight `transfer`, the paper's theta.
    """

    strength: float = 0.5
    criterion: str | Criterion = "equalized_odds"
    transfer: float = 0.2

    needs_group = True

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        if not 0 <= self.transfer <= 1 or distinct(batch, "strength")[-1] >= 1:
            raise ValueError("transfer must lie in [0, 1], and strength in [0, 1)")
        if (criterion := Criterion.of(self.criterion)).label_sets:
            training.compared_rows(criterion)
        bases = self._fit_bases(training)
        # Without pressure there is no gap to carry over to new rows, so the fits out of fold are spared.
        for pressed in {estimator.strength > 0 for estimator in batch}:
            scores = (
                self.as_on_new_rows(training, self._score)
                if pressed
                else self._score(training, training.X, training.groups)
            )
            curves, costs = group_curves(scores, training), self.label_costs(training) / training.weights.sum()
            search = _search(
                [curve.errors(costs) for curve in curves], [curve.rates(criterion) for curve in curves], criterion
            )
            for estimator in (each for each in batch if (each.strength > 0) == pressed):
                chosen = search.best(estimator.strength / (1 - estimator.strength))
                thresholds = np.array([curve.thresholds[at] for curve, at in zip(curves, chosen, strict=True)])
                yield estimator, {"bases_": bases, "thresholds_": thresholds}

    def _fit_bases(self, training: Training) -> list[Scorer]:
        weights = (np.where(training.groups == group, 1, self.transfer) for group in range(training.n_groups))
        return [self.fit_base(training, weights=each) for each in weights]

    def _score(self, training: Training, X: Any, groups: np.ndarray) -> np.ndarray:
        return _own_scores(self._fit_bases(training), X, groups)

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return _own_scores(self.bases_, X, groups)

    def margins(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return self.log_odds(X, groups) - np.clip(self.thresholds_, -BEYOND_ALL, BEYOND_ALL)[groups]


def _search(errors: list[np.ndarray], rates: list[np.ndarray], criterion: Criterion) -> Any:
    if not criterion.label_sets:
        return TermSearch(errors, rates, criterion.terms)
    return PairSearch(errors, rates) if len(errors) == 2 else CoordinateSearch(errors, rates)


def _own_scores(bases: Sequence[Scorer], X: Any, groups: np.ndarray) -> np.ndarray:
    members = [np.flatnonzero(groups == group) for group in range(len(bases))]
    parts = remembered(X, groups.tobytes(), lambda: [share(X[rows]) for rows in members])
    scores = np.empty(len(groups))
    for base, rows, part in zip(bases, members, parts, strict=True):
        scores[rows] = base.scores(part)
    return scores


def _nuisance(model: str) -> ParameterGrid:
    """A group's own rows may want another L2 than all rows do. Only logistic fits are cheap enough to find out."""
    return {"transfer": (0.0, 0.2, 1.0), **({"l2": L2_GRID} if model == "logistic" else {})}


METHOD = Decoupled().as_method(
    strengths=(0.0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9),
    nuisance=_nuisance,
    criteria="any",
    cost=5.0,
    revision=1,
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
