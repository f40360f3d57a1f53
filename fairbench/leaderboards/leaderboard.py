"""Ranking and comparing the methods of a board."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairbench.inference import statistics
from fairbench.inference.statistics import ALPHA, Inference, OverDraws, OverSplits
from fairbench.leaderboards.boards import Board
from fairbench.leaderboards.row import FRONTIER_SCORE, Row
from fairbench.leaderboards.view import View
from fairbench.measures import SCORES, Gap, Rate
from fairbench.protocol.selection import DIGITS
from fairbench.store.records import POST_PROCESSING, REFERENCES, UNCONSTRAINED
from fairbench.support.errors import require_known

CLOSE, CLOSE_IN_SCORE = (
    {"objective": 0.03, "disparate_impact": 0.05},
    0.01,
)  # how far behind a method may be and share the lead
NARROWED = 0.01  # a gap that fell by less has not closed, so it cannot have been levelled down


class Leaderboard:
    def __init__(self, board: Board, view: View) -> None:
        self.board, self.view, self.goal, self.axes = board, view, view.goal, board.key.axes
        self.data, self.protocol = board.record.summary, board.record.protocol
        self.inference: Inference = OverSplits(self.protocol.test_size) if self.protocol.test_size else OverDraws()
        self.rows = [
            Row(series, board, view.goal, view.mixed_models) for series in board.series if view.shows(series.name)
        ]
        self._rank()
        self._compare_with_hardt()
        self._mark_levelling_down()
        self._compare_with_named()

    @property
    def ranked_figure(self) -> str:
        return self.rows[0].ranked_figure

    @property
    def compared_figures(self) -> list[str]:
        return ["objective", FRONTIER_SCORE, *SCORES, *self.board.terms]

    @property
    def metrics(self) -> list[str]:
        return list({name: None for row in self.rows for name in row.facts.metrics})

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    @property
    def tied(self) -> list[Row]:
        return [row for row in self.rows if self.is_tied(row)]

    def is_tied(self, row: Row) -> bool:
        """Whether it is not shown to be behind the leader."""
        return row.p_leader is not None and row.p_leader >= ALPHA

    def is_close(self, row: Row) -> bool:
        """Whether it is also shown to be near. A method that is too erratic to place is tied, but not close."""
        return row.behind_at_most is not None and row.behind_at_most <= CLOSE.get(self.ranked_figure, CLOSE_IN_SCORE)

    def standing(self, row: Row) -> str | None:
        if not row.rank or row is self.ranked[0]:
            return "leader" if row.rank else None
        return "close" if self.is_close(row) else "undecided" if self.is_tied(row) else "behind"

    def find(self, name: str | None) -> Row | None:
        return next((row for row in self.rows if row.name == name and row.ok), None)

    @property
    def reference(self) -> Row | None:
        return next(filter(None, map(self.find, REFERENCES)), None)

    @cached_property
    def winner(self) -> Row | None:
        """The leader, provided that it is shown to beat giving everyone the same answer, or the same chance."""
        if not self.ranked or not self.reference:
            return None
        lead = self.lead_over_reference
        return self.ranked[0] if lead.mean() > 0 and self.inference.p_value(lead) < ALPHA else None

    @property
    def figure_to_beat(self) -> str:
        """A lottery has no gaps and the best ratio. A model is of use beside one if it has the better score."""
        return (
            self.protocol.score
            if self.ranked_figure == "disparate_impact" or self.protocol.fixed_rate
            else self.ranked_figure
        )

    @property
    def lead_over_reference(self) -> np.ndarray:
        assert self.reference
        difference = self.ranked[0].values(self.figure_to_beat) - self.reference.values(self.figure_to_beat)
        return -difference if self.figure_to_beat == "objective" else difference

    @cached_property
    def noise_floors(self) -> dict[str, float]:
        """For each gap of the criterion, at the overall rate of the first row that is not constant."""
        varying = [row for row in self.rows if row.ok and not row.constant_repeats]
        if not varying:
            return {}
        sample = varying[0].measured().sample
        counts = sample.effective_counts
        return {
            term.key: statistics.noise_floor(float(term.rate.pooled(sample.counts)), term.rate.denominator(counts))
            for term in self.board.criterion.terms
            if isinstance(term, Gap)
        }

    def _rank(self) -> None:
        rows = self.rows
        loss = {row: round(float(np.nan_to_num(row.losses.mean(), nan=np.inf)), DIGITS) for row in rows if row.ok}
        rows.sort(key=lambda row: (not row.ok, bool(row.unranked_because), loss.get(row, 0), row.name))
        ranked = [row for row in rows if not row.unranked_because]
        p_values = self.inference.against_leader(np.array([row.losses for row in ranked])) if ranked else []
        for row, p_value in zip(ranked, p_values, strict=True):
            row.rank = 1 + sum(loss[other] < loss[row] for other in ranked)
            row.p_leader = None if row is ranked[0] else p_value
            if self.is_tied(row):
                row.behind_at_most = self.inference.estimate(row.losses - ranked[0].losses).high

    def _on_same_base(self, row: Row, name: str) -> Row | None:
        """A method with a model of its own finds its references on the board of that model."""
        if row.name == name or not row.ok or not row.facts.base_model:
            return None
        for board in (self.board, *self.board.siblings):
            if (board.blind, board.repeats) == (self.board.blind, self.board.repeats):
                for series in board.series:
                    if (series.name, series.entry.facts.base_model) == (
                        name,
                        row.facts.base_model,
                    ) and not series.problem:
                        return next(
                            (each for each in self.rows if each.series is series), Row(series, board, self.goal)
                        )
        return None

    def _compare_with_hardt(self) -> None:
        pairs = ((row, self._on_same_base(row, POST_PROCESSING)) for row in self.rows if not row.flaw)
        compared = [(row, row.losses - hardt.losses) for row, hardt in pairs if hardt and not hardt.flaw]
        p_values = statistics.holm([self.inference.p_value(differences) for _, differences in compared])
        for (row, differences), p_value in zip(compared, p_values, strict=True):
            row.p_hardt = p_value
            row.versus_hardt = (
                "not distinguished" if p_value >= ALPHA else "better" if differences.mean() < 0 else "worse"
            )

    def _compare_with_named(self) -> None:
        if not (named := self.find(self.view.against)):
            return
        others = [row for row in self.rows if row.ok and row is not named]
        alpha = ALPHA / max(1, sum(row.name not in REFERENCES for row in others))
        for row in others:
            for figure in self.compared_figures:
                ours, theirs = row.values(figure), named.values(figure)
                row.differences[figure] = self.inference.estimate(ours - theirs, alpha)

    def _mark_levelling_down(self) -> None:
        favourable = self.data.favourable
        # At a fixed rate, what one group loses another gains.
        if favourable is None or self.protocol.fixed_rate:
            return

        def benefit(row: Row, rate: Rate) -> np.ndarray:
            """Each group's share of favourable decisions, among the rows that the rate is measured on."""
            rates = row.measured().sample.observed(rate.of)
            return rates if rate.decision == favourable else 1 - rates

        rates = [term.rate for term in self.board.criterion.terms if isinstance(term, Gap) and term.rate.labels]
        for row in self.rows:
            if plain := self._on_same_base(row, UNCONSTRAINED):
                for rate in rates:
                    before, after = benefit(plain, rate), benefit(row, rate)
                    worst_off = before.argmin()
                    if np.ptp(after) <= np.ptp(before) - NARROWED and after[worst_off] <= before[worst_off]:
                        row.levelled_down.append(rate.label)


def rank_boards(boards: Sequence[Board], view: View | None = None) -> list[Leaderboard]:
    view = view or View()
    names = sorted({series.name for board in boards for series in board.series})
    for name in (*view.methods, *([view.against] if view.against else [])):
        require_known("method in this run", str(name), names)
    return [Leaderboard(board, view) for board in boards]
