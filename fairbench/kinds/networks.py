"""Methods that train the logistic or the mlp base model by gradient steps. A fitted one needs no torch."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fairbench.kinds.estimator import FairClassifier, Solutions
from fairbench.kinds.matrices import remembered
from fairbench.kinds.processors import InProcessor, OnBaseModel
from fairbench.kinds.training import BATCH_SIZE, Training
from fairbench.kinds.withheld import Withheld
from fairbench.support.errors import FitError

if TYPE_CHECKING:
    from torch import Tensor

    from fairbench.kinds.trainer import Batch, Trainer

ROWS_AT_ONCE = 2048


def forward(layers: Sequence[np.ndarray], X: Any) -> np.ndarray:
    """The output of a ReLU network.

    Parameters
    ----------
    layers
        The weights, each of (outputs, inputs + 1).
    X
        The rows, dense or sparse.
    """

    def outputs(values: Any) -> np.ndarray:
        for depth, layer in enumerate(layers):
            values = (np.maximum(values, 0, out=values) if depth else values) @ layer[:, :-1].T
            values += layer[:, -1]
        return values[:, 0]

    def in_parts() -> np.ndarray:
        """A hidden layer's values for all rows at once would not fit the processor's cache."""
        if len(layers) == 1 or X.shape[0] <= ROWS_AT_ONCE:
            return outputs(X)
        return np.concatenate([outputs(X[at : at + ROWS_AT_ONCE]) for at in range(0, X.shape[0], ROWS_AT_ONCE)])

    # The decisions and the probabilities both ask for it.
    key = hashlib.sha1(b"".join(layer.tobytes() for layer in layers)).digest()
    return remembered(X, key, in_parts).copy()


class Network(InProcessor):
    """A trained network as plain arrays."""

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return forward(self.layers_, X)


class NetworkTrained(Network, OnBaseModel):
    """Write `solve` with `self.trainer`, and yield from `self.networks`.

    Parameters
    ----------
    strength
        How hard it presses for fairness. A run tries each of the method's grid.
    balanced
        Whether to train for balanced accuracy.
    random_state
        The seed.
    model
        The base model: logistic or mlp.
    l2
        If given, it replaces that model's own L2 weight.
    """

    def shape(self) -> tuple[Sequence[int], float]:
        """The base model's hidden layers and L2."""
        if not hasattr(template := self.base.build(), "hidden"):
            raise ValueError(f"{type(self).__name__} trains by gradients, so its model must be logistic or mlp")
        return template.hidden, template.l2

    def trainer(self, training: Training, copies: int, batch_size: int = BATCH_SIZE) -> "Trainer":
        from fairbench.kinds.trainer import Trainer

        hidden, l2 = self.shape()
        strata, ridge = 2 * training.groups + training.y, l2 / training.weights.sum()
        return Trainer(training.X, strata, copies, hidden, ridge, self.random_state, batch_size)

    def networks(self, trainer: "Trainer", batch: Sequence[Self]) -> Solutions:
        """Each estimator with its copy. Without hidden layers that is a linear model, and says so."""
        for place, estimator in enumerate(batch):
            if isinstance(layers := trainer.stack.layers(place), FitError):
                yield estimator, layers
            elif len(layers) > 1:
                yield estimator, {"layers_": layers}
            else:
                yield estimator, {"layers_": layers, "coef_": layers[0][0, :-1], "intercept_": layers[0][0, -1]}

    def method_fields(self) -> dict[str, Any]:
        # Stacking changes the rounding, and training amplifies that.
        fields = super().method_fields() | {"seeded": True, "exact_path": False, "requires": ("torch",)}
        return fields | {"models": ("logistic", "mlp")} if fields["uses_base_model"] else fields

    def as_network(self) -> FairClassifier:
        """What to save: without the class that trained it, and so without its code and imports."""
        if self.needs_group or (type(self).log_odds, type(self).margins) != (Network.log_odds, Network.margins):
            return self
        network = Network()
        names = ("layers_", "coef_", "intercept_", "classes_", "groups_", "n_features_in_", "columns_", "odds_shift_")
        network.__dict__.update({name: vars(self)[name] for name in names if name in vars(self)})
        return network


