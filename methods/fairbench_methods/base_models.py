"""The two base models, for the methods that wrap one: logistic regression and histogram boosting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from fairbench.errors import listing
from fairbench.method import MODELS, Grid
from fairbench_methods.estimator import L2_GRID, Training
from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.numerics.newton import Newton

MAX_CATEGORIES = 254  # scikit-learn's limit, less one code for "none of these"


def l2_grid(model: str) -> Grid:
    """For boosting, L2 shrinks the leaves: the large value is for data of a few hundred rows."""
    return {"l2": L2_GRID if model == "logistic" else (10.0, 1000.0)}


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray

    def margins(self, X: Any) -> np.ndarray:
        return X @ self.weights[:-1] + self.weights[-1]


class Boosted:
    def __init__(self, folding: Any, trees: Any) -> None:
        self.folding, self.trees = folding, trees
        # The estimators of a path share one model, and are all asked about the same rows.
        self._margins_of = lru_cache(maxsize=8)(self._walk_trees)

    def margins(self, X: Any) -> np.ndarray:
        return self._margins_of(_fold(X, self.folding).tobytes()).copy() if X.shape[0] else np.empty(0)

    def _walk_trees(self, folded: bytes) -> np.ndarray:
        return self.trees.decision_function(np.frombuffer(folded).reshape(-1, self.folding.shape[1]))

    def __reduce__(self) -> tuple[type, tuple[Any, Any]]:
        return Boosted, (self.folding, self.trees)  # remembered rows must not end up in a saved model


def fit_base_models(
    model: str, X: Any, y: np.ndarray, row_weights: np.ndarray, l2_values: Sequence[float], seed: int | None
) -> dict[float, Linear | Boosted]:
    if model not in MODELS:
        raise ValueError(f"model is {model!r}, but must be one of {listing(MODELS)}")
    if not row_weights.all():
        used = np.flatnonzero(row_weights)
        X, y, row_weights = X[used], y[used], row_weights[used]
    if model == "logistic":
        solutions = Newton(LogLoss(X, y, row_weights), l2_values).solve()
        return {l2: Linear(weights) for l2, weights in zip(l2_values, solutions, strict=True)}

    from sklearn.ensemble import HistGradientBoostingClassifier

    folding, categorical = _find_one_hot_blocks(X)
    folded = _fold(X, folding)
    fitted: dict[float, Linear | Boosted] = {}
    for l2 in l2_values:
        # Early stopping would hold rows back from large fits only, so folds and refits would differ in kind.
        trees = HistGradientBoostingClassifier(
            l2_regularization=l2, categorical_features=categorical, early_stopping=False, random_state=seed
        )
        weights = None if (row_weights == 1).all() else row_weights
        fitted[l2] = Boosted(folding, trees.fit(folded, y, sample_weight=weights))
    return fitted


def out_of_fold_margins(
    training: Training, seed: int | None, fit_and_score: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Boosting scores its own training rows too well, and thresholds set on those would not carry over.

    `fit_and_score` gets a mask of the rows to fit on, and the rows to score.
    """
    margins = np.empty(len(training.y))
    for fit, held in StratifiedKFold(3, shuffle=True, random_state=seed).split(
        margins, 2 * training.groups + training.y
    ):
        margins[held] = fit_and_score(np.isin(np.arange(len(margins)), fit), held)
    return margins


def _find_one_hot_blocks(X: Any) -> tuple[Any, list[bool]]:
    """A matrix that folds each one-hot run of columns into one column of codes, and which columns those are.

    Trees then split on categories, which is their native form: a dense one-hot matrix of census size would
    not fit in memory.
    """
    matrix = sparse.csc_array(X)
    used = np.flatnonzero(np.diff(matrix.indptr)).tolist() or [0]
    blocks: list[list[int]] = []
    categorical: list[bool] = []
    while used:
        length = _one_hot_length(matrix, used)
        run, used = used[: length or 1], used[length or 1 :]
        for start in range(0, len(run), MAX_CATEGORIES):
            blocks.append(run[start : start + MAX_CATEGORIES])
            categorical.append(length > 0)
    entries = [(code, column, place) for place, block in enumerate(blocks) for code, column in enumerate(block, 1)]
    codes, columns, places = zip(*entries, strict=True)
    return sparse.csr_array((codes, (columns, places)), shape=(X.shape[1], len(blocks)), dtype=float), categorical


def _one_hot_length(matrix: Any, columns: list[int]) -> int:
    """How many of the first columns hold exactly one 1 in every row, or 0.

    Columns that merely never coincide do not count: a new row could have both.
    """
    taken = np.zeros(matrix.shape[0], dtype=bool)
    for length, column in enumerate(columns, 1):
        entries = slice(*matrix.indptr[column : column + 2])
        if (matrix.data[entries] != 1).any() or taken[matrix.indices[entries]].any():
            break
        taken[matrix.indices[entries]] = True
        if taken.all():
            return length
    return 0


def _fold(X: Any, folding: Any) -> np.ndarray:
    return (X @ folding).toarray() if sparse.issparse(X) else X @ folding
