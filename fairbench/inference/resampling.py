"""From a method's counts for each block to a figure's values, by design. docs/statistics.md gives the reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from fairbench.data.dataset import DataSummary
from fairbench.inference.bootstrap import DRAWS, Bootstrap, as_counts
from fairbench.inference.statistics import Inference, OverDraws, OverSplits
from fairbench.measures import FNR, FPR, PARITY, Gap, Rate, Term
from fairbench.protocol.outcome import Sums, Tested

# Rates that were evened out on four folds differ on the fifth by 5/4 of what sampling alone would give.
EVENED_OUT = (5 / 4) ** 2
SHOWN, PLAIN = 0.025, 0.001  # p-values of a swing between fits
BORROWED_BLOCKS = 3
RATES = (FPR, FNR, PARITY)

Figure = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tally:
    """Row weights by (split, block, group, label): of all tested rows, and of those decided 1."""

    totals: np.ndarray
    decided: np.ndarray

    @classmethod
    def of(cls, splits: Sequence[tuple[Tested, Sums]]) -> "Tally":
        first = splits[0][0]
        shape = len(splits), first.n_blocks, len(first.totals) // (first.n_labels * len(first.blocks)), first.n_labels
        tally = cls(np.zeros(shape), np.zeros(shape))
        for place, (tested, decided) in enumerate(splits):
            tally.totals[place, tested.blocks] = np.reshape(tested.totals, (-1, *shape[2:]))
            tally.decided[place, tested.blocks] = np.reshape(decided, (-1, *shape[2:]))
        return tally

    @cached_property
    def by_split(self) -> np.ndarray:
        return as_counts(self.totals.sum(axis=1), self.decided.sum(axis=1))

    @cached_property
    def by_split_and_block(self) -> np.ndarray:
        return as_counts(self.totals, self.decided)

    @cached_property
    def by_block(self) -> tuple[np.ndarray, np.ndarray]:
        """Totals and decided, with each row counted once, however often it was tested."""
        times = np.maximum(self.totals.any(axis=(2, 3)).sum(axis=0), 1)[:, None, None]
        return self.totals.sum(axis=0) / times, self.decided.sum(axis=0) / times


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

    def term(self, term: Term) -> np.ndarray:
        return self.values(term.of)

    def least_gap(self, rate: Rate) -> float | None:
        """Where a gap's interval must reach down to, if its values' own lower end may be too high."""
        return None

    def _bootstrap(self, totals: np.ndarray, decided: np.ndarray) -> Bootstrap:
        return Bootstrap.of(totals, decided, self.effective(totals.sum(axis=0)))

    def effective(self, totals: np.ndarray) -> np.ndarray:
        """As how many equal, independent rows these totals by group and label count."""
        return totals * self._effective_shares

    @property
    def effective_counts(self) -> np.ndarray:
        return self.counts * self._effective_shares[..., None]

    @cached_property
    def _effective_shares(self) -> np.ndarray:
        groups = self.data.groups
        totals = np.maximum([each.by_label for each in groups], 1e-300)
        return np.divide([each.effective or each.by_label for each in groups], totals)


def _nan_to(stand_in: float, values: np.ndarray) -> np.ndarray:
    """Quicker than `np.nan_to_num`, which also looks for infinities."""
    return np.where(np.isnan(values), stand_in, values)


@dataclass(frozen=True)
class _Swings:
    """How each fit's rates depart from the pooled ones, and the variances from sampling. Both are (fit, group)."""

    deviations: np.ndarray
    variances: np.ndarray

    @property
    def freedom(self) -> int:
        fits, groups = self.deviations.shape
        return (fits - 1) * (groups - 1)

    @property
    def spread(self) -> float:
        """Chi-squared, if sampling explains the deviations."""
        return float((self.deviations**2 / self.variances).sum()) / EVENED_OUT

    @cached_property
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
        return as_counts(*(part.sum(axis=0) for part in self.tally.by_block))

    @cached_property
    def _draws(self) -> Bootstrap:
        return self._bootstrap(*self.tally.by_block)

    def observed(self, figure: Figure) -> np.ndarray:
        return figure(self.counts)

    def values(self, figure: Figure) -> np.ndarray:
        return figure(self._draws.counts())

    def term(self, term: Term) -> np.ndarray:
        if not self._fits_differ(rate := term.rate):
            draws = self._draws.term(term)
            # Noise already raises the worst of the observed rates, and the draws would add as much again.
            return draws if isinstance(term, Gap) else draws - draws.mean() + self.observed(term.of)
        swings = self._swings(rate)
        shares = swings.real_shares
        by_fit = self._draws.rates(rate).T + (swings.deviations * np.sqrt(shares))[..., None]
        gaps = term.over(by_fit, axis=1).mean(axis=0)
        error = np.sqrt(2 * np.mean(np.minimum(swings.variances, 1) * np.sqrt(shares)) / len(shares))
        return gaps + error * _normal_draws(len(RATES) + 1)[:, RATES.index(rate) if rate in RATES else -1]

    def least_gap(self, rate: Rate) -> float | None:
        return None if self._swings(rate).p_value < SHOWN else self._draws.least_gap(rate)

    def _fits_differ(self, rate: Rate) -> bool:
        """Pooling would let a fit that wrongs one group cancel a fit that wrongs the other.

        A large swing moves all rates together, so a rate that shows it plainly speaks for those with fewer rows.
        """
        return self._swings(rate).p_value < SHOWN or any(self._swings(each).p_value < PLAIN for each in RATES)

    def _swings(self, rate: Rate) -> _Swings:
        if rate not in self._found:
            self._found[rate] = self._find_swings(rate)
        return self._found[rate]

    @cached_property
    def _found(self) -> dict[Rate, _Swings]:
        return {}

    def _find_swings(self, rate: Rate) -> _Swings:
        sizes = rate.denominator(self.tally.by_split_and_block).sum(axis=1)
        own = _nan_to(0, rate.of(self.tally.by_split))
        variances = self._variance_of_one_row(rate, own) / np.maximum(sizes, 1e-9)
        deviations = np.where(sizes > 0, _nan_to(0, own - rate.of(self.counts)), 0)
        shared_by_groups = np.average(deviations, axis=1, weights=1 / variances)[:, None]
        return _Swings(np.where(sizes > 0, deviations - shared_by_groups, 0), variances)

    def _variance_of_one_row(self, rate: Rate, own: np.ndarray) -> np.ndarray:
        """For each group, from the blocks within each fit. Where those are few, the pooled draws fill in."""
        by_block = self.tally.by_split_and_block
        rows = rate.denominator(by_block)
        sizes = np.maximum(rows.sum(axis=1), 1e-9)
        squares = ((_nan_to(0, rate.of(by_block) - own[:, None]) * rows) ** 2).sum(axis=(0, 1))
        freedom = (sizes - (rows**2).sum(axis=1) / sizes).sum(axis=0)
        from_draws = self._draws.rates(rate).var(axis=0) * rate.denominator(self.counts)
        borrowed = BORROWED_BLOCKS * sizes.sum(axis=0) / np.maximum((rows > 0).sum(axis=(0, 1)), 1)
        return _nan_to(1, (squares + borrowed * from_draws) / (freedom + borrowed) + 1e-12)


