"""Columns that are not what they seem: codes among numbers, and copies of the label or of the group."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fairbench.data.card import Card
from fairbench.data.dataset import Dataset, Features
from fairbench.data.features import Schema
from fairbench.data.labels import key
from fairbench.errors import listing
from fairbench.metrics import area_under_roc

ENOUGH_ROWS = 50_000
GIVES_LABEL, GIVES_GROUP = 0.97, 0.98  # areas under the ROC curve
FEW_VALUES = 32
LIKELY_CODES = (
    *(-1, -2, -7, -8, -9),
    *(sign * (10**digits - 1) // 9 * figure for digits in range(2, 10) for figure in (7, 8, 9) for sign in (1, -1)),
    *(10**digits - less for digits in range(2, 10) for less in (2, 3)),
)


def suspicions(card: Card, schema: Schema, dataset: Dataset) -> Iterator[str]:
    """These are only pointed out, so no fit depends on them."""
    rows = _enough(len(dataset.y))
    features, y = dataset.features.take(rows), dataset.y[rows]
    for name, column, is_number in _columns(schema, features):
        if (_as_number(column, y) if is_number else _as_category(column, y)) >= GIVES_LABEL:
            yield f"{name!r} all but determines the label. If it is unknown when deciding, pass it to --drop."
    vouched = set(map(key, card.numeric))
    found = {
        name: codes
        for name, values in zip(schema.numeric, features.numbers.T, strict=True)
        if key(name) not in vouched and (codes := _likely_codes(values))
    }
    if found:
        marks = ",".join(f"{name}={code:.0f}" for name, codes in found.items() for code in codes)
        shown = listing(f"{' and '.join(f'{code:.0f}' for code in codes)} in {name}" for name, codes in found.items())
        yield f"Read as numbers, but perhaps codes for a missing value: {shown}. If so, pass --missing '{marks}'."


def _likely_codes(values: np.ndarray) -> list[float]:
    """Customary codes that stand well apart from the column's other values."""
    distinct = np.unique(values[~np.isnan(values)])
    is_code = np.isin(distinct, LIKELY_CODES)
    others = distinct[~is_code]
    if len(others) < 3:
        return []
    low, high = others[0], others[-1]
    below_zero = (low >= 0) & (distinct < (0 if high > 20 else -2))  # a short scale may well start at -2
    apart = (distinct > high + (high - low) / 3) | (distinct < low - (high - low)) | below_zero
    return distinct[is_code & apart].tolist()


def group_copies(schema: Schema, features: Features, parts: Sequence[np.ndarray]) -> tuple[int, ...]:
    """The features that tell some group, or some value of a protected column, from the rest all but perfectly."""
    rows = _enough(len(features.groups))
    members = [codes[rows] == value for codes in parts for value in np.unique(codes)[:FEW_VALUES]]
    members = [member for member in members if 10 <= member.sum() <= len(rows) - 10]

    def copies(column: np.ndarray, is_number: bool) -> bool:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        as_category = not is_number or codes.max() < FEW_VALUES
        return any(
            (is_number and _as_number(column, member) >= GIVES_GROUP)
            or (as_category and _as_category(codes, member) >= GIVES_GROUP)
            for member in members
        )

    own = np.flatnonzero(features.defines_group)
    columns = enumerate(_columns(schema, features.take(rows)))
    return tuple(place for place, (_, column, is_number) in columns if place not in own and copies(column, is_number))


def _enough(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_rows, min(n_rows, ENOUGH_ROWS), replace=False)


def _columns(schema: Schema, features: Features) -> Iterator[tuple[str, np.ndarray, bool]]:
    for place, (name, column) in enumerate(zip(schema.names, [*features.numbers.T, *features.codes.T], strict=True)):
        yield name, column, place < len(schema.numeric)


def _as_number(values: np.ndarray, marked: np.ndarray) -> float:
    missing = np.isnan(values)
    ends = (-np.inf, np.inf) if missing.any() else (0,)
    return max(_separation(np.where(missing, end, values), marked) for end in ends)


def _as_category(codes: np.ndarray, marked: np.ndarray) -> float:
    # Rates come from one half of the rows and are judged on the other, or rare categories would look perfect.
    size = codes.max() + 1
    hits = np.bincount(codes[::2], weights=marked[::2], minlength=size)
    rates = (hits + marked.mean()) / (np.bincount(codes[::2], minlength=size) + 1)
    return _separation(rates[codes[1::2]], marked[1::2])


def _separation(values: np.ndarray, marked: np.ndarray) -> float:
    area = area_under_roc(values, marked, np.ones(len(values)))
    return 0.5 if np.isnan(area) else max(area, 1 - area)
