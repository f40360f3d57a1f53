"""The methods' objectives, written from their definitions and sharing no code with the solvers."""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from helpers import CRITERIA, weights_of


def penalized_objective(estimator, X, y, groups):
    """The definition, in its form for any number of groups."""
    margins = estimator.decision_function(X)
    row_weights = compute_sample_weight("balanced" if estimator.balanced else None, y)
    total = row_weights @ np.logaddexp(0, -(2 * y - 1) * margins) + estimator.l2 * (weights_of(estimator) ** 2).sum()
    c = estimator.strength * (len(y) if estimator.per_row else 1)
    for rate in CRITERIA[estimator.criterion]:
        counted = {"fpr": y == 0, "fnr": y == 1, "parity": y >= 0}[rate]
        means = np.array([margins[counted & (groups == group)].mean() for group in np.unique(groups)])
        deviations = means - means.mean()
        total += c * (np.abs(deviations).sum() if estimator.penalty == "avd" else 2 * (deviations**2).sum())
    return total


def zafar_loss(estimator, X, y):
    margins = (2 * y - 1) * estimator.decision_function(X)
    return np.logaddexp(0, -margins).mean() + estimator.ridge * (weights_of(estimator) ** 2).sum()


def covariances(estimator, X, y, groups):
    margins = estimator.decision_function(X)
    found = []
    for rate in CRITERIA[estimator.criterion]:
        counted = {"fpr": y == 0, "fnr": y == 1, "parity": y >= 0}[rate]
        sizes = margins if rate == "parity" else np.maximum(0, -(2 * y - 1) * margins)
        found += [np.cov(groups[counted] == group, sizes[counted], bias=True)[0, 1] for group in np.unique(groups)]
    return np.abs(found)
