"""How well the features of a blind run still predict the group."""

import numpy as np

from fairbench.data.dataset import Dataset
from fairbench.dealing import queue
from fairbench.kinds.matrices import dense
from fairbench.measures import area_under_roc
from fairbench.protocol.encoding import Encoder

ROWS = 12_000
LARGEST_GROUPS = 4


def group_auc(dataset: Dataset) -> float | None:
    """The highest AUC with which boosting tells one of the largest groups from the rest, on new rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    places, size = queue(dataset.groups, dataset.persons, seed=0), min(ROWS, len(dataset.y))
    fit, held = (
        dataset.features.take(np.flatnonzero(rows))
        for rows in (places < size * 2 // 3, (places >= size * 2 // 3) & (places < size))
    )
    encoder = Encoder.fit(fit, np.ones(len(fit.groups)), blind=True)
    columns = encoder.describe(fit, dataset.names)
    if not columns.names:
        return None
    folding, categorical = columns.folding()
    few_levels = [place for place, run in zip(categorical, columns.categories, strict=True) if len(run) < 255]
    X, new = (dense(encoder.transform(rows) @ folding) for rows in (fit, held))
    areas = []
    for group in np.argsort(-np.bincount(fit.groups), kind="stable")[: LARGEST_GROUPS if dataset.n_groups > 2 else 1]:
        model = HistGradientBoostingClassifier(
            max_iter=40, max_leaf_nodes=8, learning_rate=0.2, categorical_features=few_levels or None
        )
        scores = model.fit(X, fit.groups == group).decision_function(new)
        areas.append(area_under_roc(scores, (held.groups == group).astype(int), np.ones(len(scores))))
    return None if np.isnan(areas).all() else round(float(np.nanmax(areas)), 3)
