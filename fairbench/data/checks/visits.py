"""Finding persons without an identifier, whose rows differ in a few columns, such as the month and the balance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairbench.data.checks.copies import copied_rows
from fairbench.data.checks.repeats import number_rows

ROWS_TO_SCREEN, ROWS_TO_MATCH = 10_000, 300
SCREENS = 3  # each divides the table by other columns, so two that vary leave one screen with whole persons
GUESSES = 3
FEW_REPEATS = 0.02


def copied_but_for_some_columns(columns: list[np.ndarray], y: np.ndarray) -> np.ndarray | None:
    """Numbers that join the rows which are copies once their varying columns are left out. The last never is."""
    if len(columns) < 3:
        return None
    for rows in _screens(columns):
        codes = np.array([pd.factorize(column[rows], use_na_sentinel=False)[0] for column in columns], dtype=np.int16)
        for steady in _steady_columns(codes):
            some = list(codes[steady])
            if number_rows(some).max() > (1 - FEW_REPEATS) * len(rows) or copied_rows(some, y[rows]) is None:
                continue
            if (patterns := copied_rows([columns[place] for place in steady], y)) is not None:
                return patterns
    return None


def _screens(columns: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Parts of a large table: the rows with certain values. A random part would split each person."""
    n_rows = len(columns[0])
    finest_first = sorted(columns, key=lambda column: -len(pd.unique(column[:ROWS_TO_SCREEN])))
    for start in range(SCREENS if n_rows > ROWS_TO_SCREEN else 1):
        rows = np.arange(n_rows)
        for column in finest_first[start::SCREENS]:
            if len(rows) > 2 * ROWS_TO_SCREEN:
                codes = pd.factorize(column[rows], use_na_sentinel=False)[0]
                rows = rows[codes <= np.searchsorted(np.bincount(codes).cumsum(), ROWS_TO_SCREEN)]
        yield rows[: 2 * ROWS_TO_SCREEN]


def _steady_columns(codes: np.ndarray) -> Iterator[np.ndarray]:
    """Guesses at the columns that stay the same within a person, the likeliest first."""
    variation = _variation(codes)[:-1]
    most_first = np.argsort(-variation, kind="stable")
    ordered = variation[most_first] + 0.02
    drops = (ordered[:-1] / ordered[1:])[: len(ordered) // 2]  # from each column to the next that varies less
    for count in 1 + np.argsort(-drops, kind="stable")[:GUESSES]:
        yield np.append(np.sort(most_first[count:]), len(variation))


def _variation(codes: np.ndarray) -> np.ndarray:
    """For each column: how often a row differs in it from the rows most like it, over how often any two rows do."""
    distinct = codes[:, np.unique(number_rows(list(codes)), return_index=True)[1]]
    sample = distinct[:, np.random.default_rng(0).permutation(distinct.shape[1])[:ROWS_TO_MATCH]]
    distances = np.zeros((sample.shape[1], distinct.shape[1]), dtype=np.int16)
    for own, others in zip(sample, distinct, strict=True):
        distances += own[:, None] != others
    distances[distances == 0] = len(codes)  # from itself
    own, nearest = np.nonzero(distances == distances.min(axis=1, keepdims=True))
    differing = np.average(sample[:, own] != distinct[:, nearest], axis=1, weights=1 / np.bincount(own)[own])
    by_chance = np.array([1 - ((np.bincount(column) / len(column)) ** 2).sum() for column in codes])
    return differing / np.maximum(by_chance, 1e-9)
