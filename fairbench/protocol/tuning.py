"""Cross-validating a method's grids inside the training rows, and refitting on all of them.

Nothing here is ever handed a test row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit

from fairbench.kinds.training import Fold, Training
from fairbench.measures import Criterion
from fairbench.plugins.method import Method, Setting
from fairbench.plugins.model import Base, combinations
from fairbench.protocol.cutoff import Cutoff
from fairbench.protocol.fitting import Fitted, fit_all, holds_rate
from fairbench.protocol.workspace import Rows, Workspace
from fairbench.support.errors import FitError, describe, listing


@dataclass(frozen=True)
class Assignment:
    """A method, and all that it is asked to do apart from the data."""

    method: Method
    criterion: Criterion
    base: Base | None = None

    @property
    def model(self) -> str:
        return self.base.name if self.base else "logistic"

    def setting(self, strength: Any, values: Mapping[str, Any], seed: int, balanced: bool = False) -> Setting:
        aim, score = self.method.aim(self.criterion) or self.criterion, "balanced_accuracy" if balanced else "accuracy"
        base = self.base and replace(self.base, seed=seed)
        return Setting(aim.for_estimators, strength, seed, self.model, score, {**values, **self.method.params}, base)

    def first_values(self) -> dict[str, Any]:
        """Of every grid, for a trial fit."""
        return self.method.nuisance_values(self.model)[0] | self.method.grid_values()[0]

    @property
    def overfits(self) -> bool:
        return self.base.model.overfits if self.base else self.method.own_model != "logistic"


@dataclass(eq=False)
class Trial:
    """One candidate. It has either an error, or validation counts and a fitted estimator."""

    strength: Any
    params: dict[str, Any]  # from the method's grid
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


def tune(assignment: Assignment, space: Workspace) -> Tuned:
    of_base = assignment.base.model.grid if assignment.base and space.protocol.nuisance_by == "objective" else None
    options = assignment.method.nuisance_values(assignment.model, of_base)
    if assignment.base:
        given = {**options[0], **assignment.method.grid_values()[0], **assignment.method.params}
        assignment = replace(assignment, base=_tuned_base(replace(assignment.base, seed=space.seed), given, space))
    tuner = _Tuner(assignment, space)
    trials, nuisance_errors = tuner.cross_validate(options)
    tuner.fit(trials, space.training, tuner.keep)
    return Tuned(trials, nuisance_errors, assignment.base.params if assignment.base else {})


def _tuned_base(base: Base, given: Mapping[str, Any], space: Workspace) -> Base:
    """The base model with the values of its grid that have the least validation log-loss, but for those given."""
    fixed = {name: value for name, value in given.items() if name in base.model.grid}
    trials = [Trial(None, {}, values) for values in combinations(base.model.grid, fixed)]
    for trial in trials if len(trials) > 1 else ():
        try:
            for fold in space.folds:
                weights = space.score_weights(fold.training.y, fold.training.weights)
                fitted = fold.training.fit(base.having(**trial.nuisance, **fixed), weights=weights)
                trial.by_fold.append(space.log_loss(expit(fitted.scores(fold.X)), fold))
        except Exception as error:
            trial.error = describe(error)
    if (best := _first_best(trials, np.asarray)).error:
        raise FitError(f"the base model failed: {best.error}")
    return base.having(**best.nuisance)


def without_effect(options: Sequence[Mapping[str, Any]], results: Sequence[Any]) -> list[str]:
    """The parameters that have several values, and leave the results the same whatever the others are."""
    found = []
    for name in options[0]:
        by_others: dict[str, set[bytes]] = {}
        for values, result in zip(options, results, strict=True):
            by_others.setdefault(repr({**values, name: None}), set()).add(np.asarray(result).tobytes())
        if len(by_others) < len({repr(values) for values in options}) and all(len(s) == 1 for s in by_others.values()):
            found.append(name)
    return found


def useless_nuisance(names: Sequence[str]) -> str:
    return (
        f"nuisance values are compared without fairness pressure, where {listing(names)} changes nothing. To tune it "
        "together with the strength, give it as grid instead"
    )


def own_rows(training: Training) -> Rows:
    return Rows(training.X, training.groups)


class _Tuner:
    def __init__(self, assignment: Assignment, space: Workspace) -> None:
        self._assignment, self._space, self._all = assignment, space, space.training

    def cross_validate(self, options: list[dict[str, Any]]) -> tuple[list[Trial], list[str]]:
        assignment, method, protocol = self._assignment, self._assignment.method, self._space.protocol
        plain = [Trial(method.no_pressure, method.grid_values()[0], nuisance) for nuisance in options]
        best = plain[0] if len(plain) == 1 else self._by_log_loss(plain)

        def options_for(strength: Any) -> list[dict[str, Any]]:
            per_strength = protocol.nuisance_by == "objective" and strength != method.no_pressure
            return options if per_strength else [best.nuisance]

        grid = [
            [Trial(strength, params, nuisance) for nuisance in options_for(strength)]
            for strength, params in product(method.strengths, method.grid_values())
        ]
        self._validate([trial for rivals in grid for trial in rivals], self._counts)
        chosen = [
            _first_best(rivals, lambda counts: assignment.criterion.objective(counts, protocol.score))
            for rivals in grid
        ]
        others = plain + [trial for rivals in grid for trial in rivals if trial not in chosen]
        return chosen, [trial.error for trial in others if trial.error]

    def _by_log_loss(self, trials: Sequence[Trial]) -> Trial:
        self._validate(trials, self._log_loss)
        if (best := _first_best(trials, np.asarray)).error:
            raise FitError(best.error)
        alive = [trial for trial in trials if not trial.error]
        useless = without_effect([trial.nuisance for trial in alive], [trial.by_fold for trial in alive])
        if useless and self._space.protocol.nuisance_by == "log_loss":
            raise FitError(useless_nuisance(useless))
        return best

    def fit(self, trials: Sequence[Trial], training: Training, use: Callable[[Trial, Fitted], None]) -> None:
        """Fit the trials that are still alive, and hand each on or set its error."""
        assignment, space = self._assignment, self._space
        alive = [trial for trial in trials if trial.error is None]
        settings = [
            assignment.setting(trial.strength, trial.nuisance | trial.params, space.seed, space.balanced)
            for trial in alive
        ]
        for trial, estimator in zip(
            alive, fit_all(assignment.method, training, settings) if alive else (), strict=True
        ):
            try:
                use(trial, Fitted.of(assignment.method, estimator))
            except Exception as error:
                trial.error = describe(error)

    def keep(self, trial: Trial, fitted: Fitted) -> None:
        """A model that overfits scores its own rows otherwise, so its cut-off takes the share that the folds needed."""
        if trial.shares:
            everyone = self._space.everyone
            cutoff = Cutoff.at(fitted.scores(everyone), everyone.weights, float(np.mean(trial.shares)))
            fitted = replace(fitted, cutoff=cutoff)
        trial.fitted = fitted

    def _validate(self, trials: Sequence[Trial], measure: Callable[[Trial, Fitted, Fold], Any]) -> None:
        def note(fold: Fold, trial: Trial, fitted: Fitted) -> None:
            trial.by_fold.append(measure(trial, fitted, fold))

        for fold in self._space.folds:
            self.fit(trials, fold.training, partial(note, fold))

    def _counts(self, trial: Trial, fitted: Fitted, fold: Fold) -> np.ndarray:
        space, rate = self._space, self._space.rate
        held, trained = space.held[fold], space.trained[fold]
        if rate is None or holds_rate(fitted.estimator):
            return space.counts(fitted.decide(held), held)
        scores = fitted.scores(held)
        cutoff = Cutoff.at(scores, held.weights, rate)
        if self._assignment.overfits:
            rate = float(np.average(cutoff.decide(fitted.scores(trained)), weights=trained.weights))
        trial.shares.append(rate)
        return space.counts(cutoff.decide(scores), held)

    def _log_loss(self, trial: Trial, fitted: Fitted, fold: Fold) -> float:
        held = Rows(fold.X, self._all.groups[fold.held])
        p = fitted.trained_probability(held) if self._space.balanced else fitted.probability(held)
        return self._space.log_loss(p, fold)


def _first_best(trials: Sequence[Trial], loss: Callable[[np.ndarray], np.ndarray]) -> Trial:
    alive = [trial for trial in trials if trial.error is None]
    if len(alive) < 2:
        return (alive or trials)[0]
    losses = loss(np.array([trial.by_fold for trial in alive])).mean(axis=1)
    return alive[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
