"""The reference that always gives the commoner label."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import logit

from fairbench_methods.estimator import MarginClassifier, Training, built_in, linear


class Constant(MarginClassifier):
    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any]]]:
        weights = np.append(np.zeros(training.X.shape[1]), logit(training.y.mean()))
        for estimator in batch:
            yield estimator, linear(weights)


METHOD = built_in(Constant, criteria=(), own_model=None, cost=0.1, summary="Always gives the commoner label.")
