"""Learning curves: the leaderboards that differ only in the number of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairbench.inference.statistics import Estimate, OverSplits
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.leaderboards.row import FRONTIER_SCORE


@dataclass(frozen=True)
class Curve:
    tables: list[Leaderboard]  # by rising size

    @property
    def sizes(self) -> list[int]:
        return [table.protocol.train_rows or 0 for table in self.tables]

    @property
    def methods(self) -> list[str]:
        """Those that finished at every size, the best at the largest first."""
        rows = [row for row in self.tables[-1].rows if all(table.find(row.name) for table in self.tables)]
        return [row.name for row in sorted(rows, key=lambda row: row.figure(FRONTIER_SCORE).mean)]

    def scores(self, method: str) -> list[Estimate]:
        return [row.figure(FRONTIER_SCORE) for table in self.tables if (row := table.find(method))]

    def change(self, method: str) -> Estimate:
        """From the smallest size to the largest. A split's larger sample holds its smaller one, so they are paired."""
        first, last = (
            row.frontier_by_split for table in (self.tables[0], self.tables[-1]) if (row := table.find(method))
        )
        changes = np.array([after - before for before, after in zip(first, last, strict=False)])
        return OverSplits(self.sizes[-1] / self.tables[-1].data.rows).estimate(changes)


def curves(tables: Sequence[Leaderboard]) -> list[Curve]:
    families: dict[tuple[Any, ...], list[Leaderboard]] = {}
    for table in tables:
        if table.protocol.train_rows and table.protocol.sampling == "nested":
            settings = repr(table.protocol.departures() | {"train_rows": None})
            key = replace(table.board.key, train_rows=None), table.board.record.identity, settings
            families.setdefault(key, []).append(table)
    ordered = (sorted(family, key=lambda table: table.protocol.train_rows or 0) for family in families.values())
    return [Curve(family) for family in ordered if len(family) > 1]
