"""Dividing rows evenly by stratum, with each person's rows together."""

import numpy as np


def _units(strata: np.ndarray, persons: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit, and each unit's stratum: for a person, the rarest that they have a row in."""
    if persons is None:
        return np.arange(len(strata)), strata
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    _, first, units = np.unique(persons[rarest_first], return_index=True, return_inverse=True)
    return units[np.argsort(rarest_first)], strata[rarest_first[first]]


def _by_stratum(strata: np.ndarray, seed: int | None) -> np.ndarray:
    shuffled = np.random.RandomState(seed).permutation(len(strata))  # numpy keeps this stream fixed
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def deal(strata: np.ndarray, persons: np.ndarray | None, parts: int, seed: int | None) -> np.ndarray:
    """Each row's part, dealt like cards from a pack that is sorted by stratum."""
    units, unit_strata = _units(strata, persons)
    return (np.argsort(_by_stratum(unit_strata, seed)) % parts)[units]


def queue(strata: np.ndarray, persons: np.ndarray | None, seed: int) -> np.ndarray:
    """Each row's place in a random order of which every stretch is stratified. A person's rows share a place."""
    units, unit_strata = _units(strata, persons)
    sizes = np.bincount(unit_strata)
    within = np.argsort(_by_stratum(unit_strata, seed)) - (sizes.cumsum() - sizes)[unit_strata]
    order = np.argsort((within + 0.5) / sizes[unit_strata], kind="stable")
    rows = np.bincount(units)[order]
    return (rows.cumsum() - rows)[np.argsort(order)][units]
