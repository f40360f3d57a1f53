"""Protected columns that are each measured by themselves, on the rows where they are known."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairbench.data.card import Card, merges_of
from fairbench.data.dataset import Dataset, GroupSummary
from fairbench.data.meaning.columns import Columns
from fairbench.data.meaning.groups import read_groups, refuse_continuous, require_comparable
from fairbench.data.meaning.labels import Labels
from fairbench.support.privacy import holders


def read_attribute(columns: Columns, card: Card, name: str, rows: np.ndarray) -> Labels:
    cut = columns.find_keys(card.cut, "--cut")
    if name not in cut and name not in columns.find_all(card.categorical, "--categorical"):
        refuse_continuous(columns, name)
    return read_groups(columns, [name], cut, merges_of(card.merge, [name])).take(rows)


def without_rare(groups: Labels, persons: np.ndarray | None, fewest: int) -> Labels:
    """A value that few people hold must not be named, so it counts as not known."""
    is_rare = np.append(holders(groups.codes + 1, persons)[1:] < fewest, True)
    return Labels.gather(np.where(is_rare[groups.codes], -1, groups.codes), groups.names)


def read_also(
    columns: Columns, card: Card, rows: np.ndarray, persons: np.ndarray | None, fewest: int
) -> dict[str, Labels]:
    found = {}
    for name in columns.find_all(card.also, "--also"):
        found[name] = without_rare(read_attribute(columns, card, name, rows), persons, fewest)
        require_comparable(found[name], [name])
    return found


def summarise(dataset: Dataset, groups: np.ndarray, names: Sequence[str]) -> Iterator[GroupSummary]:
    known, shape = np.flatnonzero(groups >= 0), (len(names), dataset.n_labels)
    strata, weights, size = (shape[1] * groups + dataset.y)[known], dataset.test_weights[known], shape[0] * shape[1]
    rows, totals = np.bincount(strata, minlength=size).reshape(shape), np.bincount(strata, weights, size).reshape(shape)
    if dataset.persons is not None:
        units, places = np.unique(dataset.persons[known] * size + strata, return_inverse=True)
        strata, weights = units % size, np.bincount(places, weights)
    effective = totals**2 / np.maximum(np.bincount(strata, weights**2, size), 1e-300).reshape(shape)  # Kish's size
    for place, name in enumerate(names):
        yield GroupSummary(
            name=name,
            rows=rows[place].sum(),
            positives=rows[place, 1],
            unknown=rows[place, -1] if dataset.n_labels > 2 else None,
            weights=None if dataset.weights is None else tuple(totals[place]),
            effective=None if dataset.weights is None and dataset.persons is None else tuple(effective[place].round(2)),
        )
