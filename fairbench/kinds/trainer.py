"""Training small ReLU networks with torch. A grid's candidates are stacked, and see the same batches.

Importing this module imports torch, which takes seconds. Import it only where a network is about to be trained.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from fairbench.kinds.matrices import with_intercept
from fairbench.kinds.training import BATCH_SIZE
from fairbench.support.errors import FitError

FEWEST_STEPS, MOST_STEPS, STEPS_FOR_EACH_BATCH = 100, 300, 15
LINEAR_RATE, HIDDEN_RATE = 0.1, 0.02  # without hidden layers, few weights must each travel further


def as_tensor(values: Any) -> Tensor:
    """A copy as a tensor of 32-bit floats.

    Parameters
    ----------
    values
        Anything that numpy makes an array of.
    """
    return torch.from_numpy(np.array(values, dtype=np.float32))


def _times(X: Any, values: Tensor) -> Tensor:
    return torch.from_numpy((X @ values.numpy().reshape(len(values), -1)).reshape(-1, *values.shape[1:]))


class _Sparse:
    """scipy checks a matrix each time that it is transposed, which costs more than a batch's product."""

    ndim = 2

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.transposed = matrix, matrix.T


class _SparseProduct(torch.autograd.Function):
    """scipy's product with a sparse matrix, which is up to six times as fast as any of torch's."""

    @staticmethod
    def forward(context: Any, X: _Sparse, weights: Tensor) -> Tensor:
        context.transposed = X.transposed
        return _times(X.matrix, weights)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> Any:
        return None, _times(context.transposed, upstream)


@dataclass(eq=False)
class Batch:
    """Some of the training rows. Their tensors are made on first use, as large data have batches to spare.

    Parameters
    ----------
    source
        The training matrix.
    rows
        Which of its rows.
    shares
        How much each counts: below 1 for a row that is in several batches.
    """

    source: Any
    rows: np.ndarray
    shares: np.ndarray

    def __post_init__(self) -> None:
        self._taken: dict[int, tuple[np.ndarray, Tensor]] = {}

    @cached_property
    def X(self) -> Any:
        """With a column for the intercept."""
        X = with_intercept(self.source[self.rows])
        return _Sparse(X.astype(np.float32)) if sparse.issparse(X) else as_tensor(X)

    def take(self, values: np.ndarray) -> Tensor:
        """These rows' part of an array with an entry for each training row."""
        if id(values) not in self._taken:
            own = values[self.rows]
            self._taken[id(values)] = values, torch.from_numpy(own) if own.dtype.kind == "i" else as_tensor(own)
        return self._taken[id(values)][1]

    def weigh(self, weights: np.ndarray) -> Tensor:
        """The same for row weights."""
        return self.take(weights) * self._shares if self._shares is not None else self.take(weights)

    @cached_property
    def _shares(self) -> Tensor | None:
        return None if (self.shares == 1).all() else as_tensor(self.shares)


def stratified_batches(X: Any, strata: np.ndarray, size: int, rng: np.random.Generator) -> list[Batch]:
    """Every batch holds every stratum, so that a penalty never meets an empty group."""
    count = max(1, round(len(strata) / size))
    shuffled = rng.permutation(len(strata))
    members = (shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata))
    order = np.concatenate([np.resize(rows, max(len(rows), count)) for rows in members])
    shares = 1 / np.bincount(order)
    return [Batch(X, rows, shares[rows]) for rows in (order[start::count] for start in range(count))]


class Adam:
    """torch's Adam without its Optimizer class, whose first step imports the compiler and whose others are slower.

    Parameters
    ----------
    parameters
        The tensors to move.
    momentum
        The first of Adam's two betas.
    decay
        The weight decay.
    """

    def __init__(self, parameters: list[Tensor], momentum: float = 0.9, decay: float = 0.0) -> None:
        self.parameters, self._momentum, self._decay = parameters, momentum, decay
        self._means, self._squares = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
        self._steps = [torch.zeros((), dtype=torch.float32) for _ in parameters]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        adam(
            self.parameters,
            [each.contiguous() for each in gradients],  # the fused kernel reads memory in order, whatever the strides
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=self._momentum,
            beta2=0.999,
            lr=rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )


