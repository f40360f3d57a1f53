"""Intervals and tests for figures measured on overlapping random splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """NaN stands for undefined; one repeat gives a mean without an interval."""

    mean: float = np.nan
    sd: float = np.nan
    low: float = np.nan
    high: float = np.nan


def standard_error(sd: float, repeats: int, test_size: float) -> float:
    """Nadeau and Bengio's correction. Its second term does not shrink with repeats, as the rows are reused."""
    return sd * np.sqrt(1 / repeats + test_size / (1 - test_size))


def estimate(values: np.ndarray, test_size: float, most: float = 1.0) -> Estimate:
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean)
    sd = float(values.std(ddof=1))
    margin = stats.t.ppf(1 - ALPHA / 2, len(values) - 1) * standard_error(sd, len(values), test_size)
    low, high = np.clip([mean - margin, mean + margin], 0, most)
    return Estimate(mean, sd, float(low), float(high))


def paired_p(differences: np.ndarray, test_size: float, repeats: int | None = None) -> float:
    """The two-sided corrected t-test; with `repeats`, what the same mean and spread would give at that many."""
    if len(differences) < 2 or abs(differences.mean()) < 1e-12:
        return 1.0
    repeats = repeats or len(differences)
    error = standard_error(differences.std(ddof=1), repeats, test_size)
    return float(2 * stats.t.sf(abs(differences.mean()) / error, repeats - 1)) if error > 0 else 0.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The tests hold this equal to statsmodels', which collects garbage on every call and so takes 0.1 s."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()


def against_leader(losses: np.ndarray, test_size: float, repeats: int | None = None) -> list[float]:
    """Holm-corrected p-values against the method with the lowest mean. `losses` is (method, repeat).

    The family is every pair of methods. The leader is picked after seeing the figures, so correcting for its
    own comparisons alone would find differences between equal methods far more often than ALPHA.
    """
    pairs = list(combinations(range(len(losses)), 2))
    adjusted = holm([paired_p(losses[a] - losses[b], test_size, repeats) for a, b in pairs])
    by_pair = dict(zip(pairs, adjusted, strict=True))
    leader = int(losses.mean(axis=1).argmin())
    return [by_pair.get((min(leader, other), max(leader, other)), 1.0) for other in range(len(losses))]


def noise_floor(rate: float, sizes: np.ndarray) -> float:
    """The expected gap between groups of these sizes when all have the same true rate."""
    trials = np.round(sizes).astype(int)
    if np.isnan(rate) or not trials.all():
        return np.nan
    points = np.unique(np.concatenate([np.arange(n + 1) / n for n in trials]))
    at_most = np.array([stats.binom.cdf(np.arange(n + 1), n, rate)[(points * n + 1e-7).astype(int)] for n in trials])
    # The gap is the length of the stretch that has some group below it and some group above.
    straddled = 1 - at_most.prod(axis=0) - (1 - at_most).prod(axis=0)
    return float(straddled[:-1] @ np.diff(points))


def friedman_p(ranks: np.ndarray) -> float:
    """`ranks` is (data set, method)."""
    return float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks, axis=1).any() else 1.0


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """Nemenyi's: mean ranks that are closer than this cannot be told apart."""
    quantile = stats.studentized_range.ppf(1 - ALPHA, n_methods, np.inf) / np.sqrt(2)
    return float(quantile * np.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))
