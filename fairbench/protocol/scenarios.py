"""Spoiling a split's training rows, to see which methods withstand it. Test rows stay as they are."""

from dataclasses import replace

import numpy as np

from fairbench.data.dataset import Dataset
from fairbench.measures import UNKNOWN
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.settings import parse_scenario


def spoiled(dataset: Dataset, train: np.ndarray, scenario: str | None, seed: int) -> Dataset:
    """One draw for each person decides, so a higher level spoils the same people and more."""
    if not scenario:
        return dataset
    name, level = parse_scenario(scenario)
    persons = np.arange(len(dataset.y)) if dataset.persons is None else dataset.persons
    rng = np.random.default_rng([seed, 1])
    draws = rng.random(persons.max() + 1)[persons[train]]
    if name == "label-bias":
        return _with_biased_labels(dataset, train, draws < level)
    changed = train[draws < level] if name == "noisy-groups" else train[draws >= level]
    if not len(changed):
        return dataset
    _, first, person = np.unique(persons[changed], return_index=True, return_inverse=True)
    if name == "noisy-groups":
        donors = rng.permutation(changed[first])[person]
        return _with_groups(dataset, changed, dataset.groups[donors], donors)
    known = train[draws < level]
    groups = _guessed_groups(dataset, train, known, changed[first], rng)
    donors = np.full(len(groups), -1)
    for group in np.unique(dataset.groups[known]):
        donors[groups == group] = rng.choice(known[dataset.groups[known] == group], (groups == group).sum())
    return _with_groups(dataset, changed, groups[person], donors[person])


def _with_biased_labels(dataset: Dataset, train: np.ndarray, hit: np.ndarray) -> Dataset:
    assert dataset.favourable is not None
    train, hit = dataset.with_outcome(train), hit[dataset.y[train] != UNKNOWN]
    groups, weights = dataset.groups[train], dataset.weights_of(train)
    rates = np.bincount(groups, weights * (dataset.y[train] == dataset.favourable)) / np.bincount(groups, weights)
    y = dataset.y.copy()
    y[train[hit & (groups == rates.argmin())]] = 1 - dataset.favourable
    return replace(dataset, y=y)


def _guessed_groups(
    dataset: Dataset, train: np.ndarray, known: np.ndarray, unknown: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Drawn from a logistic model of the group on the blind features and the label."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    encoder = Encoder.fit(
        dataset.features.take(train), dataset.weights_of(train), dataset.persons_of(train), blind=True
    )

    def inputs(rows: np.ndarray) -> sparse.csr_array:
        return sparse.hstack([encoder.transform(dataset.features.take(rows)), dataset.y[rows, None]], format="csr")

    # As if one more person of each group were known, or a small group could vanish from the training rows.
    chances, seen = np.ones((len(unknown), dataset.n_groups)), np.unique(dataset.groups[known])
    if len(seen) > 1:
        model = LogisticRegression(max_iter=1000).fit(inputs(known), dataset.groups[known])
        chances[:, seen] += len(known) * model.predict_proba(inputs(unknown))
    else:
        chances[:, seen] += len(known)
    return (chances.cumsum(axis=1) > rng.random((len(unknown), 1)) * chances.sum(axis=1, keepdims=True)).argmax(axis=1)


def _with_groups(dataset: Dataset, rows: np.ndarray, groups: np.ndarray, donors: np.ndarray) -> Dataset:
    """The columns that hold the group follow it: they take a donor's values, or become blank without one."""
    old = dataset.features
    new = replace(old, numbers=old.numbers.copy(), codes=old.codes.copy(), groups=old.groups.copy())
    is_copy = np.isin(np.arange(old.numbers.shape[1] + old.codes.shape[1]), old.copies)
    numbers, codes = np.split(is_copy, [old.numbers.shape[1]])
    for values, columns, blank in ((new.numbers, numbers | old.defines_group, np.nan), (new.codes, codes, 0)):
        values[np.ix_(rows, columns)] = np.where(donors[:, None] >= 0, values[np.ix_(donors, columns)], blank)
    new.groups[rows] = groups
    return replace(dataset, features=new)
