"""The standing: mean frontier scores over splits, then sizes, then data sets. The data sets are the sample."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from fairbench.errors import require_known
from fairbench.inference.statistics import ALPHA, Estimate, OverDataSets, OverSplits
from fairbench.standings.scores import Scores
from fairbench.store.records import CONSTANT, UNCONSTRAINED

PAIRED = OverDataSets()
CLOSE = 0.01  # how far behind a method may be and share the lead


def is_behind(p_value: Any, rivals: int) -> Any:
    """The test is one-sided, and allows for the leader having been picked among all rivals."""
    return p_value / 2 < ALPHA / rivals


@dataclass(frozen=True)
class Place:
    method: str
    rank: int | None  # the constant is a reference, and has none
    score: float
    behind: Estimate  # its score less the leader's
    standing: str | None  # "leader", "close", "undecided" or "behind"
    win_rate: float
    failed_tasks: int
    seconds: float


class Standing:
    def __init__(self, scores: Scores) -> None:
        self.scores, self.methods = scores, sorted(scores.entrants)
        self.splits = sorted({line[:3] for line in scores.lines})
        self.tasks = sorted({split[:2] for split in self.splits})
        self.datasets = sorted({dataset for dataset, _ in self.tasks})
        self.sizes = sorted({size for _, size in self.tasks})
        columns = {split: place for place, split in enumerate(self.splits)}
        own = np.full((len(self.methods), len(self.splits), 2), np.nan)
        for line in scores.lines:
            own[self.methods.index(line.method), columns[line[:3]]] = line.frontier_score, line.seconds
        self._failed, self._seconds = np.isnan(own[..., 0]), own[..., 1]
        # Where a method failed, its user is left with the unconstrained model, or else with one answer for all.
        self.by_split = own[..., 0]
        for name in (name for name in (UNCONSTRAINED, CONSTANT) if name in self.methods):
            self.by_split = np.where(np.isnan(self.by_split), own[self.methods.index(name), :, 0], self.by_split)

    @cached_property
    def _averaging(self) -> np.ndarray:
        """From a value for each split to one for each data set."""
        in_task = np.array([[split[:2] == task for task in self.tasks] for split in self.splits])
        in_dataset = np.array([[task[0] == name for name in self.datasets] for task in self.tasks])
        return (in_task / in_task.sum(axis=0)) @ (in_dataset / in_dataset.sum(axis=0))

    @cached_property
    def by_dataset(self) -> dict[str, np.ndarray]:
        return dict(zip(self.methods, self.by_split @ self._averaging, strict=True))

    @cached_property
    def ranked(self) -> list[str]:
        return sorted(
            (name for name in self.methods if name != CONSTANT), key=lambda name: self.by_dataset[name].mean()
        )

    def difference(self, method: str, other: str) -> Estimate:
        require_known("method in this standing", other, self.methods)
        return PAIRED.estimate(self.by_dataset[method] - self.by_dataset[other])

    def p_value(self, method: str, other: str) -> float:
        return PAIRED.p_value(self.by_dataset[method] - self.by_dataset[other])

    @cached_property
    def places(self) -> list[Place]:
        return [self._place(name) for name in sorted(self.methods, key=lambda name: self.by_dataset[name].mean())]

    def _place(self, method: str) -> Place:
        index, leader, score = self.methods.index(method), self.ranked[0], self.by_dataset[method].mean()
        rivals = self.by_split[[self.methods.index(name) for name in self.ranked if name != method]]
        wins = (np.sign(rivals - self.by_split[index]).mean(axis=0) + 1) / 2 if len(rivals) else np.nan * rivals.sum(0)
        better = sum(bool(self.by_dataset[name].mean() < score - 1e-9) for name in self.ranked)
        return Place(
            method=method,
            rank=None if method == CONSTANT else 1 + better,
            score=float(score),
            behind=self.difference(method, leader),
            standing=None if method == CONSTANT else self._against_leader(method),
            win_rate=float((wins @ self._averaging).mean()),
            failed_tasks=len({self.splits[place][:2] for place in np.flatnonzero(self._failed[index])}),
            seconds=float(np.median(self._seconds[index])),
        )

    def _against_leader(self, method: str) -> str:
        if method == (leader := self.ranked[0]):
            return "leader"
        if is_behind(self.p_value(method, leader), len(self.ranked) - 1):
            return "behind"
        return "close" if self.difference(method, leader).high <= CLOSE else "undecided"

    @cached_property
    def separated(self) -> float:
        """The share of the pairs of methods that a test at 5% tells apart."""
        pairs = list(combinations(self.ranked, 2))
        return sum(self.p_value(*pair) < ALPHA for pair in pairs) / max(len(pairs), 1)

    def on_task(self, method: str, task: tuple[str, int]) -> tuple[int | None, float]:
        """Its rank and its score."""
        means = dict(zip(self.methods, self.by_split[:, self._splits_of([task])].mean(axis=1), strict=True))
        better = sum(bool(means[name] < means[method] - 1e-9) for name in self.ranked)
        return None if method == CONSTANT else 1 + better, float(means[method])

    def _splits_of(self, tasks: Collection[tuple[str, int]]) -> list[int]:
        return [place for place, split in enumerate(self.splits) if split[:2] in tasks]

    @cached_property
    def at_every_size(self) -> list[str]:
        return [name for name in self.datasets if all((name, size) in self.tasks for size in self.sizes)]

    def learning_curve(self, method: str) -> list[Estimate]:
        """On the same data sets at each size, with an interval over the splits."""
        own = self.by_split[self.methods.index(method)]
        by_size = ([own[self._splits_of([(name, size)])] for name in self.at_every_size] for size in self.sizes)
        return [OverSplits(test_size=0).estimate(np.mean(each, axis=0)) for each in by_size]

    def seconds_at(self, method: str, size: int) -> float:
        splits = self._splits_of([(name, size) for name in self.at_every_size])
        return float(np.median(self._seconds[self.methods.index(method), splits]))

    def at(self, train_rows: int) -> "Standing":
        lines = [line for line in self.scores.lines if line.train_rows == train_rows]
        return Standing(replace(self.scores, lines=lines))
