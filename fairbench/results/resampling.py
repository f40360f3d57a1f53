"""From a method's counts for each block to a figure's values, by design. docs/statistics.md gives the reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from fairbench import metrics
from fairbench.data.dataset import DataSummary
from fairbench.protocol.outcome import Sums, Tested
from fairbench.results.statistics import ALPHA, Inference, OverDraws, OverSplits

DRAWS = 4000
# Rates that were evened out on four folds differ on the fifth by 5/4 of what sampling alone would give.
EVENED_OUT = (5 / 4) ** 2
SHOWN, PLAIN = 0.025, 0.001  # p-values of a swing between fits
BORROWED_BLOCKS = 3
RATES = ("fpr", "fnr", "parity")

Figure = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tally:
    """Row weights by (split, block, group, label): of all tested rows, and of those decided 1."""

    totals: np.ndarray
    decided: np.ndarray

    @classmethod
    def of(cls, splits: Sequence[tuple[Tested, Sums]]) -> "Tally":
        first = splits[0][0]
        shape = len(splits), first.n_blocks, len(first.totals) // (2 * len(first.blocks)), 2
        tally = cls(np.zeros(shape), np.zeros(shape))
        for place, (tested, decided) in enumerate(splits):
            tally.totals[place, tested.blocks] = np.reshape(tested.totals, (-1, *shape[2:]))
            tally.decided[place, tested.blocks] = np.reshape(decided, (-1, *shape[2:]))
        return tally

    @cached_property
    def by_split(self) -> np.ndarray:
        return _counts(self.totals.sum(axis=1), self.decided.sum(axis=1))

    @cached_property
    def by_block(self) -> tuple[np.ndarray, np.ndarray]:
        """Totals and decided, with each row counted once, however often it was tested."""
        times = np.maximum(self.totals.any(axis=(2, 3)).sum(axis=0), 1)[:, None, None]
        return self.totals.sum(axis=0) / times, self.decided.sum(axis=0) / times


def _counts(totals: np.ndarray, decided: np.ndarray) -> np.ndarray:
    return np.stack([np.maximum(totals - decided, 0), decided], axis=-1)


@lru_cache(maxsize=16)
def _block_weights(blocks: int, tested: int) -> np.ndarray:
    """A Bayesian bootstrap's, spread wider where blocks are few, as a t distribution is."""
    shape = (
        ((tested - 1) * (special.ndtri(0.975) / special.stdtrit(tested - 1, 0.975)) ** 2 - 1) / tested
        if tested > 4
        else 0.1
    )
    return np.random.default_rng(1).gamma(shape, size=(DRAWS, blocks)) + 1e-30


@lru_cache(maxsize=16)
def _size_factors(effective: tuple[float, ...]) -> np.ndarray:
    """Blocks are stratified, so weighing them leaves out that a new sample would have other base rates."""
    sizes = np.maximum(effective, 1)
    return (np.random.default_rng(2).gamma(sizes, size=(DRAWS, len(sizes))) / sizes).reshape(DRAWS, -1, 2)


