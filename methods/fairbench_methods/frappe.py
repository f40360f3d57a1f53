"""A learnt correction to a frozen model (Tifrea, Lahoti, Packer, Halpern, Beirami and Prost 2024)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit

from fairbench import PostProcessor, Training
from fairbench.kinds.estimator import Solutions, distinct
from fairbench_methods.fairret import penalised
from fairbench_methods.numerics.network import STEPS, Networks, forward

SUREST = 10.0  # in log-odds


class Frappe(PostProcessor):
    """Adds T(x) to the base log-odds, to minimise the divergence from them + `strength` times fairret's penalty.

    T is linear unless `hidden` lists the sizes of hidden layers.
    """

    strength: float = 0.1
    criterion: str = "equalized_odds"
    hidden: Sequence[int] = ()
    learning_rate: float = 0.02

    def learn_path(self, scores: np.ndarray, training: Training, batch: Sequence[Self]) -> Solutions:
        strengths, frozen = distinct(batch, "strength"), np.clip(scores, -SUREST, SUREST)
        networks = Networks(training.X, len(strengths), self.hidden, 0.0, self.random_state)
        slopes = penalised(training, self.criterion, strengths, expit(frozen), training.weights, frozen)
        # Adam would blow the rounding errors of an exact optimum up into steps.
        moves = np.sign(strengths, dtype=np.float32)[:, None]
        networks.train(lambda margins, rows: slopes(margins, rows) * moves, STEPS, self.learning_rate)
        return ((each, {"layers_": networks.layers(strengths.index(each.strength))}) for each in batch)

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return np.clip(scores, -SUREST, SUREST) + forward(self.layers_, X)

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return self.margins(X, groups) + self.centre_


METHOD = Frappe().as_method(
    strengths=(0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
    seeded=True,
    exact_path=False,  # as for fairret
    cost=5.0,
    revision=1,
    summary="Learns a correction to the frozen base model's log-odds, under a fairness penalty.",
    citation="Tifrea, Lahoti, Packer, Halpern, Beirami and Prost 2024",
    bibtex="""@inproceedings{tifrea2024frappe,
  author = {Tifrea, Alexandru and Lahoti, Preethi and Packer, Ben and Halpern, Yoni and Beirami, Ahmad and
            Prost, Flavien},
  title = {{FRAPP\\'E}: A Group Fairness Framework for Post-Processing Everything},
  booktitle = {Proceedings of the 41st International Conference on Machine Learning},
  pages = {48321--48343},
  year = {2024}
}""",
)
