"""Choosing one threshold for each group to minimise error + weight * gaps.

`errors` holds an array for each group. `rates` holds a (rate, threshold) array for each group, rising along
the thresholds.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

COMMON_TARGETS = 200
STARTS = 4


class PairSearch:
    """The exact optimum for two groups, in n log n time where trying every pair takes n squared.

    Fix the first group's threshold. Rates rise with the second group's, so each pattern of signs of the
    differences holds on one stretch of them, and there the absolute values split into a term for each group.
    """

    def __init__(self, errors: Sequence[np.ndarray], rates: Sequence[np.ndarray]) -> None:
        self._errors, self._rates = errors, rates
        first, second = rates
        crossings = np.array([np.searchsorted(theirs, ours) for ours, theirs in zip(first, second, strict=True)])
        self._stretches = []
        for pattern in product((1, -1), repeat=len(first)):
            signs = np.array(pattern)  # of the second group's rate minus the first's
            start = crossings[signs > 0].max(axis=0, initial=0)
            end = crossings[signs < 0].min(axis=0, initial=second.shape[1])
            rows = np.flatnonzero(start < end)
            if len(rows):
                self._stretches.append((signs, rows, start[rows], end[rows]))

    def best(self, weight: float) -> list[int]:
        found = []
        for signs, rows, start, end in self._stretches:
            ours = (self._errors[0] - weight * signs @ self._rates[0])[rows]
            theirs = self._errors[1] + weight * signs @ self._rates[1]
            totals = ours + _range_minima(theirs, start, end)
            at = totals.argmin()
            found.append((totals[at], [int(rows[at]), int(start[at] + theirs[start[at] : end[at]].argmin())]))
        return min(found)[1]


def _range_minima(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The minimum of each values[start:end], from two overlapping windows whose width is a power of two."""
    if not start.any():
        return np.minimum.accumulate(values)[end - 1]
    if (end == len(values)).all():
        return np.minimum.accumulate(values[::-1])[::-1][start]
    levels = np.frexp(end - start)[1] - 1
    minima = np.empty(len(start))
    for level in range(levels.max() + 1):
        width = 1 << level
        here = np.flatnonzero(levels == level)
        minima[here] = np.minimum(values[start[here]], values[end[here] - width])
        values = np.minimum(values[:-width], values[width:])
    return minima


class CoordinateSearch:
    """For more groups: start from common target rates, then improve one group at a time. Approximate."""

    def __init__(self, errors: Sequence[np.ndarray], rates: Sequence[np.ndarray]) -> None:
        self._errors, self._rates = errors, rates
        targets = np.linspace(0, 1, COMMON_TARGETS + 1)
        views = [[own[row] for own in rates] for row in range(len(rates[0]))]
        if len(views) > 1:
            views.append([own.mean(axis=0) for own in rates])
        matched = [[np.searchsorted(own, targets) for own in view] for view in views]
        self._starts = np.hstack([*matched, [[own.argmin()] for own in errors]]).T

    def best(self, weight: float) -> list[int]:
        promising = self._starts[np.argsort(self._losses(self._starts, weight), kind="stable")[:STARTS]]
        improved = np.array([self._improve(choice, weight) for choice in [*promising, self._starts[-1]]])
        return improved[self._losses(improved, weight).argmin()].tolist()

    def _losses(self, choices: np.ndarray, weight: float) -> np.ndarray:
        errors = sum(own[chosen] for own, chosen in zip(self._errors, choices.T, strict=True))
        rates = [own[:, chosen] for own, chosen in zip(self._rates, choices.T, strict=True)]
        return errors + weight * np.ptp(rates, axis=0).sum(axis=0)

    def _improve(self, start: np.ndarray, weight: float) -> np.ndarray:
        choice, changed = start.copy(), True
        while changed:
            changed = False
            for group, (errors, rates) in enumerate(zip(self._errors, self._rates, strict=True)):
                others = np.delete([own[:, at] for own, at in zip(self._rates, choice, strict=True)], group, axis=0)
                spread = np.maximum(rates, others.max(axis=0)[:, None]) - np.minimum(rates, others.min(axis=0)[:, None])
                losses = errors + weight * spread.sum(axis=0)
                if losses.min() < losses[choice[group]] - 1e-12:
                    choice[group], changed = losses.argmin(), True
        return choice
