"""Choosing a method's entry among its strengths. These functions never receive test counts."""

from dataclasses import dataclass

import numpy as np

from fairbench import metrics
from fairbench.errors import InputError
from fairbench.protocol.settings import Protocol

# Equal figures can differ in the last bits, and a tie must go to the earlier strength.
DIGITS = 12


@dataclass(frozen=True)
class Choice:
    index: int
    nearly_constant: bool
    within_budget: bool


def require_budget(max_gap: float | None) -> None:
    if max_gap is not None and not 0 <= max_gap <= 1:
        raise InputError(f"--max-gap must lie between 0 and 1 (five points is 0.05), not {max_gap:g}.")


def choose(
    counts: np.ndarray, criterion: str, protocol: Protocol, max_gap: float | None = None, gap_weight: float = 1.0
) -> Choice:
    """`counts` has one entry for each strength, from least to most pressure.

    Where no candidate meets `max_gap`, the one that comes closest is returned, and says so.
    """
    constant = metrics.nearly_constant(counts)
    eligible = np.ones(len(counts), dtype=bool) if protocol.allow_constant or constant.all() else ~constant
    within_budget = True
    if max_gap is None:
        loss = metrics.objective(counts, criterion, protocol.score, gap_weight)
    else:
        largest_gap = metrics.gaps(counts, criterion).max(axis=0).round(DIGITS)
        within = eligible & (largest_gap <= max_gap)
        within_budget = bool(within.any())
        loss = np.where(within, -metrics.score(counts, protocol.score), np.inf) if within_budget else largest_gap
    indices = np.flatnonzero(eligible)
    index = int(indices[np.argmin(np.where(np.isnan(loss), np.inf, loss)[indices].round(DIGITS))])
    return Choice(index, bool(constant[index]), within_budget)
