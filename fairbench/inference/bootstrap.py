"""One test set's counts in each draw of a Bayesian bootstrap over its blocks.

In memory, the draws are the last axis. Sums over groups and labels then run along long rows, ten times as fast.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from fairbench.inference.statistics import ALPHA, quantiles
from fairbench.measures import Rate, Term

DRAWS = 4000


@dataclass(frozen=True)
class _Frozen:
    """An array that can be the key of a cache."""

    content: bytes
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: np.ndarray) -> "_Frozen":
        return cls(array.astype(float, copy=False).tobytes(), array.shape)

    def thaw(self) -> np.ndarray:
        return np.frombuffer(self.content).reshape(self.shape)


@dataclass(frozen=True)
class Bootstrap:
    """Many choices of strengths decide a test set alike, so what is found here is cached by content."""

    totals: _Frozen
    decided: _Frozen
    effective: _Frozen

    @classmethod
    def of(cls, totals: np.ndarray, decided: np.ndarray, effective: np.ndarray) -> "Bootstrap":
        """From row weights by (block, group, label), and the effective rows by group and label."""
        return cls(*map(_Frozen.of, (totals, decided, effective.round(2))))

    def counts(self) -> np.ndarray:
        """(draw, group, label, decision)."""
        return _drawn_counts(self)

    def rates(self, rate: Rate) -> np.ndarray:
        return _drawn_rates(self, rate)

    def term(self, term: Term) -> np.ndarray:
        return _drawn_term(self, term)

    def least_gap(self, rate: Rate) -> float:
        """The widest difference between two groups that a band over all signed differences leaves standing."""
        return _least_gap(self, rate)


def as_counts(totals: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """With a last axis for the decision, which is the first in memory."""
    return np.moveaxis(np.stack([np.maximum(totals - decided, 0), decided]), 0, -1)


@lru_cache(maxsize=16)
def _block_weights(blocks: int, tested: int) -> np.ndarray:
    """(block, draw). They spread wider where blocks are few, as a t distribution does."""
    widening = (special.ndtri(0.975) / special.stdtrit(tested - 1, 0.975)) ** 2
    shape = ((tested - 1) * widening - 1) / tested if tested > 4 else 0.1
    return np.ascontiguousarray(np.random.default_rng(1).gamma(shape, size=(DRAWS, blocks)).T) + 1e-30


@lru_cache(maxsize=32)
def _population(frozen: _Frozen, effective: _Frozen) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What all methods share: the blocks' weights, each group and label's size, and what a weighted row counts for."""
    totals, rows = frozen.thaw(), np.maximum(effective.thaw().ravel(), 1)
    weights = _block_weights(len(totals), int(totals.any(axis=(1, 2)).sum()))
    totals = totals.reshape(len(totals), -1).T
    # Blocks are stratified, so weighing them leaves out that a new sample would have other base rates.
    factors = np.random.default_rng(2).gamma(rows, size=(DRAWS, len(rows))) / rows
    sizes = np.multiply(totals.sum(axis=1, keepdims=True), factors.T, order="C")
    return weights, sizes, sizes / np.maximum(totals @ weights, 1e-300)


@lru_cache(maxsize=64)  # few, as each takes 128 kB for every group
def _drawn_counts(bootstrap: Bootstrap) -> np.ndarray:
    weights, sizes, scale = _population(bootstrap.totals, bootstrap.effective)
    counts = np.empty((2, *sizes.shape))
    np.matmul(bootstrap.decided.thaw().reshape(len(weights), -1).T, weights, out=counts[1])
    counts[1] *= scale
    np.maximum(sizes - counts[1], 0, out=counts[0])
    return counts.reshape(2, *bootstrap.effective.shape, DRAWS).transpose(3, 1, 2, 0)


@lru_cache(maxsize=64)
def _drawn_rates(bootstrap: Bootstrap, rate: Rate) -> np.ndarray:
    return rate.of(bootstrap.counts())


@lru_cache(maxsize=4096)
def _drawn_term(bootstrap: Bootstrap, term: Term) -> np.ndarray:
    return term.over(bootstrap.rates(term.rate))


@lru_cache(maxsize=4096)
def _least_gap(bootstrap: Bootstrap, rate: Rate) -> float:
    sums = (part.thaw().sum(axis=0) for part in (bootstrap.totals, bootstrap.decided))
    observed, drawn = rate.of(as_counts(*sums)), bootstrap.rates(rate).T
    drawn = drawn - drawn.mean(axis=1, keepdims=True)
    first, second = np.nonzero(np.tri(len(observed), k=-1))
    errors = np.abs(drawn[first] - drawn[second])
    spreads = np.sqrt(np.vecdot(errors, errors) / DRAWS) + 1e-12
    errors /= spreads[:, None]
    (reach,) = quantiles(errors.max(axis=0), 1 - ALPHA)
    return float(np.maximum(np.abs(observed[first] - observed[second]) - reach * spreads, 0).max())
