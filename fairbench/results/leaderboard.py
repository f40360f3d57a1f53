"""Selecting, ranking and comparing the methods of a board."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairbench import metrics
from fairbench.data.dataset import DataSummary
from fairbench.errors import require_known
from fairbench.method import CRITERIA
from fairbench.protocol.selection import DIGITS, require_budget
from fairbench.protocol.settings import Protocol
from fairbench.results import statistics
from fairbench.results.boards import Board, Series
from fairbench.results.records import CONSTANT, POST_PROCESSING, UNCONSTRAINED
from fairbench.results.statistics import ALPHA, Estimate

FIGURES = ("accuracy", "balanced_accuracy", "fpr_gap", "fnr_gap", "parity_gap", "objective", "disparate_impact")
NARROWED = 0.01  # a gap that fell by less has not closed, so it cannot have been levelled down


@dataclass
class Row:
    series: Series
    max_gap: float | None
    rank: int | None = None
    p_leader: float | None = None
    versus_hardt: str | None = None  # "better", "worse" or "not distinguished"
    p_hardt: float | None = None
    levelled_down: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = self.series.name
        self.facts = self.series.entry.facts
        self.protocol = self.series.record.protocol
        self.ok = self.series.status == "ok"
        self.choices = self.series.choices(self.max_gap) if self.ok else []
        self.counts = self.series.test_counts(self.choices) if self.ok else np.empty((0, 0, 2, 2))

    def values(self, figure: str) -> np.ndarray:
        """A test figure in each repeat."""
        if figure == "objective":
            return metrics.objective(self.counts, self.series.entry.criterion, self.protocol.score)
        if figure == "disparate_impact":
            favourable = self.series.record.summary.favourable
            undefined = np.full(len(self.counts), np.nan)
            return undefined if favourable is None else metrics.disparate_impact(self.counts, favourable)
        if figure.endswith("_gap"):
            return metrics.gap(self.counts, figure.removesuffix("_gap"))
        return metrics.score(self.counts, figure)

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        most = {"objective": 1 + len(CRITERIA[self.series.entry.criterion])}
        return {
            figure: statistics.estimate(self.values(figure), self.protocol.test_size, most.get(figure, 1))
            if self.ok
            else Estimate()
            for figure in FIGURES
        }

    @cached_property
    def losses(self) -> np.ndarray:
        """What the ranking minimises, in each repeat."""
        return self.values("objective") if self.max_gap is None else 1 - self.values(self.protocol.score)

    @property
    def strengths(self) -> list[float | None]:
        pairs = zip(self.series.outcomes, self.choices, strict=False)
        return [outcome.candidates[choice.index].strength for outcome, choice in pairs]

    @property
    def strength(self) -> float | None:
        """The median of the chosen strengths, which is always one of them."""
        chosen = sorted(strength for strength in self.strengths if strength is not None)
        return chosen[(len(chosen) - 1) // 2] if chosen else None

    @property
    def seconds(self) -> float:
        return float(np.mean([outcome.seconds for outcome in self.series.outcomes])) if self.ok else np.nan

    @property
    def dropped(self) -> list[str]:
        return [reason for outcome in self.series.outcomes for reason in outcome.dropped]

    @property
    def randomised(self) -> bool:
        return any(outcome.randomised for outcome in self.series.outcomes)

    @property
    def constant_repeats(self) -> int:
        return sum(choice.nearly_constant for choice in self.choices)

    @property
    def repeats_within_budget(self) -> int:
        return sum(choice.within_budget for choice in self.choices)

    @property
    def unranked_because(self) -> str | None:
        if not self.ok:
            return self.series.status
        if self.name == CONSTANT:
            return "reference"
        if self.constant_repeats and not self.protocol.allow_constant:
            return "nearly constant"
        if self.repeats_within_budget < len(self.choices):
            return "budget not met"
        return "gap undefined" if np.isnan(self.losses).any() else None

    @property
    def close_to_leader(self) -> bool:
        return self.p_leader is not None and self.p_leader >= ALPHA

    def by_group(self) -> dict[str, np.ndarray]:
        """Each group's test figures, averaged over the repeats."""
        per_repeat = {
            "size": metrics.denominator(self.counts, "parity"),
            "selection_rate": metrics.group_rates(self.counts, "parity"),
            "fpr": metrics.group_rates(self.counts, "fpr"),
            "fnr": metrics.group_rates(self.counts, "fnr"),
            "precision": metrics.precision(self.counts),
        }
        return {name: values.mean(axis=0) for name, values in per_repeat.items()}


