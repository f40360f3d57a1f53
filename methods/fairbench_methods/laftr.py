"""Adversarially fair representations (Madras, Creager, Pitassi and Zemel 2018)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fairbench import NetworkTrained, Solutions, Training, distinct

ADVERSARY_UNITS, FEWEST_STEPS = 16, 150
ADVERSARY_RATE, RATE_SHARE, MOMENTUM = 0.03, 0.25, 0.5  # an encoder that outruns the adversary only fools it


class Laftr(NetworkTrained):
    """The mlp with one more narrow layer, the encoding. That is trained to raise an adversary's loss, by `strength`."""

    strength: float = 1.0
    criterion: str = "equalized_odds"
    model: Any = "mlp"
    encoding_units: int = 16

    def shape(self) -> tuple[Sequence[int], float]:
        hidden, l2 = super().shape()
        return ((*hidden, self.encoding_units) if hidden else ()), l2

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        import torch

        from fairbench import Adam, Stack, as_tensor, gradients, log_loss

        distinct(batch, "strength")
        if not (hidden := self.shape()[0]):
            raise ValueError("Laftr hides the group in a hidden layer, so its model must be mlp")
        trainer, gammas = self.trainer(training, len(batch)), as_tensor([each.strength for each in batch])
        trainer.steps = max(trainer.steps, FEWEST_STEPS)
        network, sees_label = trainer.stack, self.criterion == "equalized_odds"
        adversary = Stack(len(batch), [hidden[-1] + sees_label, ADVERSARY_UNITS, training.n_groups], trainer.rng)
        own_adam, adversary_adam = (
            Adam(network.parameters, MOMENTUM, 2 * trainer.ridge),
            Adam(adversary.parameters, MOMENTUM),
        )
        y, weights = training.y.astype(float), self.loss_weights(training) / training.weights.mean()
        shares, in_group, own = (
            self._shares(training),
            np.eye(training.n_groups)[training.groups],
            len(network.parameters),
        )
        for rows, rate in trainer.schedule():
            encoding, labels = network.hidden(rows.X), rows.take(y)
            seen = torch.cat([encoding, labels[:, None, None].expand(-1, len(batch), 1)], 2) if sees_label else encoding
            guessed = (adversary(seen).permute(1, 2, 0).contiguous().log_softmax(1) * rows.take(in_group).T).sum(1)
            success = gammas @ guessed @ rows.weigh(shares) / len(labels)
            loss = log_loss(network.head(encoding).squeeze(2).T, labels, rows.weigh(weights)) + success
            found = gradients(loss, [*network.parameters, *adversary.parameters])
            own_adam.step(found[:own], rate * RATE_SHARE)
            # Adam ignores the scale of a gradient, so the adversary learns alike at any strength.
            adversary_adam.step([-each for each in found[own:]], ADVERSARY_RATE)
        return self.networks(trainer, batch)

    def _shares(self, training: Training) -> np.ndarray:
        """Row weights under which each group counts equally within each of the criterion's rates."""
        shares = np.zeros(len(training.y))
        for rows in training.compared_rows(self.criterion):
            shares += rows * training.weights / np.bincount(training.groups, training.weights * rows)[training.groups]
        return shares / shares.mean()


METHOD = Laftr().as_method(
    strengths=(0.0, 0.1, 0.3, 1.0, 3.0, 10.0),
    models=("mlp",),
    cost=10.0,
    revision=1,
    summary="Trains a network whose hidden layer keeps an adversary from guessing the group.",
    citation="Madras, Creager, Pitassi and Zemel 2018",
    bibtex="""@inproceedings{madras2018learning,
  author = {Madras, David and Creager, Elliot and Pitassi, Toniann and Zemel, Richard},
  title = {Learning Adversarially Fair and Transferable Representations},
  booktitle = {Proceedings of the 35th International Conference on Machine Learning},
  pages = {3384--3393},
  year = {2018}
}""",
)
