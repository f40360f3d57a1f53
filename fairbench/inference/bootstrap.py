"""One test set's counts in each draw of a Bayesian bootstrap over its blocks.

In memory, the draws are the last axis. Sums over groups and labels then run along long rows, ten times as fast.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from fairbench.inference.statistics import ALPHA, quantiles
from fairbench.measures import Rate, ratio

DRAWS = 4000


def as_counts(totals: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """With a last axis for the decision, which is the first in memory."""
    return np.moveaxis(np.stack([np.maximum(totals - decided, 0), decided]), 0, -1)


@lru_cache(maxsize=8)  # a table of random numbers, which takes as long to make as a small board takes to measure
def _block_weights(blocks: int, tested: int) -> np.ndarray:
    """(block, draw). They spread wider where blocks are few, as a t distribution does."""
    widening = (special.ndtri(0.975) / special.stdtrit(tested - 1, 0.975)) ** 2
    shape = ((tested - 1) * widening - 1) / tested if tested > 4 else 0.1
    return np.ascontiguousarray(np.random.default_rng(1).gamma(shape, size=(DRAWS, blocks)).T) + 1e-30


class Population:
    """The draws of one test set, which all classifiers share."""

    def __init__(self, totals: np.ndarray, effective: np.ndarray) -> None:
        """From row weights by (block, group, label), and the effective rows by group and label."""
        self.totals, rows = totals, np.maximum(effective.round(2).ravel(), 1)
        self.weights = _block_weights(len(totals), int(totals.any(axis=(1, 2)).sum()))
        by_block = totals.reshape(len(totals), -1).T
        # Blocks are stratified, so weighing them leaves out that a new sample would have other base rates.
        factors = np.random.default_rng(2).gamma(rows, size=(DRAWS, len(rows))) / rows
        self.sizes = np.multiply(by_block.sum(axis=1, keepdims=True), factors.T, order="C")
        self.scale = self.sizes / np.maximum(by_block @ self.weights, 1e-300)
        sizes = np.moveaxis(self.sizes.reshape(*effective.shape, DRAWS), -1, 0)
        self.undecided = as_counts(sizes, np.zeros_like(sizes))  # the counts if nobody is decided 1


class Bootstrap:
    """Several classifiers' counts in a population's draws. `counts` is (classifier, draw, group, label, decision)."""

    def __init__(self, population: Population, decided: np.ndarray) -> None:
        """`decided` has the weight of the rows decided 1, by (classifier, block, group, label)."""
        self._observed = as_counts(population.totals.sum(axis=0), decided.sum(axis=1))
        self._population = population
        self._rates: dict[Rate, np.ndarray] = {}
        self._least_gaps: dict[Rate, np.ndarray] = {}
        counts = np.empty((2, len(decided), *population.sizes.shape))
        by_block = np.moveaxis(decided, 1, -1).reshape(-1, len(population.weights))
        np.matmul(by_block, population.weights, out=counts[1].reshape(-1, DRAWS))
        counts[1] *= population.scale
        np.subtract(population.sizes, counts[1], out=counts[0])
        np.maximum(counts[0], 0, out=counts[0])
        self.counts = counts.reshape(2, len(decided), *decided.shape[2:], DRAWS).transpose(1, 4, 2, 3, 0)

    def rates(self, rate: Rate) -> np.ndarray:
        """(classifier, draw, group)."""
        if rate not in self._rates:
            # The rows with certain labels are the same for every classifier.
            among = rate.denominator(self._population.undecided if rate.labels else self.counts)
            self._rates[rate] = ratio(rate.numerator(self.counts), among)
        return self._rates[rate]

    def least_gaps(self, rate: Rate) -> np.ndarray:
        """The widest difference between two groups that a band over all signed differences leaves standing."""
        if rate not in self._least_gaps:
            self._least_gaps[rate] = self._find_least_gaps(rate)
        return self._least_gaps[rate]

    def _find_least_gaps(self, rate: Rate) -> np.ndarray:
        observed, drawn = rate.of(self._observed), self.rates(rate).mT
        first, second = np.nonzero(np.tri(observed.shape[1], k=-1))
        pairs = np.eye(observed.shape[1])[first] - np.eye(observed.shape[1])[second]
        centred = drawn - drawn.mean(axis=2, keepdims=True)
        covariances = np.vecdot(centred[:, :, None], centred[:, None]) / DRAWS
        spreads = np.sqrt(np.maximum(np.vecdot(pairs @ covariances, pairs), 0)) + 1e-12
        errors = (pairs / spreads[..., None]) @ centred
        (reach,) = quantiles(np.abs(errors, out=errors).max(axis=1), 1 - ALPHA)
        return np.maximum(np.abs(observed @ pairs.T) - reach[:, None] * spreads, 0).max(axis=1)
