"""Keeping single people's values out of what is stored and shared."""

import numpy as np

FEWEST_PEOPLE = 5


def holders(codes: np.ndarray, persons: np.ndarray | None) -> np.ndarray:
    """How many people hold each code."""
    if persons is None:
        return np.bincount(codes)
    size = int(codes.max()) + 1
    return np.bincount(np.unique(persons * size + codes) % size)


def people(rows: np.ndarray, persons: np.ndarray | None) -> int:
    """How many have a row of this mask."""
    return int(rows.sum()) if persons is None else len(np.unique(persons[rows]))


def singles_out(values: np.ndarray, persons: np.ndarray | None, fewest: int) -> bool:
    """Whether hardly anyone has this number, or hardly anyone departs from its usual value."""
    known = ~np.isnan(values)
    if fewest == 1 or not known.any():
        return False
    usual = np.median(values[known][:: 1 + len(values) // 10_000])  # where nearly all have one value, a sample shows it
    departs = known & (values != usual)
    return people(known, persons) < fewest or 0 < people(departs, persons) < fewest


def without_far_outliers(values: np.ndarray, persons: np.ndarray | None, fewest: int) -> np.ndarray:
    """Values with far outliers pulled in, as one would dominate any mean that it is part of.

    Parameters
    ----------
    values
        One for each row.
    persons
        Each row's person, or None if all differ.
    fewest
        As `Training.fewest`.
    """
    low, high = sorted(sign * _held_by_enough(sign * values, persons, fewest) for sign in (-1, 1))
    return np.clip(values, low - (high - low), high + (high - low))


def for_statistics(values: np.ndarray, persons: np.ndarray | None, fewest: int) -> np.ndarray:
    """Values whose mean and deviation give no one's away.

    If all but a few people have common values, both could be solved for theirs.
    """
    values = without_far_outliers(values, persons, fewest)
    codes = np.unique(values, return_inverse=True)[1]
    is_rare = (holders(codes, persons) < fewest)[codes]
    return blurred(values, persons, fewest) if people(is_rare, persons) < fewest else values


def _held_by_enough(values: np.ndarray, persons: np.ndarray | None, fewest: int) -> float:
    """The highest value that `fewest` people reach."""
    if persons is not None:
        np.maximum.at(highest := np.full(persons.max() + 1, -np.inf), persons, values)
        values = highest[np.isfinite(highest)]
    place = max(len(values) - fewest, 0)
    return float(np.partition(values, place)[place])


def blurred(values: np.ndarray, persons: np.ndarray | None, fewest: int = FEWEST_PEOPLE) -> np.ndarray:
    """Each value that fewer than `fewest` people hold becomes a mean over that many people with values near it.

    Rare values are averaged only with each other: a mean with a common, known value could be solved for the rare one.

    Parameters
    ----------
    values
        One for each row.
    persons
        Each row's person, or None if all differ.
    fewest
        As `Training.fewest`.
    """
    levels, codes = np.unique(values, return_inverse=True)
    is_rare = holders(codes, persons) < fewest
    if not is_rare.any():
        return values
    rows = np.flatnonzero(is_rare[codes])
    # Someone with several rows counts as one person in all, however those rows are divided.
    shares = np.ones(len(rows)) if persons is None else 1 / np.bincount(persons[rows])[persons[rows]]
    shown = values.astype(float)
    if shares.sum() < fewest - 1e-9 and not is_rare.all():
        common = levels[~is_rare]
        shown[rows] = common[np.abs(values[rows, None] - common).argmin(axis=1)]
    else:
        runs = _runs(np.bincount(codes[rows], shares, len(levels)), fewest)[codes[rows]]
        shown[rows] = (np.bincount(runs, values[rows]) / np.bincount(runs))[runs]
    return shown


def _runs(shares: np.ndarray, fewest: int) -> np.ndarray:
    """Number consecutive runs of `fewest` people or more. They start at the top, where values lie furthest apart."""
    upto = shares[::-1].cumsum()
    ends = (
        np.searchsorted(upto, np.append(0, upto) + fewest - 1e-9) + 1
    ).tolist()  # of a run that starts at each place
    is_start, start = np.zeros(len(shares), dtype=int), 0
    while ends[start] <= len(shares) and ends[ends[start]] <= len(shares):  # what is left over joins the last run
        start = ends[start]
        is_start[start] = 1
    return is_start.cumsum()[::-1]