@dataclass
class Leaderboard:
    board: Board
    rows: list[Row]
    max_gap: float | None

    @property
    def data(self) -> DataSummary:
        return self.board.record.summary

    @property
    def protocol(self) -> Protocol:
        return self.board.record.protocol

    @property
    def axes(self) -> dict[str, str]:
        return {"dataset": self.data.name, "criterion": self.board.criterion, "model": self.board.model}

    @property
    def ranked_figure(self) -> str:
        return "objective" if self.max_gap is None else self.protocol.score

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    def find(self, name: str) -> Row | None:
        return next((row for row in self.rows if row.name == name and row.ok), None)

    @cached_property
    def winner(self) -> Row | None:
        """The leader, provided that it is shown to beat giving everyone the same answer."""
        constant = self.find(CONSTANT)
        if not self.ranked or not constant:
            return None
        differences = self.ranked[0].losses - constant.losses
        beats = differences.mean() < 0 and statistics.paired_p(differences, self.protocol.test_size) < ALPHA
        return self.ranked[0] if beats else None

    @cached_property
    def noise_floors(self) -> dict[str, float]:
        """For each rate of the criterion, at the overall rate of the first row that is not constant."""
        varying = [row for row in self.rows if row.ok and not row.constant_repeats]
        if not varying:
            return {}
        counts = varying[0].counts.mean(axis=0)
        return {
            rate: statistics.noise_floor(float(metrics.pooled_rate(counts, rate)), metrics.denominator(counts, rate))
            for rate in CRITERIA[self.board.criterion]
        }


def rank_boards(boards: Sequence[Board], max_gap: float | None = None) -> list[Leaderboard]:
    require_budget(max_gap)
    leaderboards = [Leaderboard(board, [Row(series, max_gap) for series in board.series], max_gap) for board in boards]
    for leaderboard in leaderboards:
        _rank(leaderboard)
        # A method with a model of its own finds its references on the board of that model.
        alike = (leaderboard.data.name, leaderboard.board.criterion)
        peers = [
            row for other in leaderboards if (other.data.name, other.board.criterion) == alike for row in other.rows
        ]
        _compare_with_hardt(leaderboard, peers)
        _mark_levelling_down(leaderboard, peers)
    return leaderboards


def narrow(
    tables: Sequence[Leaderboard], dataset: str | None, criterion: str | None, model: str | None
) -> list[Leaderboard]:
    for axis, wanted in {"dataset": dataset, "criterion": criterion, "model": model}.items():
        if wanted is not None:
            require_known(f"{axis} in this run", wanted, dict.fromkeys(table.axes[axis] for table in tables))
            tables = [table for table in tables if table.axes[axis] == wanted]
    return list(tables)


def _rank(leaderboard: Leaderboard) -> None:
    rows = leaderboard.rows
    loss = {id(row): round(float(np.nan_to_num(row.losses.mean(), nan=np.inf)), DIGITS) for row in rows if row.ok}
    rows.sort(key=lambda row: (not row.ok, bool(row.unranked_because), loss.get(id(row), 0), row.name))
    ranked = [row for row in rows if not row.unranked_because]
    if not ranked:
        return
    p_values = statistics.against_leader(np.array([row.losses for row in ranked]), leaderboard.protocol.test_size)
    for row, p_value in zip(ranked, p_values, strict=True):
        row.rank = 1 + sum(loss[id(other)] < loss[id(row)] for other in ranked)
        row.p_leader = None if row is ranked[0] else p_value


def _on_same_base(row: Row, name: str, peers: Sequence[Row]) -> Row | None:
    if row.name == name or not row.ok or not row.facts.base_model:
        return None
    return next(
        (peer for peer in peers if peer.ok and (peer.name, peer.facts.base_model) == (name, row.facts.base_model)), None
    )


def _compare_with_hardt(leaderboard: Leaderboard, peers: Sequence[Row]) -> None:
    compared = []
    for row in leaderboard.ranked:
        hardt = _on_same_base(row, POST_PROCESSING, peers)
        if hardt and not hardt.unranked_because:
            compared.append((row, row.losses - hardt.losses))
    p_values = [statistics.paired_p(differences, leaderboard.protocol.test_size) for _, differences in compared]
    for (row, differences), p_value in zip(compared, statistics.holm(p_values), strict=True):
        row.p_hardt = p_value
        row.versus_hardt = "not distinguished" if p_value >= ALPHA else "better" if differences.mean() < 0 else "worse"


def _mark_levelling_down(leaderboard: Leaderboard, peers: Sequence[Row]) -> None:
    favourable = leaderboard.data.favourable
    if favourable is None:
        return

    def benefit(row: Row, rate: str) -> np.ndarray:
        """Each group's share of favourable decisions, among the rows that the rate is measured on."""
        rates = metrics.group_rates(row.counts, rate).mean(axis=0)
        return rates if (rate == "fnr") != bool(favourable) else 1 - rates

    for row in leaderboard.rows:
        plain = _on_same_base(row, UNCONSTRAINED, peers)
        if plain is None:
            continue
        for rate in CRITERIA[leaderboard.board.criterion]:
            before, after = benefit(plain, rate), benefit(row, rate)
            worst_off = before.argmin()
            if np.ptp(after) <= np.ptp(before) - NARROWED and after[worst_off] <= before[worst_off]:
                row.levelled_down.append(rate)
