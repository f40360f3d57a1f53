"""Choosing a method's entry among its strengths. Nothing here ever receives test counts."""

from dataclasses import dataclass

import numpy as np

from fairbench import measures
from fairbench.errors import InputError
from fairbench.measures import Criterion
from fairbench.protocol.settings import Protocol

# Equal figures can differ in the last bits, and a tie must go to the earlier strength.
DIGITS = 12


@dataclass(frozen=True)
class Goal:
    """What to choose by. Without a budget, it is the least error + `gap_weight` gaps."""

    max_gap: float | None = None
    min_ratio: float | None = None
    max_loss: float | None = None  # the highest impact ratio, at a score at most this far below the current model's
    gap_weight: float = 1.0

    def __post_init__(self) -> None:
        examples = {"max_gap": "five points is 0.05", "min_ratio": "four fifths is 0.8", "max_loss": "a point is 0.01"}
        for name, example in examples.items():
            if (value := getattr(self, name)) is not None and not 0 <= value <= 1:
                raise InputError(f"--{name.replace('_', '-')} must lie between 0 and 1 ({example}), not {value:g}.")
        if not 0 <= self.gap_weight < np.inf:
            raise InputError(f"--gap-weight must be 0 or more, not {self.gap_weight:g}.")
        if self.has_budget + (self.max_loss is not None) + (self.gap_weight != 1) > 1:
            raise InputError("Choose in one way: by a budget (--max-gap, --min-ratio), --max-loss or --gap-weight.")

    @property
    def has_budget(self) -> bool:
        return self.max_gap is not None or self.min_ratio is not None


@dataclass(frozen=True)
class Choice:
    index: int
    nearly_constant: bool
    excess: float  # how far it is over the budget; 0 or less within it

    @property
    def within_budget(self) -> bool:
        return self.excess <= 0


@dataclass(frozen=True)
class Selector:
    criterion: Criterion
    protocol: Protocol
    goal: Goal = Goal()
    favourable: int | None = None
    reference: int | None = None

    def __post_init__(self) -> None:
        if self.favourable is None and (self.goal.min_ratio is not None or self.goal.max_loss is not None):
            raise InputError("The impact ratio needs the favourable outcome. Repeat the run with --favourable.")

    def choose(self, counts: np.ndarray, current: np.ndarray | None = None, folds: np.ndarray | None = None) -> Choice:
        """`counts` has an entry for each strength, from least to most pressure; `current` is the current model's.

        `folds` has the parts of each entry. Where no candidate meets the budget, the one that comes closest is
        returned, and says so.
        """
        goal, scores = self.goal, measures.score(counts, self.protocol.score)
        constant = measures.nearly_constant(counts) & (self.protocol.fixed_rate is None)
        eligible = np.ones(len(counts), dtype=bool) if self.protocol.allow_constant or constant.all() else ~constant
        excess = self.excess(counts)
        if goal.max_loss is not None:
            if current is None:
                raise InputError("--max-loss compares with a current model, and this run has none.")
            floor = min(measures.score(current, self.protocol.score), scores[eligible].max()) - goal.max_loss
            loss = np.where(scores >= floor, -self._ratio(counts, None), np.inf)
        elif goal.has_budget:
            within = eligible & (excess <= 0)
            loss = np.where(within, -scores, np.inf) if within.any() else excess
        else:
            loss = self.objective(counts, folds)
        indices = np.flatnonzero(eligible)
        index = int(indices[np.argmin(np.where(np.isnan(loss), np.inf, loss)[indices].round(DIGITS))])
        return Choice(index, bool(constant[index]), float(excess[index]))

    def objective(self, counts: np.ndarray, folds: np.ndarray | None) -> np.ndarray:
        """Pooled, gaps of opposite sign cancel and hide an unstable fit. Apart, each fold is noisy. So both count."""
        pooled = self.criterion.objective(counts, self.protocol.score, self.goal.gap_weight)
        if folds is None:
            return pooled
        apart = self.criterion.objective(folds, self.protocol.score, self.goal.gap_weight)
        return (pooled + np.where(np.isnan(apart), pooled[:, None], apart).mean(axis=1)) / 2

    def excess(self, counts: np.ndarray) -> np.ndarray:
        parts = []
        if self.goal.max_gap is not None:
            parts.append(self.criterion.costs(counts).max(axis=0) - self.goal.max_gap)
        if self.goal.min_ratio is not None:
            parts.append(self.goal.min_ratio - self._ratio(counts, self.reference))
        return np.nan_to_num(np.max(parts, axis=0), nan=1).round(DIGITS) if parts else np.zeros(len(counts))

    def _ratio(self, counts: np.ndarray, reference: int | None) -> np.ndarray:
        assert self.favourable is not None
        return measures.disparate_impact(counts, self.favourable, reference)
