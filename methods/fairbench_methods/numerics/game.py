"""The predictor and adversary of Zhang et al., with one copy for each strength stacked in the same tensors.

The networks are so small that torch's overhead for each call is the whole cost. So gradients are written
out by hand, which takes a third of the calls that two passes of autograd would.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from fairbench_methods.numerics.logloss import with_intercept

BATCHES_AT_ONCE = 4  # gathered together, yet few enough to stay in the cache
MOMENTUM = 0.5  # with Adam's usual 0.9, the two players circle each other for longer


@dataclass(frozen=True)
class Batch:
    X: Tensor  # (rows, features + 1)
    y: Tensor
    row_weights: Tensor  # for the predictor's loss; they include the division by the batch size
    watched: Tensor  # the same for the adversary's loss, and 0 on the rows that it ignores
    groups: Tensor  # one-hot, (groups, rows)


class Adam:
    def __init__(self, parameters: Tensor) -> None:
        self.parameters = parameters
        self.mean, self.square = torch.zeros_like(parameters), torch.zeros_like(parameters)
        self.steps = 0

    def step(self, gradient: Tensor, rate: float) -> None:
        self.steps += 1
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.square.lerp_(gradient * gradient, 0.001)
        correction = (1 - 0.999**self.steps) ** 0.5
        size = rate * correction / (1 - MOMENTUM**self.steps)
        self.parameters.addcdiv_(self.mean, self.square.sqrt().add_(1e-8 * correction), value=-size)


class Predictor:
    """A ReLU network. Each layer is an (outputs, inputs + 1) view of one flat vector for each copy."""

    def __init__(self, copies: int, sizes: Sequence[int], rng: np.random.Generator) -> None:
        shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise([*sizes, 1])]
        # Hidden units must start apart. The last layer can start from zero, as logistic regression does.
        initial = [rng.normal(0, (2 / shape[1]) ** 0.5, shape) for shape in shapes[:-1]] + [np.zeros(shapes[-1])]
        self.flat = torch.tensor(np.concatenate([layer.ravel() for layer in initial]), dtype=torch.float32)
        self.flat = self.flat.repeat(copies, 1)
        parts = self.flat.split([outputs * inputs for outputs, inputs in shapes], dim=1)
        self.layers = [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]
        self._inputs: list[Tensor] = []

    def margins(self, X: Tensor) -> Tensor:
        self._inputs = [X]
        if len(self.layers) == 1:
            return torch.nn.functional.linear(self.flat, X)
        for layer in self.layers[:-1]:
            self._inputs.append(torch.nn.functional.pad((self._inputs[-1] @ layer.mT).relu(), (0, 1), value=1.0))
        return (self._inputs[-1] @ self.layers[-1].mT).squeeze(-1)

    def gradients(self, slopes: Tensor) -> Tensor:
        """From the slopes of some losses in the last margins, (losses, copies, rows), to their gradients."""
        if len(self.layers) == 1:
            return slopes @ self._inputs[0]
        parts, slopes = [], slopes.unsqueeze(-1)
        for depth in reversed(range(len(self.layers))):
            parts.append((slopes.mT @ self._inputs[depth]).flatten(-2))
            if depth:
                slopes = ((slopes @ self.layers[depth]) * (self._inputs[depth] > 0))[..., :-1]
        return torch.cat(parts[::-1], dim=-1)


class Adversary:
    """Softmax regression of the group on s = sigmoid((1 + |c|) z) and 1, and also on s y, s (1 - y) and y."""

    def __init__(self, copies: int, n_groups: int, sees_label: bool) -> None:
        self.sees_label = sees_label
        self.n_scaled = 3 if sees_label else 1
        n_inputs = 5 if sees_label else 2
        self.flat = torch.zeros(copies, n_groups * n_inputs + 1)
        self.weights = self.flat[:, :-1].unflatten(1, (n_groups, n_inputs))
        self.sharpness = self.flat[:, -1:].fill_(1.0)

    def slopes_and_gradient(self, margins: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The slope of the adversary's loss in each margin, and the gradient in its own parameters."""
        ones = torch.ones_like(batch.y)
        factors = torch.stack([ones, batch.y, ones - batch.y, batch.y, ones] if self.sees_label else [ones, ones])
        gain = self.sharpness.abs().add_(1)
        soft = (margins * gain).sigmoid_()
        inputs = factors.repeat(len(margins), 1, 1)
        inputs[:, : self.n_scaled].mul_(soft.unsqueeze(1))
        residuals = torch.bmm(self.weights, inputs).softmax(dim=1).sub_(batch.groups).mul_(batch.watched)
        through_inputs = torch.bmm(self.weights[:, :, : self.n_scaled].mT, residuals).mul_(factors[: self.n_scaled])
        slopes = through_inputs.sum(dim=1).mul_(torch.addcmul(soft, soft, soft, value=-1))
        own = torch.bmm(residuals, inputs.mT).flatten(1)
        sharpness = (slopes * margins).sum(dim=1, keepdim=True).mul_(self.sharpness.sign())
        return slopes.mul_(gain), torch.cat([own, sharpness], dim=1)


