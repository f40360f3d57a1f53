"""Imputing, scaling and one-hot encoding, learnt from the rows being trained on and no others."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairbench.data.dataset import Features
from fairbench.protocol.settings import Protocol


@dataclass(frozen=True)
class Encoder:
    """Its fields are plain lists, so that a saved model can store them as JSON.

    The matrix holds the numbers, then a flag for each number that was missing in training, then the one-hot
    categories, then the one-hot group. A category not seen in training has no column.
    """

    columns: list[int]
    medians: list[float]
    centres: list[float]
    scales: list[float]
    flagged: list[int]
    levels: list[list[int]]
    with_group: bool

    @classmethod
    def fit(cls, rows: Features, protocol: Protocol) -> "Encoder":
        standard = protocol.encoding == "standard"
        columns = np.flatnonzero(~(rows.defines_group & protocol.blind))
        numbers = rows.numbers[:, columns].T
        medians, centres, scales = np.array([_statistics(values) for values in numbers]).reshape(-1, 3).T
        with_group = standard and not protocol.blind
        return cls(
            columns=columns.tolist(),
            medians=medians.tolist(),
            centres=centres.tolist() if standard else [0.0] * len(columns),
            scales=scales.tolist() if standard else [1.0] * len(columns),
            flagged=np.flatnonzero(np.isnan(numbers).any(axis=1)).tolist(),
            levels=[np.flatnonzero(np.bincount(codes)).tolist() for codes in _categories(rows, with_group)],
            with_group=with_group,
        )

    def transform(self, rows: Features) -> sparse.csr_array:
        numbers = rows.numbers[:, self.columns]
        missing = np.isnan(numbers)
        scales = np.array(self.scales)
        scaled = np.where(missing, self.medians, numbers) / scales - self.centres / scales
        width = len(self.columns) + len(self.flagged)

        # Every row has one entry for each source column, so the sparse matrix can be laid out directly.
        values = np.empty((len(numbers), width + len(self.levels)))
        places = np.empty(values.shape, dtype=np.int32)
        values[:, :width] = np.hstack([scaled, missing[:, self.flagged]])
        places[:, :width] = np.arange(width)
        categories = zip(self.levels, _categories(rows, self.with_group), strict=True)
        for entry, (levels, codes) in enumerate(categories, start=width):
            lookup = np.full(max(*levels, codes.max()) + 2, -1)  # the spare last slot answers for code -1
            lookup[levels] = np.arange(len(levels))
            found = lookup[codes]
            values[:, entry] = found >= 0
            places[:, entry] = width + np.maximum(found, 0)
            width += len(levels)
        starts = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        matrix = sparse.csr_array((values.ravel(), places.ravel(), starts), shape=(len(values), width))
        matrix.eliminate_zeros()
        return matrix


def _categories(rows: Features, with_group: bool) -> list[np.ndarray]:
    return [*rows.codes.T, *([rows.groups] if with_group else [])]


def _statistics(values: np.ndarray) -> tuple[float, float, float]:
    """The median of the values present, then the mean and deviation once it fills the others."""
    missing = np.isnan(values)
    if missing.all():
        return 0.0, 0.0, 1.0
    size = np.abs(values[~missing]).max() or 1.0  # dividing first keeps squares of extreme values finite
    median = np.median(values[~missing])
    filled = np.where(missing, median, values) / size
    return median, filled.mean() * size, filled.std() * size or size
