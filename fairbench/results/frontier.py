"""A method's trade-off between score and gaps: chosen on validation rows, measured on test rows."""

from dataclasses import dataclass

from fairbench import metrics
from fairbench.results.boards import Series

# How much a unit of gap costs in error. 1 is the leaderboard's own objective.
GAP_WEIGHTS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.25, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Point:
    gap_weight: float
    score: float
    gaps: float  # the sum of those that the criterion names


def frontier(series: Series) -> list[Point]:
    """Each repeat chooses by its own validation rows alone, since those are test rows in other repeats.

    Points that turn out dominated on the test rows stay: removing them would be selecting on those rows.
    """
    points = []
    for weight in GAP_WEIGHTS:
        counts = series.test_counts(series.choices(gap_weight=weight))
        score = metrics.score(counts, series.record.protocol.score).mean()
        points.append(
            Point(weight, float(score), float(metrics.gaps(counts, series.entry.criterion).sum(axis=0).mean()))
        )
    return points