class Stack:
    """Copies of one network that start alike.

    Parameters
    ----------
    copies
        How many.
    sizes
        The widths, from the inputs to the outputs.
    rng
        It draws the starting weights.
    """

    def __init__(self, copies: int, sizes: Sequence[int], rng: np.random.Generator) -> None:
        # Hidden units must start apart. The last layer starts from zero, as logistic regression does.
        spreads = [(2 / (inputs + 1)) ** 0.5 for inputs in sizes[:-2]] + [0]
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        starts = (rng.normal(0, spread, shape) for spread, shape in zip(spreads, shapes, strict=True))
        self.parameters = [as_tensor(np.tile(start, (copies, 1, 1))).requires_grad_() for start in starts]

    def __call__(self, X: Any) -> Tensor:
        """(row, copy, output), from a batch's X or from (row, copy, input)."""
        return self.head(self.hidden(X))

    def hidden(self, values: Any) -> Any:
        """The inputs of the last layer."""
        for layer in self.parameters[:-1]:
            values = self._product(values, layer).relu_()
        return values

    def head(self, hidden: Any) -> Tensor:
        return self._product(hidden, self.parameters[-1])

    def _product(self, values: Any, layer: Tensor) -> Tensor:
        """torch's batched product is slow for shared inputs, and for a single output."""
        if values.ndim == 2:  # all copies share them, so one product serves all
            weights = layer.transpose(0, 1)
            return (
                _SparseProduct.apply(values, weights)
                if isinstance(values, _Sparse)
                else torch.tensordot(values, weights, 1)
            )
        weights, biases = layer.split([values.shape[2], 1], dim=1)
        if layer.shape[2] == 1:
            return (values * weights.squeeze(2)).sum(2, keepdim=True) + biases.squeeze(2)
        return torch.baddbmm(biases, values.transpose(0, 1), weights).transpose(0, 1).contiguous()

    def layers(self, copy: int) -> list[np.ndarray] | FitError:
        """As plain arrays of (outputs, inputs + 1)."""
        layers = [layer[copy].detach().numpy().T.astype(float) for layer in self.parameters]
        if all(np.isfinite(layer).all() for layer in layers):
            return layers
        return FitError("training diverged: the loss or its gradient was not finite")


class Trainer:
    """Minimises each copy's loss + `ridge` |w|^2. The learning rate falls linearly to 0.

    Parameters
    ----------
    X
        The training matrix.
    strata
        A code for each row. Every batch holds every code.
    copies
        How many networks to train side by side.
    hidden
        The widths of the hidden layers.
    ridge
        The weight of the L2 penalty.
    seed
        For the batches and the starting weights.
    batch_size
        In rows.
    """

    def __init__(
        self,
        X: Any,
        strata: np.ndarray,
        copies: int,
        hidden: Sequence[int],
        ridge: float,
        seed: int | None,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        self.rng, self.ridge = np.random.default_rng(seed), ridge
        self.batches = stratified_batches(X, strata, batch_size, self.rng)
        self.stack = Stack(copies, [X.shape[1], *hidden, 1], self.rng)
        self.adam = Adam(self.stack.parameters, decay=2 * ridge)
        self.steps = int(np.clip(STEPS_FOR_EACH_BATCH * len(self.batches), FEWEST_STEPS, MOST_STEPS))
        self.rate = HIDDEN_RATE if hidden else LINEAR_RATE

    def logits(self, batch: Batch) -> Tensor:
        """(copy, row)."""
        return self.stack(batch.X).squeeze(2).T.contiguous()

    def schedule(self) -> Iterator[tuple[Batch, float]]:
        """Each step's batch and learning rate."""
        rounds = -(-self.steps // len(self.batches))
        order = np.concatenate([self.rng.permutation(len(self.batches)) for _ in range(rounds)])
        with _without_subnormal_numbers():
            for step in range(self.steps):
                yield self.batches[order[step]], self.rate * (1 - step / self.steps)

    def train(self, loss: Callable[[Tensor, Batch], Tensor]) -> None:
        """`loss` gets the logits and their batch, and gives the sum of the copies' losses."""
        for batch, rate in self.schedule():
            self.adam.step(gradients(loss(self.logits(batch), batch), self.stack.parameters), rate)


def gradients(loss: Tensor, parameters: Sequence[Tensor], again: bool = False) -> Sequence[Tensor]:
    """The gradients of a loss.

    Parameters
    ----------
    loss
        A scalar tensor.
    parameters
        The tensors to take them for.
    again
        Whether another loss will be taken back through the same logits.
    """
    return torch.autograd.grad(loss, parameters, retain_graph=again)


def log_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The sum over the copies of the weighted mean log-loss.

    Parameters
    ----------
    logits
        By (copy, row).
    targets, weights
        One for each row.
    """
    total = functional.binary_cross_entropy_with_logits(logits, targets.expand_as(logits), weights, reduction="sum")
    return total / logits.shape[-1]


@contextmanager
def _without_subnormal_numbers() -> Iterator[None]:
    """Weights that decay that far slow every product down. Other methods must not inherit the setting."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _warm_up() -> None:
    """torch prepares much at its first step. Here that counts as importing, and is charged to no method."""
    trainer = Trainer(np.ones((2, 1)), np.arange(2), 1, (2,), 0.0, 0)
    trainer.steps = 1
    trainer.train(lambda logits, _: torch.vmap(torch.sum)(logits).sum() + log_loss(logits, *as_tensor(np.ones((2, 2)))))


_warm_up()
