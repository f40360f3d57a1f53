"""Comparing methods across data sets, by the sizes of their differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairbench.inference.statistics import ALPHA, Estimate, OverDataSets
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.leaderboards.row import BUDGET_NOT_MET, OTHER_MODEL, OVER_BUDGET
from fairbench.store.records import CURRENT_MODEL, REFERENCES

PAIRED = OverDataSets()
FAILED, MISSED = "failed", "over budget"


@dataclass(frozen=True)
class Lag:
    method: str
    boards: int  # those that it is compared on
    behind: Estimate  # its mean loss less the leader's
    tied: bool  # with the leader; if not, the sign of `behind` says which of the two is better


@dataclass(frozen=True)
class Comparison:
    """The boards of one criterion and base model, blind or aware."""

    tables: list[Leaderboard]

    @property
    def voting(self) -> list[Leaderboard]:
        return [table for table in self.tables if table.winner and not table.board.record.outdated]

    @property
    def methods(self) -> list[str]:
        """In the order of their standing."""
        ran = sorted({row.name for table in self.tables for row in table.rows if row.series.status != "skipped"})
        placed = [each.method for each in self.standings]
        return [*placed, *sorted((name for name in ran if name not in placed), key=lambda name: name in REFERENCES)]

    @cached_property
    def losses(self) -> dict[str, np.ndarray]:
        """Each method's loss on each voting board, and NaN where it did not run. One that failed on half has none."""
        names = sorted({row.name for table in self.voting for row in table.rows} - {*REFERENCES, CURRENT_MODEL})
        losses = {name: np.array([loss_on(table, name) for table in self.voting]) for name in names}
        return {name: own for name, own in losses.items() if 2 * len(self.lapses(name)) < (~np.isnan(own)).sum()}

    def lapses(self, method: str) -> dict[str, str]:
        """The voting data sets on which it failed or missed the budget, each with which of the two."""
        return {table.data.name: lapse for table in self.voting if (lapse := lapse_on(table, method))}

    @cached_property
    def standings(self) -> list[Lag]:
        if not self.losses:
            return []
        leader = self._leader()
        family = max(1, len(self.losses) - 1)
        standings = []
        for name, losses in self.losses.items():
            differences = (losses - self.losses[leader])[~np.isnan(losses + self.losses[leader])]
            if len(differences):
                tied = name != leader and PAIRED.p_value(differences) / 2 >= ALPHA / family
                standings.append(Lag(name, len(differences), PAIRED.estimate(differences), tied))
        return sorted(standings, key=lambda each: (each.method != leader, each.behind.mean))

    def _leader(self) -> str:
        """The best of the methods that ran most widely, on the boards that they share."""
        table = np.array(list(self.losses.values()))
        ran = ~np.isnan(table)
        widest = np.flatnonzero((ran == ran[ran.sum(axis=1).argmax()]).all(axis=1))
        return list(self.losses)[widest[np.nanmean(table[widest], axis=1).argmin()]]


def lapse_on(table: Leaderboard, method: str) -> str | None:
    flaw = next((row.flaw for row in table.rows if row.name == method), None)
    return {"failed": FAILED, "gap undefined": FAILED, BUDGET_NOT_MET: MISSED, OVER_BUDGET: MISSED}.get(flaw or "")


def loss_on(table: Leaderboard, method: str) -> float:
    """A lapse counts as the board's worst loss, and a nearly constant method as no better than the reference."""
    if lapse_on(table, method):
        return float(np.nanmax([row.loss for row in table.rows if row.ok]))
    row = table.find(method)
    if row is None or table.reference is None or row.placing.unranked_because == OTHER_MODEL:
        return np.nan
    return float(row.loss if row.rank else max(row.loss, table.reference.loss))


def compare(tables: Sequence[Leaderboard]) -> list[Comparison]:
    families: dict[tuple[str, ...], list[Leaderboard]] = {}
    for table in tables:
        families.setdefault(tuple(table.board.name[1:]), []).append(table)
    return [Comparison(family) for family in families.values()]
