"""Recognising times, and putting them in order. Many ways to write a month look like a number, and sort wrongly."""

import re
import warnings

import numpy as np
import pandas as pd

from fairbench.data.meaning.columns import Columns
from fairbench.data.meaning.labels import Labels
from fairbench.data.spelling import key
from fairbench.support.errors import InputError

YEAR = r"(?:19|20)\d\d"
# A spreadsheet that takes 07.2020 for a number stores 7.202, and 07.2000 as 7.2.
_MONTH_YEAR = re.compile(rf"(0?[1-9]|1[0-2])(?:[.,](19\d|20\d|2)|[.,/\- ]?({YEAR}))")
_DAY_AND_MONTH_FIRST = re.compile(rf"\d{{3,4}}{YEAR}")
_MONTH_AND_SHORT_YEAR = re.compile(r"(0?[1-9]|1[0-2])[.,]\d\d?|(0?[1-9]|1[0-2])")
_YEAR_AND_PERIOD = re.compile(rf"{YEAR}[.,]?([1-9]|[1-4]\d|5[0-3])")


def holds_dates(texts: list[str]) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts[:100], format="mixed", errors="coerce", utc=True).notna().mean() > 0.9


def from_on(columns: Columns, name: str, start: str, rows: np.ndarray) -> np.ndarray:
    """Whether each row's time is `start` or later."""
    labels = columns.labels(name).take(rows)
    if blank := int((labels.codes < 0).sum()):
        raise InputError(f"--test-from names {name!r}, which is blank in {blank:,} rows. Fill or remove them.")
    try:
        if _all_match(_MONTH_YEAR, labels.names) and any(len(text) > 5 for text in labels.names):
            *times, first = map(_months, [*labels.names, start.strip()])
        elif columns[name].decimal_marks:
            _refuse_misleading_numbers(labels, start.strip())
            return columns.numbers(name)[rows] >= float(start)
        elif holds_dates(labels.names):
            *times, first = pd.to_datetime([*labels.names, start], format="ISO8601", utc=True)
        else:
            return _in_alphabetical_order(labels, name, start)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"--test-from cannot set {start!r} in order with {labels.names[0]!r} in {name!r}. Use plain numbers, or "
            "dates such as 2024-03-31: 01/02/2024 could be January or February, and 2024.1 January or October."
        ) from None
    return np.array([time >= first for time in times])[labels.codes]


def _all_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return all(pattern.fullmatch(text) for text in texts)


def _months(text: str) -> int:
    if not (found := _MONTH_YEAR.fullmatch(text)):
        raise ValueError("no month and year")
    month, year = found[1], found[2] or found[3]
    return 12 * int(year.ljust(4, "0")) + int(month)


def _refuse_misleading_numbers(labels: Labels, start: str) -> None:
    """31012024, 07.24 and 2024.9 before 2024.10 are times, but not in the order of their values."""
    texts = labels.names
    day_first = _all_match(_DAY_AND_MONTH_FIRST, texts)
    fractions = {text.replace(",", ".").partition(".")[2] for text in texts}
    month_first = _all_match(_MONTH_AND_SHORT_YEAR, texts) and len(fractions) > 1 and len(start.partition(".")[2]) == 2
    unpadded = _all_match(_YEAR_AND_PERIOD, texts) and len(set(map(len, texts))) > 1
    if day_first or month_first or unpadded:
        raise ValueError("a time that looks like a number")


def _in_alphabetical_order(labels: Labels, name: str, start: str) -> np.ndarray:
    """That is their order in time if the year comes first and only digits vary, as in 2024Q3."""
    shapes = {re.sub(r"\d", "0", text) for text in [*labels.keys, key(start)]}
    if len(shapes) > 1 or not all(re.match(rf"\D*{YEAR}", text) for text in labels.keys):
        raise InputError(f"The values of {name!r} have no plain order: {labels.tally()}. List them with --test-on.")
    return np.array([text >= key(start) for text in labels.keys])[labels.codes]
