"""The text of a table's cells, shared by the terminal, Markdown, LaTeX and the site."""

import math

from fairbench.reports.wording import number
from fairbench.results.across import Comparison
from fairbench.results.leaderboard import Leaderboard, Row
from fairbench.results.records import CONSTANT
from fairbench.results.statistics import Estimate

Grid = tuple[list[str], list[list[str]]]  # the header, and the rows

LEGEND = (
    "Each mean has its 95% interval, corrected for overlapping splits. ~ marks a method that cannot be told from "
    "the leader, which does not make it equal. Strength is the median choice; time is CPU seconds for one repeat, "
    "tuning included. Random: decides at random, and is scored by expected counts. By group: needs the group to decide."
)


def figure_columns(table: Leaderboard) -> dict[str, str]:
    score = table.protocol.score
    return {
        score: "accuracy" if score == "accuracy" else "bal. acc.",
        "fpr_gap": "FPR gap",
        "fnr_gap": "FNR gap",
        "parity_gap": "parity gap",
        "objective": "objective",
    }


def rank(row: Row) -> str:
    return f"{row.rank}{'~' * row.close_to_leader}" if row.rank else "-"


def interval(figure: Estimate, dash: str = "-") -> str:
    ends = () if math.isnan(figure.low) else (figure.low, figure.high)
    return dash.join(number(end, 3 if end < 0.9995 else 2) for end in ends)


def strength(row: Row) -> str:
    return "" if row.strength is None else f"{row.strength:.4g}"


def seconds(row: Row) -> str:
    return f"{row.seconds:.{1 if row.seconds < 99 else 0}f}" if row.ok else ""


def traits(row: Row) -> str:
    return ", ".join(["random"] * row.randomised + ["by group"] * row.facts.needs_group)


def standing(row: Row) -> str:
    """Why a row has no rank, or in how many repeats it met a budget."""
    if row.max_gap is None or not row.ok or row.name == CONSTANT:
        return row.unranked_because or ""
    return f"{row.unranked_because or 'budget met'} ({row.repeats_within_budget}/{len(row.choices)} within)"


def flat_grid(table: Leaderboard) -> Grid:
    """One line for each method."""
    columns = figure_columns(table)
    rows = []
    for row in table.rows:
        figures = [row.figures[name] for name in columns]
        texts = [
            f"{number(each.mean)} ({interval(each, '–')})".removesuffix(" ()") if row.ok else "" for each in figures
        ]
        notes = ", ".join(filter(None, [standing(row), traits(row)]))
        rows.append([rank(row), row.name, *texts, strength(row), seconds(row), notes])
    return ["rank", "method", *columns.values(), "strength", "time", "notes"], rows


def group_grid(table: Leaderboard, repeat_names: bool = False) -> Grid:
    rows = []
    for row in (row for row in table.rows if row.ok):
        figures = row.by_group()
        for place, group in enumerate(table.data.groups):
            rates = [number(figures[name][place]) for name in ("selection_rate", "fpr", "fnr", "precision")]
            method, impact = (
                (row.name, number(row.figures["disparate_impact"].mean)) if repeat_names or place == 0 else ("", "")
            )
            rows.append([method, group.name, f"{figures['size'][place]:,.0f}", *rates, impact])
    return ["method", "group", "test rows", "selected", "FPR", "FNR", "precision", "impact ratio"], rows


def across_grid(comparison: Comparison) -> Grid:
    rows = [
        [name, f"{ranks.mean():.2f}", *(f"{rank:g}" for rank in ranks)]
        for name, ranks in zip(comparison.methods, comparison.ranks.T, strict=True)
    ]
    return ["method", "mean rank", *comparison.datasets], rows
