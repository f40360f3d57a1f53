"""A grid that starts too late or ends too early handicaps its method."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from fairbench import measures
from fairbench.kinds.accepting import load_method
from fairbench.kinds.matrices import ColumnMap
from fairbench.kinds.training import Training
from fairbench.protocol.fitting import Fitted, fit_all
from fairbench.protocol.tuning import own_rows
from helpers import BUILT_IN, task_of

TUNED = [name for name in BUILT_IN if len(load_method(name).strengths) > 1]
# Their last strength is the most that the method's definition allows.
BOUNDED = ("hardt", "zafar", "feldman-repair", "correlation-remover", "minimax", "pleiss")
FURTHER = {"decoupled": 0.97, "reject-option": 0.5}
GAPS = {"small": 0.3, "large": 2.0}


@cache
def rows(size):
    rng = np.random.default_rng(0)
    groups = (rng.random(3000) < 0.35).astype(int)
    X = rng.normal(size=(3000, 4)) + GAPS[size] * np.outer(groups - 0.35, [0.6, 0, 0, 1])
    y = (rng.random(3000) < expit(X @ [1.5, -1, 0.5, 0] + GAPS[size] * (groups - 0.35) - 0.5)).astype(np.int64)
    columns = ColumnMap([*"abcdef"], [0, 1, 2, 3], [range(4, 6)], [4, 5], [4, 5])
    return Training(np.hstack([X, np.eye(2)[groups]]), y, groups, np.ones(3000), columns)


def counts_along(task, training, strengths):
    fits = fit_all(task.method, training, [task.setting(each, task.first_values(), 0) for each in strengths])
    decisions = [
        Fitted.of(task.method, fit).decide(own_rows(training)) for fit in fits if not isinstance(fit, Exception)
    ]
    return np.array([measures.confusion_counts(each, training.y, training.groups, 2) for each in decisions])


@pytest.mark.parametrize("size", GAPS)
@pytest.mark.parametrize("name", TUNED)
def test_a_grid_runs_from_no_effect_until_the_gap_stops_falling(name, size):
    task, training = task_of(name), rows(size)
    first, *_, last = strengths = task.method.strengths
    further = [] if name in BOUNDED else [FURTHER.get(name, type(last)(3 * last if last > first else last / 3))]
    counts = counts_along(task, training, [*strengths, *further])
    gaps = task.method.aim(task.criterion).costs(counts).sum(axis=0)
    assert gaps[: len(strengths)].min() <= gaps.min() + 0.02

    if name in ("feldman-repair", "correlation-remover"):  # they leave the group's own columns out at every strength
        training = replace(training, X=training.X * [1, 1, 1, 1, 0, 0])
    plain = counts_along(task_of("unconstrained", model=task.model), training, [None])[0]
    assert measures.score(counts[0], "accuracy") >= measures.score(plain, "accuracy") - 0.005
