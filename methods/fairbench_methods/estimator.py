"""What the built-in estimators share: checking input, and fitting a whole grid in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from fairbench import FitError, Method, Setting
from fairbench.errors import listing
from fairbench.method import CRITERIA, SCORES
from fairbench.metrics import balancing_weights

L2_GRID = (0.03, 0.3, 3.0, 30.0, 300.0)


@dataclass(frozen=True)
class Training:
    """Checked training rows. Labels are 0 and 1, and groups are 0 to k - 1."""

    X: Any
    y: np.ndarray
    groups: np.ndarray
    classes: np.ndarray
    group_names: np.ndarray
    columns: list[Any] | None

    @classmethod
    def check(cls, X: Any, y: Any, sensitive_features: Any) -> "Training":
        matrix = as_matrix(X)
        classes, labels = np.unique(_one_per_row(y, matrix, "y"), return_inverse=True)
        if len(classes) != 2:
            raise ValueError(f"y must hold two labels, but holds {listing(classes, most=5)}")
        names, groups = np.unique(_one_per_row(sensitive_features, matrix, "sensitive_features"), return_inverse=True)
        return cls(matrix, labels, groups, classes, names, list(X.columns) if hasattr(X, "columns") else None)

    @property
    def n_groups(self) -> int:
        return len(self.group_names)

    def row_weights(self, balanced: bool) -> np.ndarray:
        return balancing_weights(self.y, np.ones(len(self.y))) if balanced else np.ones(len(self.y))

    def compared_rows(self, criterion: str) -> list[np.ndarray]:
        """For each rate of the criterion, a mask of the rows that it is measured on."""
        if criterion not in CRITERIA:
            raise ValueError(f"criterion is {criterion!r}, but must be one of {listing(CRITERIA)}")
        masks = {"fpr": self.y == 0, "fnr": self.y == 1, "parity": np.ones(len(self.y), dtype=bool)}
        for rate in CRITERIA[criterion]:
            sizes = np.bincount(self.groups[masks[rate]], minlength=self.n_groups)
            if not sizes.all():
                raise FitError(f"group {self.group_names[sizes.argmin()]} has no row on which to measure {rate}")
        return [masks[rate] for rate in CRITERIA[criterion]]


def as_matrix(X: Any) -> Any:
    # scikit-learn's check takes longer than a small fit, so what is already in shape bypasses it.
    if type(X) in (np.ndarray, sparse.csr_array) and X.dtype == np.float64 and X.ndim == 2:
        values = X if isinstance(X, np.ndarray) else X.data
        if np.isfinite(values).all():
            return X
    checked = check_array(X, accept_sparse="csr", dtype=np.float64)
    return sparse.csr_array(checked) if sparse.issparse(checked) else checked


def _one_per_row(values: Any, X: Any, name: str) -> np.ndarray:
    column = np.asarray(values)
    if column.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise ValueError(f"{name} must hold one value for each of {X.shape[0]} rows, but has shape {column.shape}")
    if pd.isna(column).any():
        raise ValueError(f"{name} has missing values")
    return column.ravel()


class FairClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses solve for a batch of estimators at once. A single fit is a batch of one."""

    # The parameters in which estimators of one batch may differ.
    _varying: ClassVar[tuple[str, ...]] = ("strength", "l2")

    # A Pipeline with metadata routing passes the group on without being asked.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> Self:
        (fitted,) = fit_together([self], Training.check(X, y, sensitive_features))
        if isinstance(fitted, Exception):
            raise fitted
        return self

    def _solve(self, training: Training, batch: Sequence[Self]) -> Iterator[tuple[Self, dict[str, Any] | FitError]]:
        """Yield each estimator of the batch with its fitted attributes, or with why it has none."""
        raise NotImplementedError

    def _remember(self, training: Training, attributes: dict[str, Any]) -> None:
        self.classes_ = training.classes
        self.groups_ = training.group_names
        self.n_features_in_ = training.X.shape[1]
        self.columns_ = training.columns
        for name, value in attributes.items():
            setattr(self, name, value)

    def _matrix(self, X: Any) -> Any:
        if "classes_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")
        if self.columns_ and hasattr(X, "columns") and list(X.columns) != self.columns_:
            raise ValueError(f"X must have the columns seen in fit, in the same order: {listing(self.columns_)}")
        matrix = as_matrix(X)
        if matrix.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {matrix.shape[1]} columns, but the fit had {self.n_features_in_}")
        return matrix


