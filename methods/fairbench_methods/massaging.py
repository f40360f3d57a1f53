"""Massaging (Kamiran and Calders 2012): relabel the rows nearest the boundary until base rates are equal."""

from typing import Any

import numpy as np

from fairbench import PreProcessor, Training
from fairbench_methods.reweighing import BIBTEX, CITATION


def massaged(scores: np.ndarray, training: Training, strength: float) -> np.ndarray:
    y, weights = training.y.copy(), training.weights
    overall = np.average(y, weights=weights)
    for group, rate in enumerate(training.group_means(y)):
        members, label = training.groups == group, int(rate > overall)
        movable = np.flatnonzero(members & (training.y == label))
        movable = movable[np.argsort(scores[movable] * (2 * label - 1), kind="stable")]
        wanted = strength * weights[members].sum() * abs(rate - overall)
        movable = movable[:-1]  # a group keeps both labels, however far the strength overshoots
        y[movable[weights[movable].cumsum() - weights[movable] / 2 < wanted]] = 1 - label
    return y


class Massaging(PreProcessor):
    """Moves each group's base rate `strength` of the way to the overall one: 1 is the paper's method."""

    strength: float = 1.0

    def prepare(self, training: Training) -> dict[str, Any]:
        return {"y": massaged(self.base_scores(training), training, self.strength)} if self.strength else {}


METHOD = Massaging().as_method(
    strengths=(0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0),
    criteria=("demographic_parity",),
    cost=4.0,
    revision=1,
    summary="Relabels the training rows nearest the boundary, so that the groups' base rates are equal.",
    citation=CITATION,
    bibtex=BIBTEX,
)
