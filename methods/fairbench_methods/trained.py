"""What the methods share that train the logistic or the mlp base model by gradient steps of their own."""

from typing import Any

import numpy as np

from fairbench import InProcessor, Training
from fairbench.kinds.processors import OnBaseModel
from fairbench_methods.models.logistic import Logistic
from fairbench_methods.models.mlp import Mlp
from fairbench_methods.numerics.network import LEARNING_RATE, STEPS, Networks, forward

LINEAR_RATE = 0.05  # few weights must each travel further


class GradientTrained(InProcessor, OnBaseModel):
    def networks(self, training: Training, copies: int) -> Networks:
        """Of the base model's shape, and with its L2."""
        if not isinstance(template := self.base.build(), Logistic | Mlp):
            raise ValueError(f"{type(self).__name__} trains by gradients, so its model must be logistic or mlp")
        hidden = template.hidden if isinstance(template, Mlp) else ()
        return Networks(training.X, copies, hidden, template.l2 / training.weights.sum(), self.random_state)

    def schedule(self) -> tuple[int, float]:
        """The number of steps, and the first one's learning rate."""
        return STEPS, LEARNING_RATE if isinstance(self.base.build(), Mlp) else LINEAR_RATE

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return forward(self.layers_, X)
