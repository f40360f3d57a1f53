"""Choosing batches adaptively (Roh, Lee, Whang and Suh 2021)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from fairbench import Training
from fairbench.kinds.estimator import Solutions, distinct
from fairbench.plugins.method import CRITERIA
from fairbench_methods.numerics.network import network, sigmoid
from fairbench_methods.trained import GradientTrained

UPDATES = 100
STEPS_BETWEEN = 4
SETTLING_STEPS = 200  # at the final shares, with a falling learning rate
WATCHED_PER_CELL = 2500


def moved(shares: np.ndarray, losses: np.ndarray, sizes: np.ndarray, criterion: str, step: float) -> np.ndarray:
    """One update. All three arrays are (group, label): the share of that label's rows, the mean loss, the weight."""
    parity = criterion == "demographic_parity"
    if parity:  # of deciding 1, and over the whole group
        losses = losses * sizes / sizes.sum(axis=1, keepdims=True)
    labels = [0, 1] if parity else [int(rate == "fnr") for rate in CRITERIA[criterion]]
    label = max(labels, key=lambda each: np.ptp(losses[:, each]))
    order = np.argsort(losses[:, label], kind="stable")[:: -1 if parity and label == 0 else 1]
    giver = next(group for group in order if shares[group, label] > 0)
    shares, amount = shares.copy(), min(step, shares[giver, label])
    shares[giver, label] -= amount
    shares[order[-1], label] += amount
    return shares


class FairBatch(GradientTrained):
    """Moves `strength` of a label's share of each batch to the group with the higher loss, a hundred times."""

    strength: float = 0.005
    criterion: str = "equalized_odds"

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        training.compared_rows("equalized_odds")
        steps, cells = distinct(batch, "strength"), 2 * training.groups + training.y
        sizes = np.bincount(cells, training.weights).reshape(-1, 2)
        shares = np.tile(sizes / sizes.sum(axis=0), (len(steps), 1, 1))
        weights = (self.loss_weights(training) / training.weights.mean()).astype(np.float32)
        labels = training.y.astype(np.float32)

        def slopes(margins: np.ndarray, rows: np.ndarray) -> np.ndarray:
            """Weighing a cell's rows gives what drawing them more often gives on average."""
            factors = (shares * sizes.sum(axis=0) / sizes / len(rows)).reshape(len(steps), -1).astype(np.float32)
            return (sigmoid(margins) - labels[rows]) * factors.take(cells[rows], axis=1) * weights[rows]

        networks, rate = self.networks(training, len(steps)), self.schedule()[1]
        rng = np.random.default_rng(self.random_state)
        watched = np.concatenate(
            [rng.permutation(np.flatnonzero(cells == cell))[:WATCHED_PER_CELL] for cell in range(sizes.size)]
        )
        members = (cells[watched] == np.arange(sizes.size)[:, None]) * training.weights[watched]
        signs = -1 if self.criterion == "demographic_parity" else 1 - 2 * labels[watched]
        batches, margins_of = networks.batches(), networks.watching(watched)
        for _ in range(UPDATES):
            for _ in range(STEPS_BETWEEN):
                networks.step(slopes, next(batches), rate)
            losses = np.log1p(np.exp(np.minimum(signs * margins_of(), 80))) @ members.T / members.sum(axis=1)
            for place, step in enumerate(steps):
                shares[place] = moved(shares[place], losses[place].reshape(-1, 2), sizes, self.criterion, step)
        networks.train(slopes, SETTLING_STEPS, rate)
        for estimator in batch:
            place = steps.index(estimator.strength)
            yield estimator, network(networks.layers(place)) | {"shares_": shares[place]}


METHOD = FairBatch().as_method(
    strengths=(0.0, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02),
    models=("logistic", "mlp"),
    seeded=True,
    exact_path=False,  # stacking changes the rounding, which can flip an update
    cost=8.0,
    revision=1,
    summary="Shifts each group's share of the training batches toward the group with the higher loss.",
    citation="Roh, Lee, Whang and Suh 2021",
    bibtex="""@inproceedings{roh2021fairbatch,
  author = {Roh, Yuji and Lee, Kangwook and Whang, Steven Euijong and Suh, Changho},
  title = {{FairBatch}: Batch Selection for Model Fairness},
  booktitle = {International Conference on Learning Representations},
  year = {2021}
}""",
)
