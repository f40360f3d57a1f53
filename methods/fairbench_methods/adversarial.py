"""Adversarial debiasing (Zhang, Lemoine and Mitchell 2018)."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from fairbench import FitError
from fairbench_methods.estimator import MarginClassifier, Training, built_in, distinct


class Adversarial(MarginClassifier):
    """A predictor trained against an adversary that guesses the group from its output.

    `strength` is the paper's alpha, held constant; 0 trains without an adversary. `hidden` lists the sizes of
    the predictor's hidden layers, and by default it is logistic. Training needs torch, predicting does not.
    """

    _varying = ("strength",)
    layers_: list[np.ndarray]

    def __init__(
        self,
        strength: float = 1.0,
        *,
        criterion: str = "equalized_odds",
        hidden: Sequence[int] = (),
        steps: int = 1000,
        batch_size: int = 1024,
        predictor_rate: float = 0.02,
        adversary_rate: float = 0.1,
        l2: float = 1.0,
        balanced: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.strength = strength
        self.criterion = criterion
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.predictor_rate = predictor_rate
        self.adversary_rate = adversary_rate
        self.l2 = l2
        self.balanced = balanced
        self.random_state = random_state

    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any] | FitError]]:
        from fairbench_methods.numerics import game

        alphas = distinct(batch, "strength")
        rng = np.random.default_rng(self.random_state)
        predictor = game.Predictor(len(alphas), [training.X.shape[1], *self.hidden], rng)
        adversary = game.Adversary(len(alphas), training.n_groups, self.criterion == "equalized_odds")
        watched = np.any(training.compared_rows(self.criterion), axis=0)
        columns = np.column_stack(
            [
                training.y,
                training.row_weights(self.balanced) / self.batch_size,
                watched / (watched.mean() * self.batch_size),
                np.eye(training.n_groups)[training.groups],
            ]
        )
        batches = game.draw_batches(training.X, columns, self.steps, self.batch_size, rng)
        game.play(predictor, adversary, batches, alphas, self._rates(), self.l2 / len(training.y))
        for estimator in batch:
            layers = [layer[alphas.index(estimator.strength)].double().numpy() for layer in predictor.layers]
            finite = all(np.isfinite(layer).all() for layer in layers)
            yield (estimator, {"layers_": layers} if finite else FitError("training diverged; scale the features"))

    def _rates(self) -> list[tuple[float, float]]:
        """The predictor slows to a stop, so that the last step is not one more swing of the game."""
        left = 1 - np.arange(self.steps) / self.steps
        return [(self.predictor_rate * share, self.adversary_rate) for share in left.tolist()]

    def decision_function(self, X: Any) -> np.ndarray:
        values = self._matrix(X)
        for depth, layer in enumerate(self.layers_):
            values = (np.maximum(values, 0) if depth else values) @ layer[:, :-1].T + layer[:, -1]
        return values[:, 0]


METHOD = built_in(
    Adversarial,
    strengths=(0.0, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 20.0, 50.0, 100.0),
    seeded=True,
    exact_path=False,  # stacking changes the rounding, and the game amplifies that
    cost=10.0,
    summary="Trains the predictor against an adversary that guesses the group from its output.",
    citation="Zhang, Lemoine and Mitchell 2018",
    bibtex="""@inproceedings{zhang2018mitigating,
  author = {Zhang, Brian Hu and Lemoine, Blake and Mitchell, Margaret},
  title = {Mitigating Unwanted Biases with Adversarial Learning},
  booktitle = {Proceedings of the 2018 AAAI/ACM Conference on AI, Ethics, and Society},
  pages = {335--340},
  year = {2018}
}""",
)
