"""Metrics of a model's probabilities on the test rows. They are reported, and never choose anything."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

BANDS = 5

Metric = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], float]  # of y, probabilities, groups and weights


def excess_by_band(y: np.ndarray, probabilities: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Predicted less true positives, by group and band of probability."""
    bands = np.minimum((probabilities * BANDS).astype(int), BANDS - 1)
    sums = np.bincount(groups * BANDS + bands, (probabilities - y) * weights, (groups.max() + 1) * BANDS)
    return sums.reshape(-1, BANDS)


def worst_calibration_error(y: np.ndarray, probabilities: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
    """The highest expected calibration error of any group."""
    errors, sizes = np.abs(excess_by_band(y, probabilities, groups, weights)).sum(axis=1), np.bincount(groups, weights)
    return float(np.max(errors[sizes > 0] / sizes[sizes > 0]))


def abcc(y: np.ndarray, probabilities: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> float:
    """The largest area between two groups' distribution functions, which is their Wasserstein distance."""
    order = np.argsort(probabilities)
    widths, sums = np.diff(probabilities[order]), [(weights * (groups == g))[order].cumsum() for g in np.unique(groups)]
    curves = [each[:-1] / each[-1] for each in sums]
    return float(max((np.abs(first - second) @ widths for first, second in combinations(curves, 2)), default=np.nan))
