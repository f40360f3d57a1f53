"""The sentences around a leaderboard, as plain text. Each format escapes them in its own way."""

import math
import textwrap
from collections.abc import Iterator

from fairbench.data.dataset import DataSummary
from fairbench.errors import listing

WIDTH = 100
RATE_NAMES = {"fpr": "FPR", "fnr": "FNR", "parity": "parity"}
CRITERION_NAMES = {
    "equalized_odds": "equalized odds",
    "fpr": "equal FPR",
    "fnr": "equal FNR",
    "demographic_parity": "demographic parity",
}


def number(value: float, digits: int = 3) -> str:
    """Figures lie below 1 nearly always, so the leading zero only takes up room."""
    return "n/a" if math.isnan(value) else f"{value:.{digits}f}".removeprefix("0")


def p_value(value: float) -> str:
    return "p < .001" if value < 0.001 else f"p = {number(value)}"


def wrap(text: str, indent: str = "", first: str | None = None) -> str:
    start = indent if first is None else first
    return textwrap.fill(text, WIDTH, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False)


def describe_data(data: DataSummary) -> Iterator[str]:
    favourable = "" if data.favourable is None else f" The favourable outcome is {data.labels[data.favourable]}."
    yield f"{data.rows:,} rows; {data.base_rate:.1%} have {data.target} = {data.labels[1]}.{favourable}"
    groups = (
        f"{group.name} ({group.rows:,} rows, base rate {group.positives / group.rows:.1%})" for group in data.groups
    )
    yield f"Groups by {' and '.join(data.protected)}: {listing(groups)}."
    yield from data.notes


def describe_columns(data: DataSummary) -> Iterator[str]:
    yield f"Read {data.name}: {data.rows:,} rows in {len(data.groups)} groups"
    reasons = [f"{name} ({reason})" for name, reason in data.left_out.items()]
    for title, names in (("Numbers", data.numeric), ("Categories", data.categorical), ("Left out", reasons)):
        if names:
            yield wrap(f"{title}: {listing(names, most=1000)}", indent="    ", first="  ")
