"""Cross-validating a method's grids inside the training rows, and refitting on all of them.

Nothing here is ever handed a test row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fairbench import measures
from fairbench.errors import FitError, describe
from fairbench.kinds.training import Fold, Training
from fairbench.plugins.method import Method, Setting
from fairbench.plugins.model import Base, combinations
from fairbench.protocol.cutoff import Cutoff
from fairbench.protocol.fitting import Fitted, fit_all, holds_rate
from fairbench.protocol.workspace import Rows, Workspace


@dataclass(frozen=True)
class Task:
    """A method, and all that it is asked to do apart from the data."""

    method: Method
    criterion: str
    base: Base | None = None
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return self.base.name if self.base else "logistic"

    def nuisance_values(self, with_base: bool = False) -> list[dict[str, Any]]:
        """Every combination from the grid. A parameter that a suite file fixes is not tuned."""
        grid = {**(self.base.model.grid if self.base and with_base else {}), **self.method.nuisance_grid(self.model)}
        return combinations({name: values for name, values in grid.items() if name not in self.params})

    def setting(self, strength: Any, nuisance: Mapping[str, Any], seed: int, balanced: bool = False) -> Setting:
        criterion, score = (
            self.method.aim(self.criterion) or self.criterion,
            ("balanced_" if balanced else "") + "accuracy",
        )
        base = self.base and replace(self.base, seed=seed)
        return Setting(criterion, strength, seed, self.model, score, {**nuisance, **self.params}, base)

    @property
    def overfits(self) -> bool:
        return self.base.model.overfits if self.base else self.method.own_model != "logistic"

    @property
    def no_pressure(self) -> Any:
        return self.method.strengths[0] if self.method.no_pressure is None else self.method.no_pressure


@dataclass(eq=False)
class Trial:
    """One strength. It has either an error, or validation counts and a fitted estimator."""

    strength: Any
    nuisance: dict[str, Any]
    by_fold: list[Any] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)  # of its own training rows above each fold's cut-off
    fitted: Fitted | None = None
    error: str | None = None


@dataclass(frozen=True)
class Tuned:
    trials: list[Trial]
    nuisance_errors: list[str]
    base_params: Mapping[str, Any]


def tune(task: Task, space: Workspace) -> Tuned:
    options = task.nuisance_values(with_base=space.protocol.nuisance_by == "objective")
    if task.base:
        base = space.tuned(replace(task.base, seed=space.seed), {**options[0], **task.params})
        task = replace(task, base=base)
    tuner = _Tuner(task, space)
    trials, nuisance_errors = tuner.cross_validate(options)
    tuner.fit(trials, space.training, tuner.keep)
    return Tuned(trials, nuisance_errors, task.base.params if task.base else {})


def own_rows(training: Training) -> Rows:
    return Rows(training.X, training.groups)


class _Tuner:
    def __init__(self, task: Task, space: Workspace) -> None:
        self._task, self._space, self._all = task, space, space.training

    def cross_validate(self, options: list[dict[str, Any]]) -> tuple[list[Trial], list[str]]:
        task, protocol = self._task, self._space.protocol
        plain = [Trial(task.no_pressure, nuisance) for nuisance in options]
        best = plain[0]
        if len(plain) > 1:
            self._validate(plain, self._log_loss)
            best = _first_best(plain, lambda losses: losses)
            if best.error:
                raise FitError(best.error)

        def options_for(strength: Any) -> list[dict[str, Any]]:
            per_strength = protocol.nuisance_by == "objective" and strength != task.no_pressure
            return options if per_strength else [best.nuisance]

        grid = [[Trial(strength, nuisance) for nuisance in options_for(strength)] for strength in task.method.strengths]
        self._validate([trial for rivals in grid for trial in rivals], self._counts)
        chosen = [
            _first_best(rivals, lambda counts: measures.objective(counts, task.criterion, protocol.score))
            for rivals in grid
        ]
        others = plain + [trial for rivals in grid for trial in rivals if trial not in chosen]
        return chosen, [trial.error for trial in others if trial.error]

    def fit(self, trials: Sequence[Trial], training: Training, use: Callable[[Trial, Fitted], None]) -> None:
        """Fit the trials that are still alive, and hand each on or set its error."""
        task, space = self._task, self._space
        alive = [trial for trial in trials if trial.error is None]
        settings = [task.setting(trial.strength, trial.nuisance, space.seed, space.balanced) for trial in alive]
        for trial, estimator in zip(alive, fit_all(task.method, training, settings) if alive else (), strict=True):
            try:
                use(trial, Fitted.of(task.method, estimator))
            except Exception as error:
                trial.error = describe(error)

    def keep(self, trial: Trial, fitted: Fitted) -> None:
        """A model that overfits scores its own rows otherwise, so its cut-off takes the share that the folds needed."""
        if trial.shares:
            cutoff = Cutoff.at(fitted.scores(own_rows(self._all)), self._all.weights, float(np.mean(trial.shares)))
            fitted = replace(fitted, cutoff=cutoff)
        trial.fitted = fitted

    def _validate(self, trials: Sequence[Trial], measure: Callable[[Trial, Fitted, Fold], Any]) -> None:
        def note(fold: Fold, trial: Trial, fitted: Fitted) -> None:
            trial.by_fold.append(measure(trial, fitted, fold))

        for fold in self._space.folds:
            self.fit(trials, fold.training, partial(note, fold))

    def _counts(self, trial: Trial, fitted: Fitted, fold: Fold) -> np.ndarray:
        held, rate = Rows(fold.X, self._all.groups[fold.held]), self._all.rate
        if rate is None or holds_rate(fitted.estimator):
            return self._space.counts(fitted.decide(held), fold.held)
        scores = fitted.scores(held)
        cutoff = Cutoff.at(scores, self._all.weights[fold.held], rate)
        if self._task.overfits:
            above = cutoff.decide(fitted.scores(own_rows(fold.training)))
            rate = float(np.average(above, weights=fold.training.weights))
        trial.shares.append(rate)
        return self._space.counts(cutoff.decide(scores), fold.held)

    def _log_loss(self, trial: Trial, fitted: Fitted, fold: Fold) -> float:
        held, y = Rows(fold.X, self._all.groups[fold.held]), self._all.y[fold.held]
        p = fitted.trained_probability(held) if self._space.balanced else fitted.probability(held)
        losses = -np.log(np.clip(np.where(y == 1, p, 1 - p), 1e-15, None))
        return float(np.average(losses, weights=self._space.score_weights(y, self._all.weights[fold.held])))


def _first_best(trials: Sequence[Trial], loss: Callable[[np.ndarray], np.ndarray]) -> Trial:
    alive = [trial for trial in trials if trial.error is None]
    if len(alive) < 2:
        return (alive or trials)[0]
    losses = loss(np.array([trial.by_fold for trial in alive])).mean(axis=1)
    return alive[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
