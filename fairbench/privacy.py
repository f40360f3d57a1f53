"""Keeping single people's values out of what is stored and shared."""

import numpy as np

FEWEST_PEOPLE = 5


def holders(codes: np.ndarray, persons: np.ndarray | None) -> np.ndarray:
    """How many people hold each code."""
    if persons is None:
        return np.bincount(codes)
    size = int(codes.max()) + 1
    return np.bincount(np.unique(persons * size + codes) % size)


def blurred(values: np.ndarray, persons: np.ndarray | None, fewest: int = FEWEST_PEOPLE) -> np.ndarray:
    """Each value that fewer than `fewest` people hold becomes a mean over that many people with values near it.

    Rare values are averaged only with each other: a mean with a common, known value could be solved for the rare one.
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


def _runs(people: np.ndarray, fewest: int) -> np.ndarray:
    """Number consecutive runs of `fewest` people or more. They start at the top, where values lie furthest apart."""
    upto = people[::-1].cumsum()
    ends = (
        np.searchsorted(upto, np.append(0, upto) + fewest - 1e-9) + 1
    ).tolist()  # of a run that starts at each place
    is_start, start = np.zeros(len(people), dtype=int), 0
    while ends[start] <= len(people) and ends[ends[start]] <= len(people):  # what is left over joins the last run
        start = ends[start]
        is_start[start] = 1
    return is_start.cumsum()[::-1]
