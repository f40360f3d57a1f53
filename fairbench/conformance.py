"""Checks that a method keeps the promises that the protocol relies on."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairbench import registry
from fairbench.errors import FitError, describe
from fairbench.method import Method, Setting
from fairbench.protocol.fitting import Rows, ask, decide, fit_all, fit_one, is_randomised, label_probability
from fairbench.protocol.settings import Protocol
from fairbench.protocol.tuning import Task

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
        return "\n".join(f"{c.status:8} {c.name}{': ' * bool(c.detail)}{c.detail}" for c in self.checks)


def _biased_rows(size: int, n_groups: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Data on which a plain model has wide gaps, encoded as the harness would."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=size)
    shift = groups / (n_groups - 1) - 0.5
    X = rng.normal(size=(size, 4)) + np.outer(shift, [0.8, 0, 0, 0])
    y = rng.random(size) < expit(X @ [1.2, -0.9, 0.5, 0] + 1.2 * shift - 0.3)
    return np.hstack([X, np.eye(n_groups)[groups]]), y.astype(np.int64), groups


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise FitError(problem)


class _Subject:
    def __init__(self, method: Method, n_groups: int = 2) -> None:
        self.method = method
        self.task = Task(method, Protocol(), "equalized_odds")
        X, self.y, groups = _biased_rows(900, n_groups, seed=1)
        self.train = Rows(X, groups)
        X, _, groups = _biased_rows(600, n_groups, seed=2)
        self.new = Rows(X, groups)
        self.middle = method.strengths[len(method.strengths) // 2]

    def setting(self, strength: Any, seed: int = 0) -> Setting:
        return self.task.setting(strength, self.task.nuisance_values()[0], seed)

    def fit(self, strength: Any, seed: int = 0, rows: Rows | None = None) -> Any:
        fitted = fit_one(self.method, rows or self.train, self.y, self.setting(strength, seed))
        if isinstance(fitted, Exception):
            raise fitted
        return fitted

    def decide(self, estimator: Any, rows: Rows | None = None) -> np.ndarray:
        return decide(self.method, estimator, (rows or self.new).copy())

    def outputs(self, estimator: Any) -> np.ndarray:
        """All that can be observed of a fit, so that small differences show."""
        names = [name for name in ("predict", "decision_probability", "predict_proba") if hasattr(estimator, name)]
        return np.concatenate([ask(self.method, estimator, name, self.new.copy()).ravel() for name in names])


def _output(subject: _Subject) -> None:
    estimator = subject.fit(subject.middle)
    subject.decide(estimator)
    labels = ask(subject.method, estimator, "predict", subject.new.copy())
    _require(
        labels.shape == subject.new.groups.shape and np.isin(labels, (0, 1)).all(), "predict must give one 0 or 1 a row"
    )
    if len(subject.task.nuisance_values()) > 1:
        label_probability(subject.method, estimator, subject.new.copy())


def _inputs_unmodified(subject: _Subject) -> None:
    method, setting = subject.method, subject.setting(subject.middle)
    rows, y, new = subject.train.copy(), subject.y.copy(), subject.new.copy()
    estimator = method.build(setting)
    estimator.fit(rows.X, y, sensitive_features=rows.groups)
    if method.path:
        list(method.path(rows.X, y, rows.groups, [setting]))
    decide(method, estimator, new)
    given = {
        "X in fit": (rows.X, subject.train.X),
        "y": (y, subject.y),
        "sensitive_features in fit": (rows.groups, subject.train.groups),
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
    estimator = subject.fit(strongest)
    draws = is_randomised(estimator) and (np.minimum(p := subject.decide(estimator), 1 - p)).sum() > 10
    if not (subject.method.seeded or draws):
        raise NotApplicable("it is not declared as seeded, and decides without chance")
    other = subject.fit(strongest, seed=1)
    _require(not np.array_equal(subject.outputs(estimator), subject.outputs(other)), "another seed changes nothing")


def _rows_independent(subject: _Subject) -> None:
    estimator = subject.fit(subject.middle)
    together = subject.decide(estimator)
    X, groups = subject.new.X, subject.new.groups
    for rows in (np.arange(len(X))[::-1], np.flatnonzero(X[:, 0] > 0), np.flatnonzero(groups == 1), np.arange(1)):
        _require(
            np.allclose(subject.decide(estimator, Rows(X[rows], groups[rows])), together[rows], atol=1e-6),
            "a row's decision depends on the other rows; if it is random, expose decision_probability",
        )


def _strength_matters(subject: _Subject) -> None:
    method = subject.method
    ends = {method.strengths[0] if method.no_pressure is None else method.no_pressure, method.strengths[-1]}
    if len(ends) < 2:
        raise NotApplicable("it has no strength")
    least, most = (subject.decide(subject.fit(strength)) for strength in ends)
    _require(not np.allclose(least, most), "the least and the most pressure give the same decisions")


def _path_equals_fits(subject: _Subject) -> None:
    method = subject.method
    if not method.path:
        raise NotApplicable("it has no path")
    along = fit_all(method, subject.train, subject.y, [subject.setting(strength) for strength in method.strengths])
    for strength, estimator in zip(method.strengths, along, strict=True):
        if isinstance(estimator, Exception):
            raise estimator
        if method.exact_path:
            difference = np.abs(subject.decide(estimator) - subject.decide(subject.fit(strength))).mean()
            _require(difference <= PATH_AGREEMENT, f"at strength {strength}, {difference:.1%} of the decisions differ")
    if not method.exact_path:
        raise NotApplicable("its path runs, and does not claim to be exact")


def _sparse_equals_dense(subject: _Subject) -> None:
    if not subject.method.accepts_sparse:
        raise NotApplicable("it is given dense matrices only")
    strength = subject.method.strengths[0]
    train, new = (Rows(sparse.csr_array(rows.X), rows.groups) for rows in (subject.train, subject.new))
    difference = np.abs(subject.decide(subject.fit(strength, rows=train), new) - subject.decide(subject.fit(strength)))
    _require(difference.mean() <= PATH_AGREEMENT, f"{difference.mean():.1%} of the decisions differ")


def _three_groups(subject: _Subject) -> None:
    _output(_Subject(subject.method, n_groups=3))


def _survives_saving(subject: _Subject) -> None:
    estimator = subject.fit(subject.middle)
    copy = pickle.loads(cloudpickle.dumps(estimator))
    _require(np.allclose(subject.decide(copy), subject.decide(estimator)), "a pickled copy decides otherwise")


CHECKS: dict[str, Callable[[_Subject], None]] = {
    "output shape and range": _output,
    "inputs unmodified": _inputs_unmodified,
    "seeds repeat": _seeds_repeat,
    "seeds matter": _seeds_matter,
    "rows independent": _rows_independent,
    "strength has an effect": _strength_matters,
    "path equals single fits": _path_equals_fits,
    "sparse equals dense": _sparse_equals_dense,
    "three groups": _three_groups,
    "survives saving": _survives_saving,
}


def check(method: Any) -> Conformance:
    """Check an installed name, a Method or an estimator. In a test: `assert fairbench.check(METHOD)`."""
    subject = _Subject(registry.load(method) if isinstance(method, str) else registry.as_method(method))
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