@lru_cache(maxsize=16)
def _t_draws(splits: int) -> np.ndarray:
    """Multiplying centred values by these gives the error of their mean. It is linear, so differences stay paired."""
    rng = np.random.default_rng(3)
    if splits < 2:
        return np.zeros((DRAWS, splits))
    half = rng.normal(size=(DRAWS // 2, splits)) / np.sqrt(splits * rng.chisquare(splits - 1, size=(DRAWS // 2, 1)))
    return np.vstack([half, -half])


@lru_cache(maxsize=16)
def _normal_draws(*shape: int) -> np.ndarray:
    return np.random.default_rng(4).normal(size=(DRAWS, *shape))


class Sample:
    """A holdout's: a figure has one value in each split."""

    inference: Inference

    def __init__(self, tally: Tally, data: DataSummary, test_size: float | None = None) -> None:
        self.tally, self.data = tally, data
        self.inference = OverSplits(test_size) if test_size else OverDraws()

    @property
    def counts(self) -> np.ndarray:
        """What was observed, on one test set or on all rows."""
        return self.tally.by_split.mean(axis=0)

    def observed(self, figure: Figure) -> np.ndarray:
        return figure(self.tally.by_split).mean(axis=0)

    def values(self, figure: Figure) -> np.ndarray:
        return figure(self.tally.by_split)

    def gap(self, rate: str) -> np.ndarray:
        return self.values(lambda counts: metrics.gap(counts, rate))

    def least_gap(self, rate: str) -> float | None:
        """Where a gap's interval must reach down to, if its values' own lower end may be too high."""
        return None

    def _resampled(self, totals: np.ndarray, decided: np.ndarray) -> np.ndarray:
        """Counts in each draw, from (block, group, label) arrays."""
        weights = _block_weights(len(totals), int(totals.any(axis=(1, 2)).sum()))
        drawn_totals, drawn_decided = (
            (weights @ part.reshape(len(part), -1)).reshape(DRAWS, -1, 2) for part in (totals, decided)
        )
        sizes = totals.sum(axis=0) * _size_factors(tuple(self.effective(totals.sum(axis=0)).ravel().round(2)))
        return _counts(sizes, sizes * drawn_decided / np.maximum(drawn_totals, 1e-300))

    def effective(self, totals: np.ndarray) -> np.ndarray:
        """As how many equal, independent rows these totals by group and label count."""
        return totals * [np.divide(group.effective or group.by_label, group.by_label) for group in self.data.groups]


def _least_difference(observed: np.ndarray, drawn: np.ndarray) -> float:
    """The widest difference between two groups that a band over all signed differences leaves standing."""
    first, second = np.triu_indices(len(observed), 1)
    errors = drawn[:, first] - drawn[:, second]
    errors -= errors.mean(axis=0)
    spreads = errors.std(axis=0) + 1e-12
    reach = np.quantile(np.abs(errors / spreads).max(axis=1), 1 - ALPHA)
    return float(np.maximum(np.abs(observed[first] - observed[second]) - reach * spreads, 0).max())


@dataclass(frozen=True)
class _Swings:
    """How each fit's rates depart from the pooled ones, and the variances from sampling. Both are (fit, group)."""

    deviations: np.ndarray
    variances: np.ndarray

    @property
    def freedom(self) -> int:
        return int(np.prod(np.subtract(self.deviations.shape, 1)))

    @property
    def spread(self) -> float:
        """Chi-squared, if sampling explains the deviations."""
        return float((self.deviations**2 / self.variances).sum()) / EVENED_OUT

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.freedom, self.spread)) if self.freedom else 1.0

    @property
    def real_shares(self) -> np.ndarray:
        """Of each deviation's variance, the part that is not noise. It is less for a small group."""
        weights = 1 / self.variances
        room = (weights.sum(axis=1) - (weights**2).sum(axis=1) / weights.sum(axis=1)).mean() * (len(weights) - 1)
        real = max(0, self.spread - self.freedom) / room
        against_best = self.variances + self.variances.min(axis=1, keepdims=True)  # a gap is between two groups
        return 2 * real / (2 * real + against_best)


