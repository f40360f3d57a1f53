"""Figures of the chosen models' probabilities, over the splits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.groups import Groups
from fairbench.leaderboards.row import Row
from fairbench.protocol.outcome import Quality


def qualities_of(row: Row) -> list[Quality]:
    """Empty unless every split has one."""
    pairs = list(zip(row.outcomes, row.chosen, strict=True))
    found = [outcome.qualities[each.quality] for outcome, each in pairs if each.quality is not None]
    return found if len(found) == len(pairs) else []


def mean_qualities(qualities: Sequence[Quality]) -> dict[str, float]:
    known = {
        name: [value for each in qualities if (value := getattr(each, name)) is not None] for name in ("auc", "brier")
    }
    return {name: fmean(values) if values else math.nan for name, values in known.items()}


def mean_metrics(qualities: Sequence[Quality]) -> dict[str, Estimate]:
    """A mean over only the splits where one was defined would mislead, so it is then undefined."""
    if not (names := list(dict.fromkeys(name for each in qualities for name in each.metrics))):
        return {}
    values = np.array([[each.metrics.get(name) for each in qualities] for name in names], dtype=float)
    return dict(zip(names, Estimate.of_samples(values), strict=True))


def with_calibration(groups: Groups, qualities: Sequence[Quality]) -> Groups:
    excess = [each.excess for each in qualities if each.excess] or np.full((1, 1, 1), np.nan)
    by_band = np.sum(excess, axis=0) / groups.with_outcome[:, None]
    calibration = {
        "mean_probability": (groups.figures["base_rate"] + by_band.sum(axis=1)).tolist(),
        "calibration_error": np.abs(by_band).sum(axis=1).tolist(),
    }
    return replace(groups, figures={**groups.figures, **calibration})
