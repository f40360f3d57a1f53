"""Checks that a method keeps the promises that the protocol relies on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairbench.errors import FitError, describe
from fairbench.kinds.estimator import FairClassifier, resolve
from fairbench.kinds.matrices import ColumnMap
from fairbench.kinds.training import Training
from fairbench.measures import CRITERIA
from fairbench.plugins import pickling, registry
from fairbench.plugins.accepting import as_method
from fairbench.plugins.method import Method, Setting
from fairbench.protocol.fitting import Fitted, fit_all, seed_globals
from fairbench.protocol.tuning import Task, own_rows, useless_nuisance, without_effect
from fairbench.protocol.workspace import Rows

PATH_AGREEMENT = 0.005  # the mean difference in decisions that solver tolerances may explain


class NotApplicable(Exception):
    pass


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # "passed", "failed" or "skipped"
    detail: str = ""


@dataclass(frozen=True)
class Conformance:
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status != "failed" for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(f"{c.status:8} {c.name}{': ' if c.detail else ''}{c.detail}" for c in self.checks)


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


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise FitError(problem)


class _Subject:
    def __init__(self, method: Method, n_groups: int = 2, model: str = "logistic") -> None:
        self.method, self.n_groups = method, n_groups
        used = method.model_for(model) if method.uses_base_model else None
        self.task = Task(method, CRITERIA["equalized_odds"], resolve(used, 0) if used else None)
        new = trial_rows(600, n_groups, seed=2)
        self.new = Rows(new.X, new.groups)
        self.middle = method.strengths[len(method.strengths) // 2]

    def training(self) -> Training:
        """Made anew each time, so that no fit is served from an earlier one."""
        return trial_rows(n_groups=self.n_groups)

    def setting(self, strength: Any, seed: int = 0) -> Setting:
        return self.task.setting(strength, self.task.first_values(), seed)

    def fit(self, strength: Any, seed: int = 0, training: Training | None = None) -> Fitted:
        alone = as_method(replace(self.method, path=None))
        return Fitted.of(self.method, *fit_all(alone, training or self.training(), [self.setting(strength, seed)]))

    def decide(self, fitted: Fitted, rows: Rows | None = None) -> np.ndarray:
        seed_globals(0)
        return fitted.decide(rows or self.new)

    def outputs(self, fitted: Fitted) -> np.ndarray:
        """All that can be observed of a fit, so that small differences show."""
        names = [
            name for name in ("predict", "decision_probability", "predict_proba") if hasattr(fitted.estimator, name)
        ]
        return np.concatenate([fitted.ask(name, self.new).ravel() for name in names])


def _output(subject: _Subject) -> None:
    fitted = subject.fit(subject.middle)
    subject.decide(fitted)
    labels = fitted.ask("predict", subject.new)
    _require(
        labels.shape == subject.new.groups.shape and np.isin(labels, (0, 1)).all(), "predict must give one 0 or 1 a row"
    )
    if len(subject.method.nuisance_values(subject.task.model)) > 1:
        fitted.trained_probability(subject.new)


def _inputs_unmodified(subject: _Subject) -> None:
    method, setting = subject.method, subject.setting(subject.middle)
    rows, intact, new = subject.training(), subject.training(), Rows(subject.new.X.copy(), subject.new.groups.copy())
    estimator = method.build(setting)
    if isinstance(estimator, FairClassifier):
        estimator = subject.fit(subject.middle, training=rows).estimator
    else:
        estimator.fit(rows.X, rows.y, sensitive_features=rows.groups)
    if method.path:
        list(method.path(rows.X, rows.y, rows.groups, [setting]))
    asked = "decision_probability" if hasattr(estimator, "decision_probability") else "predict"
    getattr(estimator, asked)(new.X, **({"sensitive_features": new.groups} if method.needs_group else {}))
    given = {
        "X in fit": (rows.X, intact.X),
        "y": (rows.y, intact.y),
        "sensitive_features in fit": (rows.groups, intact.groups),
        "the weights": (rows.weights, intact.weights),
        "X in predict": (new.X, subject.new.X),
        "sensitive_features in predict": (new.groups, subject.new.groups),
    }
    for name, (after, before) in given.items():
        _require(np.array_equal(after, before), f"{name} was changed")


def _seeds_repeat(subject: _Subject) -> None:
    first, second = (subject.outputs(subject.fit(subject.middle, seed=7)) for _ in range(2))
    _require(np.array_equal(first, second), "two fits with one seed differ; draw all randomness from the seed")


def _seeds_matter(subject: _Subject) -> None:
    strongest = subject.method.strengths[-1]
    fitted = subject.fit(strongest)
    draws = fitted.gives_chances and (np.minimum(p := subject.decide(fitted), 1 - p)).sum() > 10
    if not (subject.method.seeded or draws):
        raise NotApplicable("it is not declared as seeded, and gives no chances")

    def differs(strength: Any) -> bool:
        first, second = (subject.outputs(subject.fit(strength, seed)) for seed in (0, 1))
        return not np.array_equal(first, second)

    # The strongest fit may give everyone the same answer, whatever the seed.
    _require(differs(strongest) or differs(subject.middle), "another seed changes nothing")


def _rows_independent(subject: _Subject) -> None:
    fitted = subject.fit(subject.middle)
    if fitted.draws_unannounced(subject.new):
        raise NotApplicable(
            "it decides at random, and is scored by one draw; decision_probability would spare it that noise"
        )
    together = subject.decide(fitted)
    X, groups = subject.new.X, subject.new.groups
    for rows in (np.arange(len(X))[::-1], np.flatnonzero(X[:, 0] > 0), np.flatnonzero(groups == 1), np.arange(1)):
        _require(
            np.allclose(subject.decide(fitted, Rows(X[rows], groups[rows])), together[rows], atol=1e-6),
            "a row's decision depends on the other rows; if it is random, expose decision_probability",
        )


def _strength_matters(subject: _Subject) -> None:
    ends = {subject.method.no_pressure, subject.method.strengths[-1]}
    if len(ends) < 2:
        raise NotApplicable("it has no strength")
    least, most = (subject.decide(subject.fit(strength)) for strength in ends)
    _require(not np.allclose(least, most), "the least and the most pressure give the same decisions")


def _nuisance_matters(subject: _Subject) -> None:
    task, options = subject.task, subject.method.nuisance_values(subject.task.model)
    if len(options) < 2:
        raise NotApplicable("it has no nuisance values")
    _require(not (problem := nuisance_acting_only_under_pressure(task)), str(problem))


def nuisance_acting_only_under_pressure(task: Task) -> str | None:
    """A parameter that does nothing at all on trial rows may still matter on real ones, and is left to the tuning."""
    method, options = task.method, task.method.nuisance_values(task.model)

    def idle_at(strength: Any) -> list[str]:
        rows, settings = trial_rows(300), [task.setting(strength, task.first_values() | each, 0) for each in options]
        fits = (Fitted.of(method, each) for each in fit_all(method, rows, settings))
        return without_effect(options, [each.trained_probability(own_rows(rows)) for each in fits])

    idle = idle_at(method.no_pressure) if len(options) > 1 else []
    always_idle = idle_at(method.strengths[-1]) if idle else []
    useless = [name for name in idle if name not in always_idle]
    return useless_nuisance(useless) if useless else None


def _path_equals_fits(subject: _Subject) -> None:
    method = subject.method
    if not (method.path or isinstance(method.build(subject.setting(subject.middle)), FairClassifier)):
        raise NotApplicable("it has no path")
    along = fit_all(method, subject.training(), [subject.setting(strength) for strength in method.strengths])
    for strength, estimator in zip(method.strengths, along, strict=True):
        fitted = Fitted.of(method, estimator)
        if method.exact_path:
            difference = np.abs(subject.decide(fitted) - subject.decide(subject.fit(strength))).mean()
            _require(difference <= PATH_AGREEMENT, f"at strength {strength}, {difference:.1%} of the decisions differ")
    if not method.exact_path:
        raise NotApplicable("its path runs, and does not claim to be exact")


def _sparse_equals_dense(subject: _Subject) -> None:
    if not subject.method.accepts_sparse:
        raise NotApplicable("it is given dense matrices only")
    strength = subject.middle if subject.method.exact_path else subject.method.strengths[0]
    training = subject.training()
    fitted = subject.fit(strength, training=replace(training, X=sparse.csr_array(training.X)))
    from_sparse = subject.decide(fitted, Rows(sparse.csr_array(subject.new.X), subject.new.groups))
    difference = np.abs(from_sparse - subject.decide(subject.fit(strength)))
    _require(difference.mean() <= PATH_AGREEMENT, f"{difference.mean():.1%} of the decisions differ")


def _three_groups(subject: _Subject) -> None:
    _output(_Subject(subject.method, n_groups=3))


def _other_base_model(subject: _Subject) -> None:
    if not subject.method.uses_base_model:
        raise NotApplicable("it takes no base model")
    _output(_Subject(subject.method, model="mlp"))


def _survives_saving(subject: _Subject) -> None:
    fitted = subject.fit(subject.middle)
    copy = pickling.loads(pickling.dumps(fitted)[0])
    _require(np.allclose(subject.decide(copy), subject.decide(fitted)), "a pickled copy decides otherwise")


CHECKS: dict[str, Callable[[_Subject], None]] = {
    "output shape and range": _output,
    "inputs unmodified": _inputs_unmodified,
    "seeds repeat": _seeds_repeat,
    "seeds matter": _seeds_matter,
    "rows independent": _rows_independent,
    "strength has an effect": _strength_matters,
    "nuisance has an effect": _nuisance_matters,
    "path equals single fits": _path_equals_fits,
    "sparse equals dense": _sparse_equals_dense,
    "three groups": _three_groups,
    "another base model": _other_base_model,
    "survives saving": _survives_saving,
}


def check(method: Any) -> Conformance:
    """Check an installed name, a Method or an estimator. In a test: `assert fairbench.check(METHOD)`."""
    subject = _Subject(registry.load(method) if isinstance(method, str) else as_method(method))
    checks = []
    for name, run_check in CHECKS.items():
        try:
            with threadpool_limits(1):
                run_check(subject)
            checks.append(Check(name, "passed"))
        except NotApplicable as reason:
            checks.append(Check(name, "skipped", str(reason)))
        except Exception as error:
            checks.append(Check(name, "failed", describe(error)))
    return Conformance(checks)