class Pooled(Sample):
    """Cross-fitting's: the folds' counts are added up before any figure is taken."""

    @cached_property
    def counts(self) -> np.ndarray:
        return _counts(*(part.sum(axis=0) for part in self.tally.by_block))

    @cached_property
    def _draws(self) -> np.ndarray:
        return self._resampled(*self.tally.by_block)

    def observed(self, figure: Figure) -> np.ndarray:
        return figure(self.counts)

    def values(self, figure: Figure) -> np.ndarray:
        return figure(self._draws)

    def gap(self, rate: str) -> np.ndarray:
        rates = metrics.group_rates(self._draws, rate)
        if not self._fits_differ(rate):
            return np.ptp(rates, axis=-1)
        swings = self._swings(rate)
        shares = swings.real_shares
        gaps = np.ptp(rates[:, None] + swings.deviations * np.sqrt(shares), axis=-1).mean(axis=1)
        error = np.sqrt(2 * np.mean(np.minimum(swings.variances, 1) * np.sqrt(shares)) / len(shares))
        return gaps + error * _normal_draws(len(RATES) + 1)[:, (*RATES, "precision").index(rate)]

    def least_gap(self, rate: str) -> float | None:
        if self._swings(rate).p_value < SHOWN:
            return None
        return _least_difference(metrics.group_rates(self.counts, rate), metrics.group_rates(self._draws, rate))

    def _fits_differ(self, rate: str) -> bool:
        """Pooling would let a fit that wrongs one group cancel a fit that wrongs the other.

        A large swing moves all rates together, so a rate that shows it plainly speaks for those with fewer rows.
        """
        return self._swings(rate).p_value < SHOWN or any(self._swings(each).p_value < PLAIN for each in RATES)

    def _swings(self, rate: str) -> _Swings:
        if rate not in self._found:
            self._found[rate] = self._find_swings(rate)
        return self._found[rate]

    @cached_property
    def _found(self) -> dict[str, _Swings]:
        return {}

    def _find_swings(self, rate: str) -> _Swings:
        by_block, pooled = _counts(self.tally.totals, self.tally.decided), metrics.group_rates(self.counts, rate)
        rows = metrics.denominator(by_block, rate)
        sizes, tested = np.maximum(rows.sum(axis=1), 1e-9), rows.any(axis=1)
        own = np.nan_to_num(metrics.group_rates(self.tally.by_split, rate))
        # One row's variance, from the blocks within each fit. Where those are few, the pooled draws fill in.
        squares = ((np.nan_to_num(metrics.group_rates(by_block, rate) - own[:, None]) * rows) ** 2).sum(axis=(0, 1))
        room = (sizes - (rows**2).sum(axis=1) / sizes).sum(axis=0)
        overall = metrics.group_rates(self._draws, rate).var(axis=0) * metrics.denominator(self.counts, rate)
        borrowed = BORROWED_BLOCKS * sizes.sum(axis=0) / np.maximum((rows > 0).sum(axis=(0, 1)), 1)
        variances = np.nan_to_num((squares + borrowed * overall) / (room + borrowed) + 1e-12, nan=1) / sizes
        deviations = np.nan_to_num(own - pooled) * tested
        deviations = (deviations - np.average(deviations, axis=1, weights=1 / variances)[:, None]) * tested
        return _Swings(deviations, variances)


class Separate(Sample):
    """For splits that are all tested on the same rows: each is scored alone, and their spread adds to the blocks'."""

    def __init__(self, tally: Tally, data: DataSummary, overlap: float) -> None:
        """`overlap` is Nadeau and Bengio's term, for splits that share training rows."""
        super().__init__(tally, data)
        self._widening = np.sqrt(1 + overlap * len(tally.totals))

    @cached_property
    def _draws(self) -> list[np.ndarray]:
        return [self._resampled(*pair) for pair in zip(self.tally.totals, self.tally.decided, strict=True)]

    def values(self, figure: Figure) -> np.ndarray:
        by_split, drawn = figure(self.tally.by_split), np.mean([figure(each) for each in self._draws], axis=0)
        between = np.tensordot(_t_draws(len(by_split)), by_split - by_split.mean(axis=0), 1)
        return by_split.mean(axis=0) + (drawn - drawn.mean(axis=0)) + self._widening * between

    def least_gap(self, rate: str) -> float | None:
        pairs = zip(self.tally.by_split, self._draws, strict=True)
        return float(
            np.mean([_least_difference(*(metrics.group_rates(each, rate) for each in pair)) for pair in pairs])
        )
