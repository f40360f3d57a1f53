"""Adversarial debiasing (Zhang, Lemoine and Mitchell 2018)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from fairbench import NetworkTrained, Solutions, Training, distinct

if TYPE_CHECKING:
    from torch import Tensor

    from fairbench import Batch

MOMENTUM = 0.5  # with Adam's usual 0.9, the two players circle each other for longer
FEWEST_STEPS, RATE_SHARE = 250, 0.4  # a game takes longer to settle than a descent, and smaller steps


def debiased(own: Sequence["Tensor"], adversary: Sequence["Tensor"], alphas: "Tensor") -> list["Tensor"]:
    """g_P - proj(g_P) - alpha g_A, for each copy's parameters as one vector. Alpha = 0 has no adversary at all."""
    import torch

    ours, theirs = (torch.cat([part.flatten(1) for part in gradients], 1) for gradients in (own, adversary))
    overlap = (ours * theirs).sum(1) / (theirs.square().sum(1) + 1e-30)
    direction = ours - (alphas + overlap * alphas.sign())[:, None] * theirs
    return [
        part.view_as(like)
        for part, like in zip(direction.split([each[0].numel() for each in own], 1), own, strict=True)
    ]


class Adversary:
    """Softmax regression of the group on s = sigmoid((1 + |c|) z) and 1, and also on s y, s (1 - y) and y."""

    def __init__(self, copies: int, training: Training, criterion: str) -> None:
        import torch

        y, ones, sees_label = training.y, np.ones(len(training.y)), criterion == "equalized_odds"
        self._times_s = np.column_stack([ones, y, 1 - y] if sees_label else [ones])
        self._alone = np.column_stack([ones, y] if sees_label else [ones])
        watched = np.any(training.compared_rows(criterion), axis=0) * training.weights
        self._watched, self._groups = watched / watched.mean(), training.groups.astype(np.int64)
        shapes = [(copies, training.n_groups, each.shape[1]) for each in (self._times_s, self._alone)]
        self.parameters = [each.requires_grad_() for each in (*map(torch.zeros, shapes), torch.ones(copies, 1, 1))]

    def loss(self, logits: "Tensor", rows: "Batch") -> "Tensor":
        """The sum over the copies of the mean cross-entropy."""
        slopes, intercepts, c = self.parameters
        s = (logits.unsqueeze(1) * (1 + c.abs())).sigmoid()
        guesses = (intercepts @ rows.take(self._alone).T).addcmul(slopes @ rows.take(self._times_s).T, s)
        of_true_group = guesses.log_softmax(1).sum(0).gather(0, rows.take(self._groups)[None])[0]
        return of_true_group @ (rows.weigh(self._watched) / -len(rows.rows))


class Adversarial(NetworkTrained):
    """A predictor trained against an adversary that guesses the group from its output.

    `strength` is the paper's alpha, held constant; 0 trains without an adversary. The predictor is the base model,
    unless `hidden` lists other sizes of hidden layers. `steps` and `predictor_rate` replace the trainer's own.
    """

    strength: float = 1.0
    criterion: str = "equalized_odds"
    hidden: Sequence[int] = ()
    steps: int | None = None
    batch_size: int = 1024
    predictor_rate: float | None = None
    adversary_rate: float = 0.1

    @property
    def model_name(self) -> str | None:
        return "mlp" if self.hidden else super().model_name

    def shape(self) -> tuple[Sequence[int], float]:
        hidden, l2 = super().shape()
        return self.hidden or hidden, l2

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        from fairbench import Adam, as_tensor, gradients, log_loss

        distinct(batch, "strength")
        trainer = self.trainer(training, len(batch), self.batch_size)
        trainer.steps = self.steps or max(trainer.steps, FEWEST_STEPS)
        trainer.rate = self.predictor_rate or trainer.rate * RATE_SHARE
        predictor, alphas = trainer.stack.parameters, as_tensor([each.strength for each in batch])
        adversary = Adversary(len(batch), training, self.criterion)
        own_adam, adversary_adam = Adam(predictor, MOMENTUM, 2 * trainer.ridge), Adam(adversary.parameters, MOMENTUM)
        y, weights = training.y.astype(float), self.loss_weights(training) / training.weights.mean()
        for rows, rate in trainer.schedule():
            logits = trainer.logits(rows)
            own = gradients(log_loss(logits, rows.take(y), rows.weigh(weights)), predictor, again=True)
            theirs = gradients(adversary.loss(logits, rows), [*predictor, *adversary.parameters])
            own_adam.step(debiased(own, theirs[: len(predictor)], alphas), rate)
            adversary_adam.step(theirs[len(predictor) :], self.adversary_rate)
        return self.networks(trainer, batch)


METHOD = Adversarial().as_method(
    revision=3,
    strengths=(0.0, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 20.0, 50.0, 100.0),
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
