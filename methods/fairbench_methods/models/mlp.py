"""A neural network with one hidden layer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fairbench import FitError, Model, forward
from fairbench_methods.models.classifier import Classifier

HIDDEN = (64,)


class Mlp(Classifier):
    """Minimises summed log-loss + `l2` |w|^2 by Adam."""

    def __init__(self, l2: float = 1.0, hidden: Sequence[int] = HIDDEN, random_state: int | None = None) -> None:
        self.l2 = l2
        self.hidden = hidden
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        from fairbench import Trainer, log_loss

        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        shares, labels = weights / weights.mean(), y.astype(float)
        trainer = Trainer(X, y, 1, self.hidden, self.l2 / weights.sum(), self.random_state)
        trainer.train(lambda logits, batch: log_loss(logits, batch.take(labels), batch.weigh(shares)))
        if isinstance(layers := trainer.stack.layers(0), FitError):
            raise layers
        self.layers_ = layers
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return forward(self.layers_, X)


MODEL = Model(
    build=Mlp,
    grid={"l2": (0.3, 3.0, 30.0)},
    encoding="sparse",
    requires=("torch",),
    revision=2,
    summary="A neural network with 64 hidden units.",
)
