"""Whether the fits of a cross-fitted method differ in a rate by more than sampling explains."""

import numpy as np
from scipy import special

from fairbench.measures import Rate

# Rates that were evened out on four folds differ on the fifth by 5/4 of what sampling alone would give.
EVENED_OUT = (5 / 4) ** 2
BORROWED_BLOCKS = 3


class Swings:
    """How each fit's rates depart from the pooled ones, and the variances from sampling.

    Both are (classifier, fit, group).
    """

    def __init__(self, rate: Rate, by_block: np.ndarray, pooled: np.ndarray, drawn_variance: np.ndarray) -> None:
        """`by_block` has the counts for each fit and block, and `drawn_variance` is that of the pooled rates."""
        rows = rate.denominator(by_block)
        sizes, own = rows.sum(axis=2), _nan_to(0, rate.of(by_block.sum(axis=2)))
        from_draws = drawn_variance * rate.denominator(pooled)
        of_one_row = _variance_of_one_row(rate.numerator(by_block) - own[:, :, None] * rows, rows, from_draws)
        self.variances = of_one_row[:, None] / np.maximum(sizes, 1e-9)
        deviations = np.where(sizes > 0, _nan_to(0, own - rate.of(pooled)[:, None]), 0)
        shared_by_groups = np.average(deviations, axis=2, weights=1 / self.variances, keepdims=True)
        self.deviations = np.where(sizes > 0, deviations - shared_by_groups, 0)

        _, fits, groups = self.deviations.shape
        self._freedom = (fits - 1) * (groups - 1)
        self._spread = (self.deviations**2 / self.variances).sum(axis=(1, 2)) / EVENED_OUT  # chi-squared, if noise
        self.p_values = special.chdtrc(self._freedom, self._spread) if self._freedom else np.ones(len(own))

    def real_shares(self) -> np.ndarray:
        """Of each deviation's variance, the part that is not noise. It is less for a small group."""
        weights = 1 / self.variances
        by_fit = weights.sum(axis=2) - (weights**2).sum(axis=2) / weights.sum(axis=2)
        room = by_fit.mean(axis=1) * (weights.shape[1] - 1)
        real = (np.maximum(self._spread - self._freedom, 0) / room)[:, None, None]
        against_best = self.variances + self.variances.min(axis=2, keepdims=True)  # a gap is between two groups
        return 2 * real / (2 * real + against_best)


def _variance_of_one_row(excess: np.ndarray, rows: np.ndarray, from_draws: np.ndarray) -> np.ndarray:
    """For each group, from the blocks within each fit. Where those are few, the pooled draws fill in."""
    sizes = np.maximum(rows.sum(axis=2), 1e-9)
    freedom = (sizes - (rows**2).sum(axis=2) / sizes).sum(axis=1)
    borrowed = BORROWED_BLOCKS * sizes.sum(axis=1) / np.maximum((rows > 0).sum(axis=(1, 2)), 1)
    return _nan_to(1, ((excess**2).sum(axis=(1, 2)) + borrowed * from_draws) / (freedom + borrowed) + 1e-12)


def _nan_to(stand_in: float, values: np.ndarray) -> np.ndarray:
    """Quicker than `np.nan_to_num`, which also looks for infinities."""
    return np.where(np.isnan(values), stand_in, values)
