"""A method's trade-off between score and gaps: chosen on validation rows, measured on test rows."""

from dataclasses import dataclass

from fairbench.protocol.selection import Goal
from fairbench.results.row import Row

# How much a unit of gap costs in error. 1 is the leaderboard's own objective.
GAP_WEIGHTS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.25, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Point:
    gap_weight: float
    score: float
    gaps: float  # the sum of those that the criterion names
    score_low: float
    score_high: float
    gaps_low: float
    gaps_high: float


def frontier(row: Row) -> list[Point]:
    """Each split chooses by its own validation rows alone, since those are test rows in other splits.

    Points that turn out dominated on the test rows stay: removing them would be selecting on those rows.
    """
    points = []
    for weight in GAP_WEIGHTS:
        chosen = Row(row.series, row.board, Goal(gap_weight=weight))
        score, gaps = chosen.figure(row.protocol.score), chosen.figure("gaps")
        points.append(Point(weight, score.mean, gaps.mean, score.low, score.high, gaps.low, gaps.high))
    return points
