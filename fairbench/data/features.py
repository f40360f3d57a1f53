"""Choosing the feature columns, and reading them as numbers or categories."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fairbench.data.card import Card
from fairbench.data.columns import Columns
from fairbench.errors import InputError, listing

MAX_ENCODED_COLUMNS = 2000
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|no|nr|num|number|ref|index|idx)\W*$|^id[\W_]|(nr|nummer)\W*$)|[a-z]I[Dd]$"
)


@dataclass
class Schema:
    """How each feature is read. A saved model keeps it, to read new files alike."""

    numeric: list[str] = field(default_factory=list)
    numbered: dict[str, list[str]] = field(default_factory=dict)  # text read as its place in the list
    categories: dict[str, list[str]] = field(default_factory=dict)

    def read(self, columns: Columns, skip: Collection[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """A matrix of numbers (NaN where missing) and one of codes (0 where missing, -1 where unknown)."""
        numbers = np.full((columns.n_rows, len(self.numeric)), np.nan)
        for place, name in enumerate(self.numeric):
            if name in skip:
                continue
            if name in self.numbered:
                places = columns.labels(name).places_in(self.numbered[name])
                numbers[:, place] = np.where(places < 0, np.nan, places)
            else:
                numbers[:, place] = columns.numbers(name)
        codes = np.empty((columns.n_rows, len(self.categories)), dtype=np.int32)
        for place, (name, levels) in enumerate(self.categories.items()):
            labels = columns.labels(name)
            places = labels.places_in(levels)
            codes[:, place] = np.where(places >= 0, places + 1, np.where(labels.codes < 0, 0, -1))
        return numbers, codes

    def missing_notes(self, numbers: np.ndarray, codes: np.ndarray, skip: Collection[str] = ()) -> list[str]:
        blanks = zip(
            [*self.numeric, *self.categories], [*np.isnan(numbers).sum(axis=0), *(codes == 0).sum(axis=0)], strict=True
        )
        incomplete = [f"{name} ({count:,})" for name, count in blanks if count and name not in skip]
        return [f"Missing values, filled from training rows only: {listing(incomplete)}."] if incomplete else []


def choose_features(columns: Columns, card: Card, rows: np.ndarray) -> tuple[Schema, dict[str, str]]:
    """The schema, and the reason for each column that is left out. Labels play no part in this."""
    roles = columns.find_all([card.target, *filter(None, [card.current])], "the target or current decisions")
    protected = columns.find_all(card.protected, "--protected")
    categorical = columns.find_all(card.categorical, "--categorical")
    numbered = columns.find_keys(card.numbered, "numbered")
    numbered |= {name: sorted(columns.labels(name).keys) for name in columns.find_all(card.ordinal, "ordinal")}
    numeric = [*columns.find_all([*card.numeric, *card.cut], "--numeric or --cut"), *numbered]
    listed = columns.find_all(card.features, "features")
    left_out = dict.fromkeys(columns.find_all(card.drop, "--drop"), "as asked")

    schema = Schema()
    for name in listed or columns.names:
        # The group stands in for a protected column, unless the column is a number that says more.
        if name in roles or name in left_out or (name in protected and name not in numeric):
            continue
        declared = name in listed or name in numeric or name in categorical
        is_number = name in numeric or (name not in categorical and columns[name].mostly_numbers)
        if not declared and (reason := _reason_to_leave_out(columns, name, is_number, rows)):
            left_out[name] = reason
        elif is_number:
            schema.numeric.append(name)
        else:
            schema.categories[name] = sorted(columns.labels(name).take(rows).keys)
    schema.numbered = {name: numbered[name] for name in schema.numeric if name in numbered}
    _require_usable(schema, left_out)
    return schema, left_out


def _reason_to_leave_out(columns: Columns, name: str, is_number: bool, rows: np.ndarray) -> str | None:
    as_numbers = is_number and bool(columns[name].decimal_marks)
    values = columns.numbers(name)[rows] if as_numbers else columns.labels(name).codes[rows]
    present = values[~np.isnan(values) if as_numbers else values >= 0]
    distinct = len(np.unique(present))
    if distinct == 0:
        return "empty"
    if distinct == 1 and len(present) == len(values):
        return "one value throughout"
    if distinct <= 20:
        return None
    if not is_number and _holds_dates(columns.labels(name).names):
        return "dates; to use them, turn them into numbers such as days since opening"
    named_so = bool(_IDENTIFIER_NAME.search(name))
    if as_numbers:
        whole = (present == np.round(present)).all()
        counts_rows = distinct == len(values) and np.ptp(present) < 2 * distinct
        identifies = whole and (counts_rows or (named_so and distinct > len(present) / 2))
    else:
        identifies = distinct > len(present) / (10 if named_so else 2) and (named_so or not is_number)
    return f"looks like an identifier or free text: {distinct:,} distinct values" if identifies else None


def _holds_dates(texts: list[str]) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts[:100], format="mixed", errors="coerce", utc=True).notna().mean() > 0.9


def _require_usable(schema: Schema, left_out: dict[str, str]) -> None:
    if not schema.numeric and not schema.categories:
        reasons = "".join(f" {name!r} was left out ({reason})." for name, reason in left_out.items())
        raise InputError(f"No feature is left beside the label and the group.{reasons}")
    width = len(schema.numeric) + sum(map(len, schema.categories.values()))
    if width > MAX_ENCODED_COLUMNS:
        widest = max(schema.categories, key=lambda name: len(schema.categories[name]))
        raise InputError(
            f"One-hot encoding would give {width:,} columns, and the limit is {MAX_ENCODED_COLUMNS:,}. "
            f"{widest!r} alone has {len(schema.categories[widest]):,} categories. Leave it out with --drop."
        )


def giveaways(schema: Schema, numbers: np.ndarray, codes: np.ndarray, y: np.ndarray) -> list[str]:
    """Features that all but determine the label. They are only pointed out, so no fit depends on this."""
    scores = {}
    for name, values in zip(schema.numeric, numbers.T, strict=True):
        missing = np.isnan(values)
        scores[name] = max(_separation(np.where(missing, end, values), y) for end in (-np.inf, np.inf))
    for name, column in zip(schema.categories, codes.T, strict=True):
        # Rates come from one half of the rows and are judged on the other, or rare categories would look perfect.
        size = column.max() + 1
        positives = np.bincount(column[::2], weights=y[::2], minlength=size)
        rates = (positives + y.mean()) / (np.bincount(column[::2], minlength=size) + 1)
        scores[name] = _separation(rates[column[1::2]], y[1::2])
    return [name for name, score in scores.items() if score >= 0.97]


def _separation(values: np.ndarray, y: np.ndarray) -> float:
    """The area under the ROC curve, whichever way round is larger."""
    positives, negatives = y.sum(), len(y) - y.sum()
    area = (rankdata(values)[y == 1].sum() - positives * (positives + 1) / 2) / max(positives * negatives, 1)
    return float(max(area, 1 - area)) if positives and negatives else 0.5
