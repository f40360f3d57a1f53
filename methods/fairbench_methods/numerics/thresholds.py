"""Choosing one threshold for each group to minimise error + weight * gaps.

`errors` holds an array for each group. `rates` holds a (rate, threshold) array for each group. Except for
`TermSearch`, it must rise along the thresholds.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from fairbench import FitError, Term

COMMON_TARGETS = 200
STARTS = 4
MOST_COMBINATIONS = 40_000
THRESHOLDS_TO_MATCH = 1000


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


class TermSearch:
    """For terms whose rates need not rise with the threshold: try every combination of a few, then refine."""

    def __init__(self, errors: Sequence[np.ndarray], rates: Sequence[np.ndarray], terms: Sequence[Term]) -> None:
        self._errors, self._rates, self._terms = errors, rates, terms
        usable = [np.flatnonzero(np.isfinite(own).all(axis=0)) for own in rates]
        if not all(map(len, usable)):
            raise FitError("a group has no threshold at which the criterion is defined")
        count = max(2, int(MOST_COMBINATIONS ** (1 / len(errors))))
        cuts = np.array([own[np.linspace(0, len(own) - 1, count).astype(int)] for own in usable])
        grid = (
            np.indices([count] * len(errors)).reshape(len(errors), -1)
            if len(errors) <= 4
            else np.zeros((len(errors), 0), int)
        )
        starts: list[Any] = [
            np.take_along_axis(cuts, grid, axis=1),
            [[own[error[own].argmin()]] for own, error in zip(usable, errors, strict=True)],
        ]
        self._starts = np.hstack([*starts, *(self._matched(row) for row in range(len(terms)))]).T
        self._figures = self._measure(self._starts)

    def _matched(self, row: int) -> np.ndarray:
        """For each of many common rates, every group's best threshold near it."""
        targets = np.linspace(0, 1, COMMON_TARGETS + 1)[:, None]
        chosen = []
        for errors, rates in zip(self._errors, self._rates, strict=True):
            some = np.unique(np.linspace(0, len(errors) - 1, THRESHOLDS_TO_MATCH).astype(int))
            chosen.append(
                some[np.nan_to_num(errors[some] + np.abs(rates[row, some] - targets), nan=np.inf).argmin(axis=1)]
            )
        return np.array(chosen)

    def _measure(self, choices: np.ndarray) -> np.ndarray:
        """The error and the sum of the terms."""
        errors = sum(own[chosen] for own, chosen in zip(self._errors, choices.T, strict=True))
        rates = np.array([own[:, chosen] for own, chosen in zip(self._rates, choices.T, strict=True)])
        return np.array([errors, sum(term.over(rates[:, row], axis=0) for row, term in enumerate(self._terms))])

    def best(self, weight: float) -> list[int]:
        def losses(figures: np.ndarray) -> np.ndarray:
            return np.nan_to_num(figures[0] + weight * figures[1], nan=np.inf)

        found = []
        for choice in self._starts[np.argsort(losses(self._figures), kind="stable")[:STARTS]]:
            least, before = losses(self._measure(choice[None]))[0], np.inf
            while least < before - 1e-12:
                before = least
                for group, errors in enumerate(self._errors):
                    tried = np.tile(choice, (len(errors), 1))
                    tried[:, group] = np.arange(len(errors))
                    own = losses(self._measure(tried))
                    choice, least = tried[own.argmin()], own.min()
            found.append((least, choice.tolist()))
        return min(found)[1]
