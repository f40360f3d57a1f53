"""Cross-validating a method's grids inside the training rows, and refitting on all of them.

Nothing here is ever handed a test row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from fairbench import metrics
from fairbench.data.dataset import Dataset
from fairbench.errors import FitError, describe
from fairbench.method import Method, Setting
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.fitting import Rows, decide, fit_all, label_probability
from fairbench.protocol.settings import Protocol
from fairbench.protocol.splits import Fold


@dataclass(frozen=True)
class Task:
    """A method, and all that it is asked to do apart from the data."""

    method: Method
    protocol: Protocol
    criterion: str
    model: str = "logistic"
    params: Mapping[str, Any] = field(default_factory=dict)

    def nuisance_values(self) -> list[dict[str, Any]]:
        """Every combination from the grid. A parameter that a suite file fixes is not tuned."""
        grid = self.method.nuisance_grid(self.model)
        tuned = {name: values for name, values in grid.items() if name not in self.params}
        return [dict(zip(tuned, values, strict=True)) for values in product(*tuned.values())]

    def setting(self, strength: Any, nuisance: Mapping[str, Any], seed: int) -> Setting:
        criterion = self.method.aim(self.criterion) or self.criterion
        return Setting(criterion, strength, seed, self.model, self.protocol.score, {**nuisance, **self.params})


@dataclass
class Trial:
    """One strength. It has either an error, or validation counts and an estimator."""

    strength: Any
    nuisance: dict[str, Any]
    by_fold: np.ndarray | None = None
    estimator: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Tuned:
    encoder: Encoder
    trials: list[Trial]
    nuisance_errors: list[str]


class _Validator:
    """The encoded folds, shared by every candidate."""

    def __init__(self, task: Task, dataset: Dataset, folds: Sequence[Fold], seed: int) -> None:
        self.task, self.seed, self.n_groups = task, seed, dataset.n_groups
        self.folds = []
        for fit, held in folds:
            encoder = Encoder.fit(dataset.features.take(fit), task.protocol)
            parts = [encoder.transform(dataset.features.take(rows)) for rows in (fit, held)]
            self.folds.append(
                [(X, dataset.groups[rows], dataset.y[rows]) for X, rows in zip(parts, (fit, held), strict=True)]
            )

    def run(self, trials: Sequence[Trial], measure: Callable[[Any, Rows, np.ndarray], Any]) -> None:
        """Set each trial's measure on every fold, or its error."""
        method = self.task.method
        results: dict[int, list[Any]] = {id(trial): [] for trial in trials}
        for (X, groups, y), (held_X, held_groups, held_y) in self.folds:
            alive = [trial for trial in trials if trial.error is None]
            if not alive:
                return
            settings = [self.task.setting(trial.strength, trial.nuisance, self.seed) for trial in alive]
            fitted = fit_all(method, Rows.for_method(method, X, groups), y, settings)
            held = Rows.for_method(method, held_X, held_groups)
            for trial, estimator in zip(alive, fitted, strict=True):
                try:
                    if isinstance(estimator, Exception):
                        raise estimator
                    results[id(trial)].append(measure(estimator, held.copy(), held_y))
                except Exception as error:
                    trial.error = describe(error)
        for trial in trials:
            trial.by_fold = np.array(results[id(trial)])

    def counts(self, estimator: Any, rows: Rows, y: np.ndarray) -> np.ndarray:
        return metrics.confusion_counts(decide(self.task.method, estimator, rows), y, rows.groups, self.n_groups)

    def log_loss(self, estimator: Any, rows: Rows, y: np.ndarray) -> float:
        p = label_probability(self.task.method, estimator, rows)
        losses = -np.log(np.clip(np.where(y == 1, p, 1 - p), 1e-15, None))
        balanced = self.task.protocol.score == "balanced_accuracy"
        return float(np.average(losses, weights=metrics.balancing_weights(y, np.ones(len(y))) if balanced else None))

    def objective(self, by_fold: np.ndarray) -> np.ndarray:
        return metrics.objective(by_fold, self.task.criterion, self.task.protocol.score)


def tune(task: Task, dataset: Dataset, train: np.ndarray, folds: Sequence[Fold], seed: int) -> Tuned:
    trials, nuisance_errors = _cross_validate(_Validator(task, dataset, folds, seed))
    features = dataset.features.take(train)
    encoder = Encoder.fit(features, task.protocol)
    if alive := [trial for trial in trials if trial.error is None]:
        rows = Rows.for_method(task.method, encoder.transform(features), features.groups)
        settings = [task.setting(trial.strength, trial.nuisance, seed) for trial in alive]
        for trial, fitted in zip(alive, fit_all(task.method, rows, dataset.y[train], settings), strict=True):
            if isinstance(fitted, Exception):
                trial.error = describe(fitted)
            else:
                trial.estimator = fitted
    return Tuned(encoder, trials, nuisance_errors)


def _cross_validate(validator: _Validator) -> tuple[list[Trial], list[str]]:
    task = validator.task
    method = task.method
    options = task.nuisance_values()
    no_pressure = method.strengths[0] if method.no_pressure is None else method.no_pressure

    plain = [Trial(no_pressure, nuisance) for nuisance in options]
    best = plain[0]
    if len(plain) > 1:
        validator.run(plain, validator.log_loss)
        best = _first_best(plain, lambda losses: losses)
        if best.error:
            raise FitError(best.error)

    def options_for(strength: Any) -> list[dict[str, Any]]:
        per_strength = task.protocol.nuisance_by == "objective" and strength != no_pressure
        return options if per_strength else [best.nuisance]

    grid = [[Trial(strength, nuisance) for nuisance in options_for(strength)] for strength in method.strengths]
    validator.run([trial for rivals in grid for trial in rivals], validator.counts)
    chosen = [_first_best(rivals, validator.objective) for rivals in grid]
    others = plain + [trial for rivals, kept in zip(grid, chosen, strict=True) for trial in rivals if trial is not kept]
    return chosen, [trial.error for trial in others if trial.error]


def _first_best(trials: Sequence[Trial], loss: Callable[[np.ndarray], np.ndarray]) -> Trial:
    alive = [trial for trial in trials if trial.error is None]
    if len(alive) < 2:
        return (alive or trials)[0]
    losses = loss(np.array([trial.by_fold for trial in alive])).mean(axis=1)
    return alive[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
