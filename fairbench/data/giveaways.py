"""Features that give away the label, or a protected column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairbench.data.dataset import Features
from fairbench.measures import area_of_tally, ratio

ENOUGH_ROWS = 50_000
FEW_VALUES = 32
FEWEST_EACH = 20  # members, and others: fewer are told apart by chance
GIVES_LABEL, GIVES_GROUP = 0.97, 0.98  # areas under the ROC curve
MISTYPED = 0.93  # the balanced accuracy of a copy with a few errors, whose AUC is no higher than that
FOLLOWS_NUMBER = 0.9  # the share of a cut column's variance, in ranks
NOTABLE_PROXY, MOST_PROXIES = 0.6, 3


@dataclass(frozen=True)
class _Feature:
    values: np.ndarray  # NaN where it is blank
    is_number: bool

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(self.values, use_na_sentinel=False)

    @cached_property
    def _order(self) -> np.ndarray:
        """Of the codes by their values, with the blank last."""
        return np.argsort(self._factorized[1])

    def area(self, marked: np.ndarray) -> float:
        return max(map(_area, self._rankings(marked)))

    def _rankings(self, marked: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """For each way to rank the rows by this feature: the unmarked and the marked at each rank."""
        codes, distinct = self._factorized
        codes, marked = codes[rows], marked[rows]
        tally = _tally(codes, marked, len(distinct))
        if self.is_number:
            yield tally[:, self._order]
            if np.isnan(distinct).any():  # blanks may be the lowest as well as the highest
                yield tally[:, np.roll(self._order, 1)]
        if not self.is_number or tally.any(axis=0).sum() <= FEW_VALUES:
            ranks = np.unique(_means_in_even_rows(codes, marked), return_inverse=True)[1]
            yield _tally(ranks[codes[1::2]], marked[1::2], len(ranks))

    def gives_away(self, member: np.ndarray) -> bool:
        """In all rows, or in those where it is filled in: a title gives away the sex of all who have one."""
        codes, distinct = self._factorized
        counted = ~np.isnan(distinct)
        counted[(_tally(codes, member, len(distinct)).min(axis=0) * counted).argmax()] = False  # the least telling
        return self._tells(member, slice(None)) or self._tells(member, np.flatnonzero(counted[codes]))

    def _tells(self, member: np.ndarray, rows: np.ndarray | slice) -> bool:
        own = member[rows]
        if min(own.sum(), (~own).sum()) < (FEWEST_EACH // 2 if isinstance(rows, slice) else FEWEST_EACH):
            return False
        return any(_area(each) >= GIVES_GROUP or _is_mistyped_copy(each) for each in self._rankings(member, rows))

    def follows(self, number: np.ndarray) -> bool:
        filled = ~np.isnan(self.values)
        values, ranks = self.values[filled], _ranks(number[filled])
        if len(ranks) < 2 * FEWEST_EACH:
            return False
        if self.is_number and _explained(_ranks(values), ranks) >= FOLLOWS_NUMBER:
            return True
        codes = self._factorized[0][filled]
        return _explained(_means_in_even_rows(codes, ranks)[codes[1::2]], ranks[1::2]) >= FOLLOWS_NUMBER


def label_copies(features: Features, y: np.ndarray) -> dict[int, float]:
    """The features that all but determine the label, by their places, with their AUC."""
    rows = enough_rows(len(y))
    areas = {place: each.area(y[rows] == 1) for place, each in _each_feature(features.take(rows))}
    return {place: area for place, area in areas.items() if area >= GIVES_LABEL}


def protected_copies(
    features: Features, categories: Sequence[np.ndarray], numbers: Sequence[np.ndarray]
) -> tuple[int, ...]:
    """The places of the features that give away a value of these `categories`, or follow one of the cut `numbers`."""
    rows = enough_rows(len(features.groups))
    members, others = _members(categories, rows), _unprotected(features, rows)
    found = {
        place
        for place, each in others.items()
        if any(map(each.gives_away, members)) or any(each.follows(number[rows]) for number in numbers)
    }
    flags = {place: each for place, each in others.items() if len(pd.unique(each.values[~np.isnan(each.values)])) <= 2}
    return tuple(sorted(found.union(*(_other_flags(flags, member) for member in members))))


def proxies(features: Features, categories: Sequence[np.ndarray]) -> dict[int, float]:
    """Of the features that a blind run keeps, those that best tell a large group from the rest, with their AUC."""
    rows = enough_rows(len(features.groups))
    members = [member for member in _members(categories, rows) if min(member.sum(), (~member).sum()) >= 100]
    kept = {place: each for place, each in _unprotected(features, rows).items() if place not in features.withheld}
    areas = {place: round(max(map(each.area, members), default=0.5), 2) for place, each in kept.items()}
    best = sorted(areas, key=areas.__getitem__, reverse=True)[:MOST_PROXIES]
    return {place: areas[place] for place in best if areas[place] >= NOTABLE_PROXY}


def _other_flags(flags: dict[int, _Feature], member: np.ndarray) -> list[int]:
    """The rest of a one-hot set: flags that exclude the members and each other, and leave few others out."""
    sides = [(place, each.values == value) for place, each in flags.items() for value in pd.unique(each.values)]
    covered, found = member.copy(), []
    for place, rows in sorted(sides, key=lambda side: -side[1].sum()):
        shares_none = (rows & member).sum() <= 0.1 * rows.sum() * member.mean()
        if rows.any() and shares_none and (rows & covered).sum() <= 0.05 * rows.sum():
            covered |= rows
            found.append(place)
    balanced_accuracy = (1 + covered[~member].mean()) / 2
    return found if balanced_accuracy >= MISTYPED and member.sum() >= FEWEST_EACH else []


def _members(categories: Sequence[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    members = (codes[rows] == value for codes in categories for value in np.unique(codes)[:FEW_VALUES])
    return [member for member in members if 0 < member.sum() < len(rows)]


def enough_rows(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_rows, min(n_rows, ENOUGH_ROWS), replace=False)


def _each_feature(features: Features) -> Iterator[tuple[int, _Feature]]:
    numbers = (_Feature(values, True) for values in features.numbers.T)
    categories = (_Feature(np.where(codes == 0, np.nan, codes), False) for codes in features.codes.T)
    return enumerate([*numbers, *categories])


def _unprotected(features: Features, rows: np.ndarray) -> dict[int, _Feature]:
    own = np.flatnonzero(features.defines_group)
    return {place: each for place, each in _each_feature(features.take(rows)) if place not in own}


def _tally(codes: np.ndarray, marked: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes + size * marked, minlength=2 * size).reshape(2, size)


def _means_in_even_rows(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each category's, to be judged on the odd rows. Else rare categories would look perfect."""
    size = codes.max() + 1
    sums, counts = np.bincount(codes[::2], values[::2], size), np.bincount(codes[::2], minlength=size)
    return (sums + values.mean()) / (counts + 1)


def _area(tally: np.ndarray) -> float:
    area = area_of_tally(*tally)
    return 0.5 if np.isnan(area) else max(area, 1 - area)


def _is_mistyped_copy(tally: np.ndarray) -> bool:
    """Whether a threshold recovers the marks. For a small group, it must not take in far more others than members."""
    smaller_first = tally[::-1] if tally[1].sum() < tally[0].sum() else tally
    for ranked in (smaller_first, smaller_first[:, ::-1]):
        hits, others = ranked.cumsum(axis=1)
        balanced_accuracy = (ratio(hits, hits[-1]) + 1 - ratio(others, others[-1])) / 2
        if ((balanced_accuracy >= MISTYPED) & (others <= 2 * hits)).any():
            return True
    return False


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _explained(guesses: np.ndarray, values: np.ndarray) -> float:
    return float(np.corrcoef(guesses, values)[0, 1] ** 2) if np.ptp(guesses) and np.ptp(values) else 0.0