class Separate(Sample):
    """For splits that are all tested on the same rows: each is scored alone, and their spread adds to the blocks'."""

    def __init__(self, tally: Tally, data: DataSummary, overlap: float) -> None:
        """`overlap` is Nadeau and Bengio's term, for splits that share training rows."""
        super().__init__(tally, data)
        self._widening = np.sqrt(1 + overlap * len(tally.totals))

    @cached_property
    def _draws(self) -> list[Bootstrap]:
        return [self._bootstrap(*pair) for pair in zip(self.tally.totals, self.tally.decided, strict=True)]

    def values(self, figure: Figure) -> np.ndarray:
        return self._spread(figure(self.tally.by_split), [figure(each.counts()) for each in self._draws])

    def term(self, term: Term) -> np.ndarray:
        return self._spread(term.of(self.tally.by_split), [each.term(term) for each in self._draws])

    def least_gap(self, rate: Rate) -> float | None:
        return float(np.mean([each.least_gap(rate) for each in self._draws]))

    def _spread(self, by_split: np.ndarray, draws: list[np.ndarray]) -> np.ndarray:
        drawn = sum(draws[1:], draws[0]) / len(draws)
        between = _t_draws(len(by_split)) @ (by_split - by_split.mean(axis=0))
        return by_split.mean(axis=0) + (drawn - drawn.mean(axis=0)) + self._widening * between
