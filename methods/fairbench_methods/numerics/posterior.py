"""What the training rows leave uncertain about each group's scores and labels. docs/hedged.md explains the steps."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import expit, ndtr, ndtri, softmax

from fairbench import Training
from fairbench_methods.numerics.roc import Roc

BINS = 64
DRAWS = 32
DEPARTURES = (0.05, 0.15, 0.4, 1.0)  # prior deviations of a group's curve from the shared one
BUMPS, BUMP_WIDTH = (0.25, 0.5, 0.75, 0.9), 0.6
SMOOTHING = 1.8
COMMON_SCORE = 0.005  # a share of all rows. New people will have exactly such a score too


@dataclass(frozen=True)
class Binned:
    """The training rows by (group, bin of scores). All later work is on these, whatever the number of rows."""

    edges: np.ndarray  # scores between the bins
    ranks: np.ndarray  # of the bins' ends, from 0 to 1, with both labels weighted equally
    rows: np.ndarray
    positives: np.ndarray
    common: np.ndarray  # the rows whose score many others have

    @classmethod
    def of(cls, scores: np.ndarray, training: Training) -> "Binned":
        curve = Roc.of(scores, training.y, training.weights)
        negatives, positives = curve.false_positives[::-1], curve.true_positives[::-1]
        thresholds, ranks = curve.thresholds[::-1], 1 - (negatives / negatives[0] + positives / positives[0]) / 2
        # Finer in the tails, where a fixed rate may put the threshold.
        wanted = (1 - np.cos(np.linspace(0, np.pi, BINS + 1))) / 2
        ends = np.unique(np.interp(wanted, ranks, np.arange(len(ranks))).round().astype(int))
        places = np.searchsorted(thresholds, scores) - 1
        is_common = (-np.diff(negatives + positives) > max(COMMON_SCORE * training.weights.sum(), 2))[places]
        cells = training.groups * (len(ends) - 1) + np.searchsorted(ends, places, "right") - 1

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(cells, values, training.n_groups * (len(ends) - 1)).reshape(training.n_groups, -1)

        totals = (sums(training.weights * part) for part in (1, training.y, is_common))
        return cls(thresholds[ends[1:-1]], ranks[ends], *totals)

    def standardised(self, ranks: np.ndarray) -> np.ndarray:
        """Ranks as normal scores with mean 0 and deviation 1, so that only the scores' order matters."""
        centres, sizes = ndtri((self.ranks[:-1] + self.ranks[1:]) / 2), self.rows.sum(axis=0)
        mean = np.average(centres, weights=sizes)
        return (ndtri(ranks) - mean) / (np.sqrt(np.average((centres - mean) ** 2, weights=sizes)) or 1)

    @property
    def z(self) -> np.ndarray:
        return self.standardised((self.ranks[:-1] + self.ranks[1:]) / 2)


def label_chances(binned: Binned, rng: np.random.Generator) -> np.ndarray:
    """Draws of each (group, bin)'s chance of the label 1, in which small groups borrow from large ones."""
    z, sizes, k = binned.z, binned.rows.sum(axis=0), len(binned.rows)
    bumps = np.exp(-(((z[:, None] - np.interp(BUMPS, sizes.cumsum() / sizes.sum(), z)) / BUMP_WIDTH) ** 2) / 2)
    shared, own = (np.column_stack([np.ones(len(z)), z, bumps * scale]) for scale in (1, 0.5))
    design = np.hstack([np.tile(shared, (k, 1)), np.kron(np.eye(k), own)])
    priors = (np.repeat([0.01, 4, spread**-2], [2, len(BUMPS), k * own.shape[1]]) for spread in DEPARTURES)
    fits = [_laplace(design, binned.positives.ravel(), binned.rows.ravel(), precisions) for precisions in priors]
    chances = softmax([evidence for _, _, evidence in fits])
    picked = np.searchsorted(chances.cumsum(), (np.arange(DRAWS // 2) + 0.5) / (DRAWS // 2))
    modes = np.array([fits[each][0] for each in picked])
    errors = np.array([solve_triangular(fits[each][1], rng.normal(size=design.shape[1])) for each in picked])
    return expit(np.vstack([modes + errors, modes - errors]) @ design.T).reshape(DRAWS, k, -1)


def _laplace(
    design: np.ndarray, positives: np.ndarray, rows: np.ndarray, precisions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """A Bayesian logistic regression's mode, the upper Cholesky factor of its curvature, and its log evidence."""
    mode = np.zeros(design.shape[1])
    for _ in range(100):
        p = expit(design @ mode)
        factor = cho_factor((design.T * (rows * p * (1 - p))) @ design + np.diag(precisions))
        step = cho_solve(factor, design.T @ (positives - rows * p) - precisions * mode)
        largest = np.abs(design @ step).max()
        mode += step / max(1, largest / 2)  # a full step can overshoot where the labels are nearly separable
        if largest < 1e-3:
            break
    logits = design @ mode
    fit = positives @ logits - rows @ np.logaddexp(0, logits) - precisions @ mode**2 / 2
    return mode, factor[0], fit + np.log(precisions).sum() / 2 - np.log(np.diag(factor[0])).sum()


def resampled_rows(binned: Binned, rng: np.random.Generator) -> np.ndarray:
    """Draws of each (group, bin)'s size, with the variance of a Poisson count, and never negative."""
    spreads, noise = (
        np.sqrt(np.log1p(1 / np.maximum(binned.rows, 1e-9))),
        rng.normal(size=(DRAWS // 2, *binned.rows.shape)),
    )
    factors = np.exp(spreads * np.vstack([noise, -noise]))
    return binned.rows * factors / factors.mean(axis=0)


def shares_above(binned: Binned, cuts: np.ndarray) -> np.ndarray:
    """By (group, bin, cut): the share of new people like these who score above the edge with that number."""
    z, sizes = binned.z, binned.rows.sum(axis=1, keepdims=True)
    means = binned.rows @ z[:, None] / sizes
    deviations = np.sqrt((binned.rows * (z - means) ** 2).sum(axis=1, keepdims=True) / sizes) + 1e-9
    widths = SMOOTHING * sizes ** (-1 / 3)
    shrunk = 1 / np.sqrt(1 + widths**2)  # so that smoothing leaves the variance as it is
    distances = (means + (z - means) * shrunk)[..., None] - binned.standardised(binned.ranks[1:-1][cuts])
    smooth = ndtr(distances / (widths * deviations * shrunk)[..., None])
    common = (binned.common / np.maximum(binned.rows, 1e-9))[..., None]
    return common * (np.arange(len(z))[:, None] > cuts) + (1 - common) * smooth
