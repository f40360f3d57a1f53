"""Calling a method's estimators, and distrusting what comes back."""

import random
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fairbench.errors import FitError
from fairbench.method import Method, Setting


@dataclass(frozen=True)
class Rows:
    """Encoded rows, without their labels."""

    X: Any
    groups: np.ndarray

    @classmethod
    def for_method(cls, method: Method, X: sparse.csr_array, groups: np.ndarray) -> "Rows":
        """The same values for every method: sparse where it accepts that and most entries are zero."""
        keep_sparse = method.accepts_sparse and X.nnz < 0.5 * X.shape[0] * X.shape[1]
        return cls(X if keep_sparse else X.toarray(), groups)

    def copy(self) -> "Rows":
        return Rows(self.X.copy(), self.groups.copy())


def fit_all(method: Method, rows: Rows, y: np.ndarray, settings: Sequence[Setting]) -> list[Any]:
    """A fitted estimator for each setting, or the exception that stopped it."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        if method.path is None:
            return [fit_one(method, rows, y, setting) for setting in settings]
        try:
            seed_globals(settings[0].seed)
            own = rows.copy()
            fitted = list(method.path(own.X, y.copy(), own.groups, settings))
            if len(fitted) != len(settings):
                raise FitError(f"the path returned {len(fitted)} estimators for {len(settings)} settings")
        except Exception as error:
            return [error] * len(settings)
        return fitted


def fit_one(method: Method, rows: Rows, y: np.ndarray, setting: Setting) -> Any:
    try:
        seed_globals(setting.seed)
        estimator = method.build(setting)
        own = rows.copy()  # an estimator that writes to its inputs must not spoil the next one's
        estimator.fit(own.X, y.copy(), sensitive_features=own.groups)
    except Exception as error:
        return error
    return estimator


def seed_globals(seed: int) -> None:
    """An estimator that draws from the global generators still repeats, whichever worker runs it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def is_randomised(estimator: Any) -> bool:
    return hasattr(estimator, "decision_probability")


def ask(method: Method, estimator: Any, name: str, rows: Rows) -> np.ndarray:
    extra = {"sensitive_features": rows.groups} if method.needs_group else {}
    return np.asarray(getattr(estimator, name)(rows.X, **extra), dtype=float)


def decide(method: Method, estimator: Any, rows: Rows) -> np.ndarray:
    """Each row's decision or, from a randomised classifier, its probability of being decided 1."""
    randomised = is_randomised(estimator)
    name = "decision_probability" if randomised else "predict"
    decisions = ask(method, estimator, name, rows)
    if decisions.shape != rows.groups.shape:
        raise FitError(f"{name} returned shape {decisions.shape} for {len(rows.groups)} rows")
    valid = (decisions >= 0) & (decisions <= 1) if randomised else (decisions == 0) | (decisions == 1)
    if not valid.all():
        allowed = "values from 0 to 1" if randomised else "0 and 1"
        raise FitError(f"{name} returned {decisions[~valid][0]}, but only {allowed} are allowed")
    return decisions


def label_probability(method: Method, estimator: Any, rows: Rows) -> np.ndarray:
    if not hasattr(estimator, "predict_proba"):
        raise FitError("nuisance values are chosen by log-loss, which needs predict_proba")
    probabilities = ask(method, estimator, "predict_proba", rows)
    if probabilities.shape != (len(rows.groups), 2) or not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise FitError("predict_proba must return two columns of values from 0 to 1")
    return probabilities[:, 1]
