"""The reference that always gives the commoner label."""

import numpy as np
from scipy.special import logit

from fairbench import InProcessor, Training


class Constant(InProcessor):
    """Gives every row the same score: the commoner label, or at a fixed rate a lottery."""

    def learn(self, training: Training) -> None:
        self.coef_ = np.zeros(training.X.shape[1])
        self.intercept_ = float(logit(np.average(training.y, weights=training.weights)))

    def odds_shift(self, training: Training) -> float:
        return 0.0


METHOD = Constant().as_method(cost=0.1, revision=1)
