"""A learnt correction to a frozen model (Tifrea, Lahoti, Packer, Halpern, Beirami and Prost 2024)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit

from fairbench import Criterion, FitError, PostProcessor, Solutions, Training, forward, penalties_of
from fairbench_methods.fairret import norm_penalty
from fairbench_methods.mindiff import discrepancy

if TYPE_CHECKING:
    from torch import Tensor

    from fairbench import Batch

MOST_LOG_ODDS = 10.0


class Frappe(PostProcessor):
    """Adds T(x) to the base log-odds, to minimise the divergence from them + `strength` times MinDiff's penalty.

    `hidden` lists the sizes of T's hidden layers. For a criterion that MinDiff cannot state, the penalty is fairret's.
    """

    strength: float = 1.0
    criterion: str | Criterion = "equalized_odds"
    hidden: Sequence[int] = (64,)
    width: float = 0.1
    learning_rate: float = 0.01

    broadcasts = True

    def penalty(self, logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor") -> "Tensor":
        if (criterion := Criterion.of(self.criterion)).label_sets:
            return discrepancy(logits, y, groups, weights, criterion, self.width)
        return norm_penalty(logits, y, groups, weights, criterion)

    def learn_path(self, scores: np.ndarray, training: Training, batch: Sequence[Self]) -> Solutions:
        from fairbench import Trainer, log_loss

        # Without pressure nothing is to correct, and Adam would blow rounding errors up into steps.
        yield from (
            (each, {"layers_": [np.zeros((1, training.X.shape[1] + 1))]}) for each in batch if not each.strength
        )
        if not (pressed := [each for each in batch if each.strength]):
            return
        frozen, weights = np.clip(scores, -MOST_LOG_ODDS, MOST_LOG_ODDS), training.weights / training.weights.mean()
        targets, penalties = expit(frozen), penalties_of(pressed, training)

        def loss(corrections: "Tensor", rows: "Batch") -> "Tensor":
            logits = corrections + rows.take(frozen)
            return log_loss(logits, rows.take(targets), rows.weigh(weights)) + penalties(logits, rows)

        trainer = Trainer(training.X, 2 * training.groups + training.y, len(pressed), self.hidden, 0, self.random_state)
        trainer.rate = self.learning_rate
        trainer.train(loss)
        for copy, estimator in enumerate(pressed):
            layers = trainer.stack.layers(copy)
            yield estimator, layers if isinstance(layers, FitError) else {"layers_": layers}

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return np.clip(scores, -MOST_LOG_ODDS, MOST_LOG_ODDS) + forward(self.layers_, X)

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return self.margins(X, groups) + self.centre_


METHOD = Frappe().as_method(
    strengths=(0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
    criteria="any",
    requires=("torch",),
    seeded=True,
    exact_path=False,  # stacking changes the rounding, and training amplifies that
    cost=25.0,
    revision=2,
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