class MarginClassifier(FairClassifier):
    """Decides 1 where the margin is above 0, without knowing the group. Linear unless overridden."""

    coef_: np.ndarray
    intercept_: float

    def decision_function(self, X: Any) -> np.ndarray:
        return self._matrix(X) @ self.coef_ + self.intercept_

    def predict_proba(self, X: Any) -> np.ndarray:
        return two_columns(self.decision_function(X))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_.take(positive)


class GroupClassifier(FairClassifier):
    """Needs each row's group to decide."""

    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    def _margins(self, X: Any, groups: np.ndarray) -> np.ndarray:
        """The log-odds of the label, before any threshold."""
        raise NotImplementedError

    def _margins_and_groups(self, X: Any, sensitive_features: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._matrix(X)
        given = _one_per_row(sensitive_features, matrix, "sensitive_features")
        groups = pd.Index(self.groups_).get_indexer(given)
        if (groups < 0).any():
            raise ValueError(f"group {given[groups.argmin()]} was not seen in fit, which had {listing(self.groups_)}")
        return self._margins(matrix, groups), groups

    def predict_proba(self, X: Any, *, sensitive_features: Any) -> np.ndarray:
        """The model's probability of each label. This is not the probability of a decision."""
        return two_columns(self._margins_and_groups(X, sensitive_features)[0])

    def predict(self, X: Any, *, sensitive_features: Any) -> np.ndarray:
        positive = self._margins_and_groups(X, sensitive_features)[0] > 0
        return self.classes_.take(positive)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        correct = self.predict(X, sensitive_features=sensitive_features) == np.asarray(y)
        return float(np.average(correct, weights=sample_weight))


def two_columns(margins: np.ndarray) -> np.ndarray:
    positive = expit(margins)
    return np.column_stack([1 - positive, positive])


def linear(weights: np.ndarray) -> dict[str, Any]:
    """The fitted attributes of a linear model whose last weight is the intercept."""
    return {"coef_": weights[:-1].copy(), "intercept_": float(weights[-1])}


def distinct(batch: Sequence[Any], parameter: str) -> list[Any]:
    values = sorted({getattr(estimator, parameter) for estimator in batch})
    if values[0] < 0:
        raise ValueError(f"{parameter} must not be negative, but is {values[0]}")
    return values


def fit_together(estimators: Sequence[FairClassifier], training: Training) -> list[Any]:
    """Fit estimators of one class, sharing work. Each comes back fitted, or as the error that stopped it."""
    kind = type(estimators[0])
    fixed = [name for name in kind._get_param_names() if name not in kind._varying]
    batches: dict[str, list[FairClassifier]] = {}
    for estimator in estimators:
        batches.setdefault(repr([getattr(estimator, name) for name in fixed]), []).append(estimator)
    results: dict[int, Any] = {}
    for batch in batches.values():
        try:
            for estimator, attributes in batch[0]._solve(training, batch):
                if isinstance(attributes, FitError):
                    results[id(estimator)] = attributes
                else:
                    estimator._remember(training, attributes)
                    results[id(estimator)] = estimator
        except FitError as error:
            results = {id(estimator): error for estimator in batch} | results
    return [results[id(estimator)] for estimator in estimators]


def built_in(kind: type[FairClassifier], fixed: dict[str, Any] | None = None, **record: Any) -> Method:
    """The Method for an estimator whose parameters are named after the fields of a Setting."""
    accepted = kind._get_param_names()

    def build(setting: Setting) -> FairClassifier:
        offered = {
            "strength": setting.strength,
            "criterion": setting.criterion,
            "model": setting.model,
            "balanced": setting.score == "balanced_accuracy",
            "random_state": setting.seed,
        }
        return kind(
            **{name: offered[name] for name in offered if name in accepted} | (fixed or {}) | dict(setting.params)
        )

    def path(X: Any, y: Any, groups: Any, settings: Sequence[Setting]) -> list[Any]:
        return fit_together([build(setting) for setting in settings], Training.check(X, y, groups))

    defaults: dict[str, Any] = {
        "scores": SCORES,
        "accepts_sparse": True,
        "needs_group": issubclass(kind, GroupClassifier),
        "uses_base_model": "model" in accepted,
        "own_model": None if "model" in accepted else "logistic",
    }
    return Method(build=build, path=path, **defaults | record)
