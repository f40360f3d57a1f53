"""A method's line on a leaderboard: the strengths chosen for a goal, and their figures on test rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairbench import measures
from fairbench.inference.statistics import Estimate
from fairbench.leaderboards import frontier
from fairbench.leaderboards.boards import Board, Series
from fairbench.leaderboards.measured import Measured, measure
from fairbench.measures import FNR, FPR, PARITY, PRECISION, SCORES, UNKNOWN
from fairbench.protocol.outcome import Candidate, Outcome, Quality
from fairbench.protocol.selection import Choice, Goal, Selector
from fairbench.store.records import CURRENT_MODEL, REFERENCES

FRONTIER_SCORE = "frontier_score"
OTHER_MODEL, BUDGET_NOT_MET, OVER_BUDGET = "other base model", "budget not met", "over on test"
# How much a unit of gap costs in error. 1 is the leaderboard's own objective.
GAP_WEIGHTS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.25, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Point:
    """Of a method's trade-off between score and gaps."""

    gap_weight: float
    score: float
    gaps: float  # the sum of those that the criterion names
    score_low: float
    score_high: float
    gaps_low: float
    gaps_high: float


@dataclass(eq=False)
class Row:
    series: Series
    board: Board
    goal: Goal
    mixed_models: bool = False
    rank: int | None = None
    p_leader: float | None = None
    behind_at_most: float | None = None  # the leader, for a method that cannot be told from it
    versus_hardt: str | None = None  # "better", "worse" or "not distinguished"
    p_hardt: float | None = None
    levelled_down: list[str] = field(default_factory=list)
    differences: dict[str, Estimate] = field(default_factory=dict)  # from the method that the view names

    def __post_init__(self) -> None:
        self.name, self.facts = self.series.name, self.series.entry.facts
        self.protocol, self.data = self.series.record.protocol, self.series.record.summary
        self.ok = self.series.status == "ok"
        on_all_rows = self.series.is_current and self.protocol.design == "cross-fit"
        self.outcomes: list[Outcome] = self.series.outcomes[: None if on_all_rows else self.board.repeats]
        self._figures: dict[tuple[str, str], Estimate] = {}  # kept here, as the draws behind them are too large to keep

    @cached_property
    def choices(self) -> list[Choice]:
        selector = Selector(self.protocol, self.goal, self.data.favourable, self.data.reference)
        current = next((each for each in self.board.series if each.name == CURRENT_MODEL and not each.problem), None)
        return [
            selector.choose(evidence, current.evidence[repeat].counts[0] if current else None)
            for repeat, evidence in enumerate(self.series.evidence[: len(self.outcomes)] if self.ok else ())
        ]

    @property
    def chosen(self) -> list[Candidate]:
        return [outcome.candidates[choice.index] for outcome, choice in zip(self.outcomes, self.choices, strict=False)]

    def measured(self, part: str = "test") -> Measured:
        return measure(self.series, tuple(choice.index for choice in self.choices), part)

    def values(self, figure: str) -> np.ndarray:
        if figure == FRONTIER_SCORE:
            return np.mean([each.values("objective", weight) for weight, each in self._at_each_weight()], axis=0)
        return self.measured().values(figure, self.goal.gap_weight)

    def _at_each_weight(self) -> Iterator[tuple[float, Measured]]:
        with_fallback = frontier.with_fallback(self.series, self.board)
        for weight in frontier.WEIGHTS:
            indices = frontier.chosen(with_fallback, weight, len(self.outcomes))
            own = all(index < len(each.candidates) for index, each in zip(indices, self.outcomes, strict=True))
            yield weight, measure(self.series if own else with_fallback, indices, "test")

    def _frontier_score(self) -> Estimate:
        """Its interval reaches as much further down as its objectives' do."""
        found, further = self.measured().sample.inference.estimate(self.values(FRONTIER_SCORE)), []
        for weight, each in self._at_each_weight():
            plain = each.plain_estimate("objective", weight)
            further.append(max(plain.low, 0) - each.estimate("objective", weight).low)
        return replace(found, low=max(found.low - float(np.mean(further)), 0))

    def over_splits(self, figure: str) -> Estimate:
        """The mean and standard deviation of the splits' own test figures, as papers print them."""
        if not self.ok:
            return Estimate()
        if figure == FRONTIER_SCORE:
            values = frontier.by_split(self.series, self.board)[: len(self.outcomes)]
        else:
            values = self.measured().by_split(figure, self.goal.gap_weight)
        return Estimate.of_sample(values)

    def figure(self, name: str, part: str = "test") -> Estimate:
        if self.ok and (name, part) not in self._figures:
            is_frontier = name == FRONTIER_SCORE
            found = self._frontier_score() if is_frontier else self.measured(part).estimate(name, self.goal.gap_weight)
            self._figures[name, part] = found
        return self._figures.get((name, part), Estimate())

    @cached_property
    def trade_off(self) -> list[Point]:
        """Each split chooses by its own validation rows alone, since those are test rows in other splits.

        Points that turn out dominated on the test rows stay: removing them would be selecting on those rows.
        """
        points = []
        for weight in GAP_WEIGHTS if self.ok else ():
            chosen = Row(self.series, self.board, Goal(gap_weight=weight))
            score, gaps = chosen.figure(self.protocol.score), chosen.figure("gaps")
            points.append(Point(weight, score.mean, gaps.mean, score.low, score.high, gaps.low, gaps.high))
        return points

    @property
    def figures(self) -> dict[str, Estimate]:
        return {name: self.figure(name) for name in (*SCORES, *self.board.terms, "objective", "disparate_impact")}

    @property
    def ranked_figure(self) -> str:
        if self.goal.max_loss is not None:
            return "disparate_impact"
        return self.protocol.score if self.goal.has_budget else "objective"

    @cached_property
    def losses(self) -> np.ndarray:
        """What the ranking minimises."""
        return self.values("objective") if self.ranked_figure == "objective" else 1 - self.values(self.ranked_figure)

    @property
    def strengths(self) -> list[float | None]:
        return [candidate.strength for candidate in self.chosen]

    @property
    def strength(self) -> float | None:
        """The median of the chosen strengths, which is always one of them."""
        chosen = sorted(strength for strength in self.strengths if strength is not None)
        return chosen[(len(chosen) - 1) // 2] if chosen else None

    @property
    def params(self) -> dict[str, Any]:
        """The values from the method's grid that most splits chose."""
        chosen = [candidate.params for candidate in self.chosen]
        return max(chosen, key=chosen.count, default={})

    @property
    def candidates(self) -> int:
        return max((len(outcome.candidates) for outcome in self.outcomes), default=0)

    @property
    def seconds(self) -> float:
        return float(np.mean([outcome.seconds for outcome in self.outcomes])) if self.ok else np.nan

    @property
    def dropped(self) -> list[str]:
        return [reason for outcome in self.outcomes for reason in outcome.dropped]

    @property
    def randomised(self) -> bool:
        return any(outcome.randomised for outcome in self.outcomes)

    @property
    def outdated(self) -> str | None:
        return self.series.entry.outdated or self.series.record.outdated

    @property
    def constant_repeats(self) -> int:
        return sum(choice.nearly_constant for choice in self.choices)

    @property
    def repeats_within_budget(self) -> int:
        return sum(choice.within_budget for choice in self.choices)

    @property
    def has_other_model(self) -> bool:
        return self.facts.base_model not in (None, self.board.model)

    @property
    def unranked_because(self) -> str | None:
        return self.flaw or (OTHER_MODEL if self.has_other_model and not self.mixed_models else None)

    @property
    def flaw(self) -> str | None:
        """Why its figures compare with no other method's."""
        if not self.ok:
            return self.series.status
        if self.name in REFERENCES:
            return "reference"
        if self.constant_repeats and not self.protocol.allow_constant:
            return "nearly constant"
        # One split's validation rows are too noisy to rule a method out.
        if 2 * self.repeats_within_budget <= len(self.choices) and np.mean([each.excess for each in self.choices]) > 0:
            return BUDGET_NOT_MET
        if self.on_test_rows == "over":
            return OVER_BUDGET
        return "gap undefined" if np.isnan(self.losses).any() else None

    @property
    def on_test_rows(self) -> str | None:
        """How the test figures stand to the budget: "within", "over" or "not settled"."""
        if not (self.ok and self.goal.has_budget):
            return None
        ends = []
        if self.goal.max_gap is not None:
            gaps = (self.figure(term.key) for term in self.board.criterion.terms)
            ends += [(gap.low - self.goal.max_gap, gap.high - self.goal.max_gap) for gap in gaps]
        if self.goal.min_ratio is not None:
            ratio = self.figure("ratio")
            ends.append((self.goal.min_ratio - ratio.high, self.goal.min_ratio - ratio.low))
        least, most = np.max(ends, axis=0)
        return "over" if least > 0 else "within" if most <= 0 else "not settled"

    def _qualities(self) -> list[Quality]:
        pairs = list(zip(self.outcomes, self.chosen, strict=False))
        found = [outcome.qualities[each.quality] for outcome, each in pairs if each.quality is not None]
        return found if len(found) == len(pairs) else []

    def quality(self, name: str) -> float:
        """The AUC or the Brier score, averaged over the splits."""
        values = [value for each in self._qualities() if (value := getattr(each, name)) is not None]
        return float(np.mean(values)) if values else np.nan

    def metric(self, name: str) -> Estimate:
        """Its mean and deviation over the splits. A mean over only those where it was defined would mislead."""
        values = np.array([each.metrics.get(name) for each in self._qualities()] or [None], dtype=float)
        return Estimate.of_sample(values)

    def by_group(self) -> dict[str, np.ndarray]:
        """What was observed for each group on the test rows."""
        sample = self.measured().sample
        rates = {"selection_rate": PARITY, "fpr": FPR, "fnr": FNR, "precision": PRECISION}
        rates |= {rate.name: rate for rate in self.board.criterion.other_rates}
        found = {"size": PARITY.denominator(sample.counts)}
        found |= {name: sample.observed(rate.of) for name, rate in rates.items()}
        undefined = np.full(len(self.data.groups), np.nan)
        found["favourable_rate"] = self.measured().favourable_rates()
        found["base_rate"] = measures.ratio(
            sample.counts[:, 1].sum(axis=-1), sample.counts[:, :UNKNOWN].sum(axis=(1, 2))
        )
        excess = [each.excess for each in self._qualities() if each.excess]
        bands = (
            np.sum(excess, axis=0) / sample.tally.by_split[:, :, :UNKNOWN].sum(axis=(0, 2, 3))[:, None]
            if excess
            else undefined[:, None]
        )
        return found | {
            "mean_probability": found["base_rate"] + bands.sum(axis=1),
            "calibration_error": np.abs(bands).sum(axis=1),
        }
