"""Guessing a column from several features by least squares, and finding the few that the guess needs."""

from collections.abc import Callable, Mapping

import numpy as np

from fairbench.data.checks.rankings import FEW_VALUES, Feature

MOST_FLAGS = 600  # for all categories together, which bounds the time


class Combiner:
    """It learns from the even rows, and guesses the odd ones."""

    held = slice(1, None, 2)

    def __init__(self, features: Mapping[int, Feature], weights: np.ndarray) -> None:
        n_categories = sum(not each.is_number for each in features.values())
        levels = int(np.clip(MOST_FLAGS // max(n_categories, 1), 2, FEW_VALUES))
        blocks = [_as_number(each) if each.is_number else _as_flags(each, levels) for each in features.values()]
        self._owners = np.repeat(list(features), [len(block) for block in blocks])
        inputs = np.array([column for block in blocks for column in block], dtype=float)
        inputs -= np.average(inputs[:, ::2], axis=1, weights=weights[::2])[:, None]
        inputs /= np.maximum(inputs.std(axis=1, keepdims=True), 1e-12)
        self._weighted, self._held_inputs = inputs[:, ::2] * weights[::2], inputs[:, self.held]
        self._products = self._weighted @ inputs[:, ::2].T + 1e-3 * np.eye(len(inputs))
        self.held_weights = weights[self.held]

    def guesses(self, places: list[int], target: np.ndarray) -> np.ndarray:
        used = np.isin(self._owners, places)
        slopes = np.linalg.solve(self._products[np.ix_(used, used)], self._weighted[used] @ target[::2])
        return (slopes @ self._held_inputs[used]).round(9)


def _as_number(feature: Feature) -> list[np.ndarray]:
    """With its logarithm, which turns ratios and products into sums, and a flag for its blanks."""
    blank = np.isnan(feature.values)
    if blank.all():
        return [blank]
    values = np.where(blank, np.median(feature.values[~blank]), feature.values)
    logarithm = [np.log(values)] if values.min() > 0 else []
    return [values / (np.abs(values).max() or 1), *logarithm, *([blank] if blank.any() else [])]


def _as_flags(feature: Feature, levels: int) -> list[np.ndarray]:
    commonest_first = np.argsort(-np.bincount(feature.codes), kind="stable")
    return [feature.codes == code for code in commonest_first[:levels]]


def fewest_needed(places: list[int], suffice: Callable[[list[int]], bool]) -> list[int]:
    """Some that suffice, and of which none can go. Earlier ones are preferred. This is Junker's QuickXplain."""

    def beside(kept: list[int], optional: list[int]) -> list[int]:
        if kept and suffice(kept):
            return []
        if len(optional) == 1:
            return optional
        first, second = optional[: len(optional) // 2], optional[len(optional) // 2 :]
        of_second = beside(kept + first, second)
        return beside(kept + of_second, first) + of_second

    return beside([], places)