def debiased(loss_gradient: Tensor, adversary_gradient: Tensor, alphas: Tensor, opposed: Tensor) -> Tensor:
    """g_P - proj(g_P) - alpha g_A for each copy. `opposed` is 0 for copies that train without an adversary."""
    overlap = (loss_gradient * adversary_gradient).sum(dim=1, keepdim=True)
    norm = (adversary_gradient * adversary_gradient).sum(dim=1, keepdim=True).add_(1e-30)
    return torch.addcmul(
        loss_gradient, torch.addcdiv(alphas, overlap.mul_(opposed), norm), adversary_gradient, value=-1
    )


def draw_batches(
    X: Any, columns: np.ndarray, n_batches: int, batch_size: int, rng: np.random.Generator
) -> Iterator[Batch]:
    """Batches from one shuffled pass after another. `columns` holds y, both weights and the one-hot group."""
    X = with_intercept(X).astype(np.float32)
    columns = columns.astype(np.float32)
    needed = n_batches * batch_size
    order = np.concatenate([rng.permutation(X.shape[0]) for _ in range(-(-needed // X.shape[0]))])[:needed]
    for start in range(0, needed, BATCHES_AT_ONCE * batch_size):
        rows = order[start : start + BATCHES_AT_ONCE * batch_size]
        features = torch.from_numpy(X[rows].toarray() if sparse.issparse(X) else X[rows])
        rest = torch.from_numpy(np.ascontiguousarray(columns[rows].T))
        fields = (part.split(batch_size, dim=-1) for part in (rest[0], rest[1], rest[2], rest[3:]))
        yield from (Batch(*parts) for parts in zip(features.split(batch_size), *fields, strict=True))


@torch.inference_mode()
def play(
    predictor: Predictor,
    adversary: Adversary,
    batches: Iterator[Batch],
    alphas: Sequence[float],
    rates: Sequence[tuple[float, float]],
    ridge: float,
) -> None:
    """Train both sides. `rates` gives the predictor's and the adversary's step size for each batch."""
    strengths = torch.tensor(alphas, dtype=torch.float32).unsqueeze(1)
    opposed = (strengths > 0).float()
    predictor_adam, adversary_adam = Adam(predictor.flat), Adam(adversary.flat)
    for batch, (predictor_rate, adversary_rate) in zip(batches, rates, strict=True):
        margins = predictor.margins(batch.X)
        adversary_slopes, own_gradient = adversary.slopes_and_gradient(margins, batch)
        loss_slopes = margins.sigmoid_().sub_(batch.y).mul_(batch.row_weights)
        loss_gradient, adversary_gradient = predictor.gradients(torch.stack([loss_slopes, adversary_slopes]))
        loss_gradient.add_(predictor.flat, alpha=2 * ridge)
        predictor_adam.step(debiased(loss_gradient, adversary_gradient, strengths, opposed), predictor_rate)
        adversary_adam.step(own_gradient, adversary_rate)
