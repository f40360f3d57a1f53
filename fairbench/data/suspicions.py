"""Pointing out numbers that may be codes for a missing value."""

from collections.abc import Iterator

import numpy as np

from fairbench.data.card import Card
from fairbench.data.dataset import Features
from fairbench.data.features import Schema
from fairbench.data.labels import key
from fairbench.data.rankings import enough_rows
from fairbench.errors import listing

LIKELY_CODES = (
    *(-1, -2, -7, -8, -9),
    *(sign * (10**digits - 1) // 9 * figure for digits in range(2, 10) for figure in (7, 8, 9) for sign in (1, -1)),
    *(10**digits - less for digits in range(2, 10) for less in (2, 3)),
)


def suspicions(card: Card, schema: Schema, features: Features) -> Iterator[str]:
    """These are only pointed out, so no fit depends on them."""
    features = features.take(enough_rows(len(features.groups)))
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
