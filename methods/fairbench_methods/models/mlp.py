"""A neural network with one hidden layer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit

from fairbench import Model
from fairbench_methods.models.classifier import Classifier
from fairbench_methods.numerics.network import Networks, forward

HIDDEN = (64,)


class Mlp(Classifier):
    """Minimises summed log-loss + `l2` |w|^2 by Adam."""

    def __init__(self, l2: float = 1.0, hidden: Sequence[int] = HIDDEN, random_state: int | None = None) -> None:
        self.l2 = l2
        self.hidden = hidden
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        shares, labels = (weights / weights.mean()).astype(np.float32), y.astype(np.float32)
        networks = Networks(X, 1, self.hidden, self.l2 / weights.sum(), self.random_state)
        networks.train(lambda margins, rows: (expit(margins) - labels[rows]) * (shares[rows] / len(rows)))
        self.layers_ = networks.layers(0)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return forward(self.layers_, X)


MODEL = Model(
    build=Mlp,
    grid={"l2": (0.3, 3.0, 30.0)},
    encoding="sparse",
    revision=1,
    summary="A neural network with 64 hidden units.",
)
