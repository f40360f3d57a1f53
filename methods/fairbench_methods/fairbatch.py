"""Choosing batches adaptively (Roh, Lee, Whang and Suh 2021)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from fairbench import Criterion, NetworkTrained, Solutions, Training, distinct

if TYPE_CHECKING:
    from fairbench import Trainer

UPDATES = 20
STEPS_BETWEEN = (6, 20)  # an epoch, within these limits
FIRST_STEPS, LAST_STEPS = 50, 60  # at the data's own shares, and at the final ones
AVERAGED = 6  # updates whose mean gives the final shares, since steps of a fixed size never come to rest
SLOWED = 0.1  # the learning rate while shares move. At the full rate, the model and the shares chase each other
MOST_GIVEN = 0.25  # of a group's share in one update, or a small group's would drain to nothing
WATCHED_PER_CELL = 2500


def moved(shares: np.ndarray, losses: np.ndarray, sizes: np.ndarray, criterion: str, step: float) -> np.ndarray:
    """One update. All three arrays are (group, label): the share of that label's rows, the mean loss, the weight."""
    parity = criterion == "demographic_parity"
    if parity:  # of deciding 1, and over the whole group
        losses = losses * sizes / sizes.sum(axis=1, keepdims=True)
    labels = [0, 1] if parity else [label for (label,) in Criterion.of(criterion).label_sets]
    label = max(labels, key=lambda each: np.ptp(losses[:, each]))
    order = np.argsort(losses[:, label], kind="stable")[:: -1 if parity and label == 0 else 1]
    shares, amount = shares.copy(), min(step, MOST_GIVEN * shares[order[0], label])
    shares[order[0], label] -= amount
    shares[order[-1], label] += amount
    return shares


def watching(trainer: "Trainer", training: Training, parity: bool) -> Callable[[], np.ndarray]:
    """A function that gives the mean losses as they then stand, by (copy, group, label)."""
    from fairbench import Batch

    cells = 2 * training.groups + training.y
    members = [trainer.rng.permutation(np.flatnonzero(cells == cell))[:WATCHED_PER_CELL] for cell in np.unique(cells)]
    rows = np.concatenate(members)
    batch, weights = Batch(training.X, rows, np.ones(len(rows))), training.weights[rows]
    in_cell = (cells[rows] == np.unique(cells)[:, None]) * weights
    signs = -1 if parity else 1 - 2 * training.y[rows].astype(np.float32)

    def losses() -> np.ndarray:
        each = np.log1p(np.exp(np.minimum(signs * trainer.logits(batch).detach().numpy(), 80)))
        return (each @ in_cell.T / in_cell.sum(axis=1)).reshape(len(each), -1, 2)

    return losses


class FairBatch(NetworkTrained):
    """Once an epoch, moves `strength` of a label's share of each batch to the group with the higher loss."""

    strength: float = 0.025
    criterion: str = "equalized_odds"

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        from fairbench import as_tensor, gradients, log_loss

        training.compared_rows("equalized_odds")
        distinct(batch, "strength")
        trainer, cells = self.trainer(training, len(batch)), 2 * training.groups + training.y
        sizes = np.bincount(cells, training.weights).reshape(-1, 2)
        shares = np.tile(sizes / sizes.sum(axis=0), (len(batch), 1, 1))
        y, weights = training.y.astype(float), self.loss_weights(training) / training.weights.mean()
        losses = watching(trainer, training, self.criterion == "demographic_parity")
        epoch = int(np.clip(len(trainer.batches), *STEPS_BETWEEN))
        updates = range(FIRST_STEPS, FIRST_STEPS + UPDATES * epoch, epoch)
        trainer.steps, history = updates.stop + LAST_STEPS, []
        for step, (rows, _) in enumerate(trainer.schedule()):
            if step in updates:
                for copy, own in enumerate(losses()):
                    shares[copy] = moved(shares[copy], own, sizes, self.criterion, batch[copy].strength)
                history.append(shares.copy())
            elif step == updates.stop:
                shares = np.mean(history[-AVERAGED:], axis=0)
            # Weighing a cell's rows gives what drawing them more often gives on average.
            factors = as_tensor((shares * sizes.sum(axis=0) / sizes).reshape(len(batch), -1))
            row_weights = factors.index_select(1, rows.take(cells)) * rows.weigh(weights)
            loss = log_loss(trainer.logits(rows), rows.take(y), row_weights)
            pace = np.interp(step, [0, FIRST_STEPS, updates.stop, trainer.steps], [1, SLOWED, SLOWED, 0])
            trainer.adam.step(gradients(loss, trainer.stack.parameters), trainer.rate * float(pace))
        for (estimator, found), own in zip(self.networks(trainer, batch), shares, strict=True):
            yield estimator, found | {"shares_": own} if isinstance(found, dict) else found


METHOD = FairBatch().as_method(
    strengths=(0.0, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1),
    cost=8.0,
    revision=2,
    summary="Shifts each group's share of the training batches toward the group with the higher loss.",
    citation="Roh, Lee, Whang and Suh 2021",
    bibtex="""@inproceedings{roh2021fairbatch,
  author = {Roh, Yuji and Lee, Kangwook and Whang, Steven Euijong and Suh, Changho},
  title = {{FairBatch}: Batch Selection for Model Fairness},
  booktitle = {International Conference on Learning Representations},
  year = {2021}
}""",
)
