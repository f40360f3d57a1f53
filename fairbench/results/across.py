"""Comparing methods across data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fairbench.results import statistics
from fairbench.results.leaderboard import Leaderboard
from fairbench.results.records import CONSTANT


@dataclass(frozen=True)
class Comparison:
    criterion: str
    model: str
    datasets: list[str]
    methods: list[str]  # best mean rank first
    ranks: np.ndarray  # (data set, method)
    left_out: list[str]  # not finished on every data set
    friedman_p: float
    critical_difference: float

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(axis=0)


def compare(leaderboards: Sequence[Leaderboard]) -> list[Comparison]:
    """One comparison for each criterion and base model that has three data sets and three methods."""
    families: dict[tuple[str, str], list[Leaderboard]] = {}
    for leaderboard in leaderboards:
        families.setdefault((leaderboard.board.criterion, leaderboard.board.model), []).append(leaderboard)
    comparisons = []
    for (criterion, model), family in families.items():
        names = sorted({row.name for each in family for row in each.rows} - {CONSTANT})
        complete = [name for name in names if all(each.find(name) for each in family)]
        if len(family) < 3 or len(complete) < 3:
            continue
        # Rows that finished but are unranked, such as nearly constant ones, share the last place.
        places = [{row.name: row.rank or np.inf for row in each.rows} for each in family]
        ranks = rankdata([[place[name] for name in complete] for place in places], axis=1)
        order = np.argsort(ranks.mean(axis=0), kind="stable")
        comparisons.append(
            Comparison(
                criterion,
                model,
                datasets=[each.data.name for each in family],
                methods=[complete[index] for index in order],
                ranks=ranks[:, order],
                left_out=[name for name in names if name not in complete],
                friedman_p=statistics.friedman_p(ranks),
                critical_difference=statistics.critical_difference(len(complete), len(family)),
            )
        )
    return comparisons
