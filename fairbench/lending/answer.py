"""Is there a model that is fairer than the current one, and about as accurate?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairbench.inference.statistics import ALPHA, Estimate
from fairbench.protocol.selection import Goal
from fairbench.results.boards import Board
from fairbench.results.leaderboard import Leaderboard
from fairbench.results.row import Row
from fairbench.store.records import CURRENT_MODEL, REFERENCES

MARGIN = 0.01  # "about as accurate": shown to be at most this far below the current model
LEAST_GAIN = 0.01  # in the impact ratio
SEARCHES = (Goal(max_loss=0.002), Goal(max_loss=0.006))  # the rest of the margin is left for the test rows' noise
RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Rival:
    row: Row
    gain: Estimate  # in the impact ratio
    change: Estimate  # in the score

    @property
    def is_better(self) -> bool:
        return self.gain.low > LEAST_GAIN and self.change.low > -MARGIN

    @property
    def is_ruled_out(self) -> bool:
        return self.gain.high <= LEAST_GAIN or self.change.high <= -MARGIN


@dataclass(frozen=True)
class Answer:
    verdict: Literal["yes", "no", "not shown"]
    current: Row
    best: Rival | None  # the model to offer, or else the nearest miss
    searched: int


def answer(table: Leaderboard) -> Answer | None:
    """Each method offers two models, chosen on validation rows. Its bounds hold for all of them at once.

    A yes needs both bounds of one model, so each may use that model's whole share of ALPHA.
    """
    if table.data.favourable is None or not table.find(CURRENT_MODEL):
        return None
    peers = [board for board in table.board.siblings or [table.board] if board.blind == table.board.blind]
    rows = [Row(series, table.board, goal) for goal in SEARCHES for series in table.board.series if not series.problem]
    current = next(row for row in rows if row.name == CURRENT_MODEL)
    rows = [row for row in rows if _is_rival(row.name) and table.view.shows(row.name) and _keeps_the_rate(row, current)]
    rows = [row for row in rows if not row.constant_repeats and not np.isnan(row.values("ratio")).any()]
    searched = max(1, len(SEARCHES) * sum(_count_rivals(board) for board in peers))

    def difference(row: Row, figure: str) -> Estimate:
        return table.inference.estimate(row.values(figure) - current.values(figure), 2 * ALPHA / searched)

    rivals = [Rival(row, difference(row, "ratio"), difference(row, table.protocol.score)) for row in rows]
    if better := [rival for rival in rivals if rival.is_better]:
        return Answer("yes", current, min(better, key=_drawbacks), searched)
    if open_ := [rival for rival in rivals if not rival.is_ruled_out]:
        best = max(open_, key=lambda rival: (rival.change.mean > -MARGIN, rival.gain.mean))
        return Answer("not shown", current, best, searched)
    nearest = max(rivals, key=lambda rival: (rival.gain.mean > LEAST_GAIN, rival.change.mean), default=None)
    return Answer("no" if rivals else "not shown", current, nearest, searched)


def _drawbacks(rival: Rival) -> tuple[bool, bool, int, float]:
    return bool(rival.row.facts.uses_group), rival.row.randomised, SEARCHES.index(rival.row.goal), -rival.gain.low


def _is_rival(name: str) -> bool:
    return name not in (CURRENT_MODEL, *REFERENCES)


def _count_rivals(board: Board) -> int:
    return sum(_is_rival(series.name) and bool(series.entry.cells) for series in board.series)


def _keeps_the_rate(row: Row, current: Row) -> bool:
    """A model that approves far more people has a higher ratio for that reason alone."""
    rate = current.figure("favourable_rate").mean
    own = row.figure("favourable_rate")
    return not (own.low > rate + RATE_TOLERANCE or own.high < rate - RATE_TOLERANCE)
