"""The standing: mean frontier scores over splits, then sizes, then data sets. The data sets are the sample."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from fairbench.inference.statistics import ALPHA, Estimate, OverDataSets, OverSplits
from fairbench.standings.scores import Scores
from fairbench.store.records import CONSTANT
from fairbench.support.errors import require_known

PAIRED = OverDataSets()
CLOSE = 0.01  # how far behind a method may be and share the lead


def is_behind(p_value: Any, rivals: int) -> Any:
    """The test is one-sided, and allows for the leader having been picked among all rivals."""
    return p_value / 2 < ALPHA / rivals


@dataclass(frozen=True)
class Place:
    method: str
    rank: int | None  # the constant has none, nor has a method that failed on half of the tasks
    score: float
    behind: Estimate  # its score less the leader's
    standing: str | None  # "leader", "close", "undecided" or "behind"
    win_rate: float
    failed_tasks: int
    seconds: float


def _with_failures_last(scores: np.ndarray) -> np.ndarray:
    """One task's scores by (method, split), with the worst method's in place of a failure, so that it never pays."""
    failed = np.isnan(scores).any(axis=1)
    if failed.all():
        return scores
    worst = scores[~failed][scores[~failed].mean(axis=1).argmax()]
    return np.where(failed[:, None], worst, scores)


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
        self.failed, self._seconds = np.isnan(own[..., 0]), own[..., 1]
        self.by_split = own[..., 0]
        for task in self.tasks:
            splits = self._splits_of([task])
            self.by_split[:, splits] = _with_failures_last(self.by_split[:, splits])

    def failed_tasks(self, method: str) -> set[tuple[str, int]]:
        return {self.splits[place][:2] for place in np.flatnonzero(self.failed[self.methods.index(method)])}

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
        reliable = [name for name in self.methods if 2 * len(self.failed_tasks(name)) < len(self.tasks)]
        return sorted((name for name in reliable if name != CONSTANT), key=self._order)

    def _order(self, method: str) -> tuple[float, int]:
        return self.by_dataset[method].mean(), len(self.failed_tasks(method))

    def difference(self, method: str, other: str) -> Estimate:
        require_known("method in this standing", other, self.methods)
        return PAIRED.estimate(self.by_dataset[method] - self.by_dataset[other])

    def p_value(self, method: str, other: str) -> float:
        return PAIRED.p_value(self.by_dataset[method] - self.by_dataset[other])

    @cached_property
    def places(self) -> list[Place]:
        placed = sorted((name for name in self.methods if name in (*self.ranked, CONSTANT)), key=self._order)
        return [self._place(name) for name in dict.fromkeys([*placed, *self.methods])]

    def _place(self, method: str) -> Place:
        score, is_ranked = self.by_dataset[method].mean(), method in self.ranked
        better = sum(bool(self.by_dataset[name].mean() < score - 1e-9) for name in self.ranked)
        return Place(
            method=method,
            rank=1 + better if is_ranked else None,
            score=float(score),
            behind=self.difference(method, self.leader),
            standing=self._against_leader(method) if is_ranked else None,
            win_rate=self._win_rate(method),
            failed_tasks=len(self.failed_tasks(method)),
            seconds=float(np.median(self._seconds[self.methods.index(method)])),
        )

    @property
    def leader(self) -> str:
        """The constant stands in where every method failed."""
        return self.ranked[0] if self.ranked else CONSTANT

    def _win_rate(self, method: str) -> float:
        rivals = [self.methods.index(name) for name in self.ranked if name != method]
        if not rivals:
            return np.nan
        scores = np.where(self.failed, np.inf, self.by_split)
        own = scores[self.methods.index(method)]
        wins = (own < scores[rivals]) + (own == scores[rivals]) / 2
        return float((wins.mean(axis=0) @ self._averaging).mean())

    def _against_leader(self, method: str) -> str:
        if method == (leader := self.leader):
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
        is_ranked = method in self.ranked and task not in self.failed_tasks(method)
        return 1 + better if is_ranked else None, float(means[method])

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
