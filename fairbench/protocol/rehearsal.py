"""Trying a method on generated rows, before it gets real ones."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from fairbench.kinds.matrices import ColumnMap
from fairbench.kinds.training import Training
from fairbench.protocol.fitting import Fitted, fit_all, seed_globals
from fairbench.protocol.tuning import Assignment, own_rows, useless_nuisance, without_effect


def trial_rows(size: int = 900, n_groups: int = 2, seed: int = 1) -> Training:
    """Data on which a plain model has wide gaps, encoded as the harness would."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=size)
    shift = groups / (n_groups - 1) - 0.5
    X = rng.normal(size=(size, 4)) + np.outer(shift, [0.8, 0, 0, 0])
    y = rng.random(size) < expit(X @ [1.2, -0.9, 0.5, 0] + 1.2 * shift - 0.3)
    one_hot = range(4, 4 + n_groups)
    names = [*"abcd", *(f"group = {group}" for group in range(n_groups))]
    columns = ColumnMap(names, [0, 1, 2, 3], [one_hot], list(one_hot), list(one_hot))
    return Training(np.hstack([X, np.eye(n_groups)[groups]]), y.astype(np.int64), groups, np.ones(size), columns)


def nuisance_acting_only_under_pressure(assignment: Assignment) -> str | None:
    """A parameter that does nothing at all on trial rows may still matter on real ones, and is left to the tuning."""
    method, options = assignment.method, assignment.method.nuisance_values(assignment.model)

    def idle_at(strength: Any) -> list[str]:
        rows, settings = (
            trial_rows(300),
            [assignment.setting(strength, assignment.first_values() | each, 0) for each in options],
        )
        fits = (Fitted.of(method, each) for each in fit_all(method, rows, settings))
        return without_effect(options, [each.trained_probability(own_rows(rows)) for each in fits])

    idle = idle_at(method.no_pressure) if len(options) > 1 else []
    always_idle = idle_at(method.strengths[-1]) if idle else []
    useless = [name for name in idle if name not in always_idle]
    return useless_nuisance(useless) if useless else None


def ignores_labels(assignment: Assignment) -> bool:
    """Whether it decides alike, and not as a constant, when every training label is reversed."""
    setting, rows, decisions = (
        assignment.setting(assignment.method.no_pressure, assignment.first_values(), seed=0),
        trial_rows(),
        [],
    )
    for training in (rows, replace(trial_rows(), y=1 - rows.y)):
        fitted = Fitted.of(assignment.method, *fit_all(assignment.method, training, [setting]))
        seed_globals(0)
        decisions.append(fitted.decide(own_rows(rows)))
    return bool(np.ptp(decisions[0]) > 0 and np.array_equal(decisions[0], decisions[1]))