class TorchPenalty(NetworkTrained):
    """Minimises mean log-loss + `strength` times `penalty`.

    Parameters
    ----------
    strength
        How hard it presses for fairness. A run tries each of the method's grid.
    balanced
        Whether to train for balanced accuracy.
    random_state
        The seed.
    model
        The base model: logistic or mlp.
    l2
        If given, it replaces that model's own L2 weight.
    """

    strength: float = 1.0

    broadcasts: ClassVar[bool] = False  # `penalty` also takes logits of (candidate, row), and gives one value each

    def penalty(self, logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor") -> "Tensor":
        """Of one model on one batch, as a scalar tensor. Every batch has every group with both labels."""
        raise NotImplementedError

    @property
    def varying(self) -> tuple[str, ...]:  # type: ignore[override]
        """A subclass's own parameters are taken to be its penalty's, so a grid of them trains in one stack."""
        shared = {*TorchPenalty._get_param_names(), "criterion"} - {"strength"}
        own = type(self).shape is NetworkTrained.shape and type(self).trainer is NetworkTrained.trainer
        return tuple({*self._get_param_names()} - shared) if own else ("strength",)

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        from fairbench.kinds.trainer import log_loss

        # Without pressure the penalty's parameters do nothing, so one copy serves all such candidates.
        plain = [each for each in batch if not each.strength]
        trained = [*plain[:1], *(each for each in batch if each.strength)]
        trainer, penalties = self.trainer(training, len(trained)), penalties_of(trained, training)
        y, weights = training.y.astype(float), self.loss_weights(training) / training.weights.mean()
        trainer.train(
            lambda logits, rows: log_loss(logits, rows.take(y), rows.weigh(weights)) + penalties(logits, rows)
        )
        solutions = list(self.networks(trainer, trained))
        return iter([*solutions, *((each, solutions[0][1]) for each in plain[1:])])


def penalties_of(batch: Sequence[Any], training: Training) -> Callable[["Tensor", "Batch"], Any]:
    """From the logits of all estimators to the sum of their strengths times their penalties.

    Parameters
    ----------
    batch
        Estimators with a `strength` and a `penalty`, in the order of their copies.
    training
        The rows that they are fitted on.
    """
    import torch

    alike: dict[str, list[int]] = {}
    for place, estimator in enumerate(batch):
        if estimator.strength < 0:
            raise ValueError(f"strength must not be negative, but is {estimator.strength}")
        if estimator.strength:  # without pressure, even a penalty that is not finite does nothing
            others = {name: value for name, value in vars(estimator).items() if name not in ("strength", "_given")}
            alike.setdefault(repr(others), []).append(place)
    parts = [
        (
            _Stacked([batch[each] for each in places]),
            torch.tensor(places),
            torch.tensor([batch[each].strength for each in places], dtype=torch.float32),
        )
        for places in alike.values()
    ]
    y, groups, weights = (
        training.y.astype(float),
        training.groups.astype(np.int64),
        training.weights / training.weights.mean(),
    )

    def total(logits: "Tensor", rows: "Batch") -> Any:
        given = rows.take(y), rows.take(groups), rows.weigh(weights)
        return sum(strengths @ penalty(logits.index_select(0, copies), *given) for penalty, copies, strengths in parts)

    return total


class _Stacked:
    """The penalties of estimators that differ in their strength alone, in one call where that gives the same."""

    def __init__(self, estimators: Sequence[TorchPenalty]) -> None:
        import torch

        self._estimators, shared = estimators, copy.copy(estimators[0])
        shared.__dict__.update(strength=Withheld("the strength differs within the stack"))
        self._all: Any = shared.penalty
        if not shared.broadcasts:
            self._all = torch.vmap(shared.penalty, (0, None, None, None), randomness="same")

    def _one_by_one(self, logits: "Tensor", *given: "Tensor") -> "Tensor":
        import torch

        return torch.stack([each.penalty(own, *given) for each, own in zip(self._estimators, logits, strict=True)])

    def __call__(self, logits: "Tensor", *given: "Tensor") -> "Tensor":
        try:
            values = self._all(logits, *given)
        except Exception:  # it reads its strength, or branches on its logits. A real fault is raised again
            self._all = self._one_by_one
            values = self._all(logits, *given)
        if values.numel() != len(logits):
            raise FitError(f"penalty must return one number, but gave a tensor of shape {tuple(values.shape[1:])}")
        return values.flatten().float()
