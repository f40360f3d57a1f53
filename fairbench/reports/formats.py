"""The formats of `leaderboard --format`."""

from collections.abc import Sequence
from typing import Literal

from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import document, latex_tables, markdown, rows, terminal
from fairbench.support.errors import InputError, require_known

FORMATS = ("table", "markdown", "latex", "csv", "json")
Content = Literal["boards", "groups", "summary", "splits", "mean_sd"]


def render(tables: Sequence[Leaderboard], format: str, content: Content = "boards") -> str:
    require_known("format", format, FORMATS)
    if content == "splits" and format in ("markdown", "latex"):
        raise InputError("--splits gives data to analyse, as csv or json.")
    if format == "json":
        own = {"summary": rows.summary_rows, "splits": rows.split_rows}.get(content)
        return rows.as_json(own(tables) if own else rows.nested_rows(tables, rows.flat_rows(tables)))
    if format == "csv" or content == "splits":
        flat = {
            "boards": rows.flat_rows,
            "mean_sd": rows.flat_rows,
            "groups": rows.flat_group_rows,
            "summary": rows.summary_rows,
            "splits": rows.split_rows,
        }
        return rows.as_csv(flat[content](tables)).removesuffix("\n")
    if format == "latex" and content == "mean_sd":
        return latex_tables.as_latex_over_splits(tables)
    if format == "latex" and content == "summary":
        return latex_tables.as_latex_summary(tables)
    if format == "latex":
        return latex_tables.as_latex(tables, content == "groups")
    special = {"summary": document.summaries, "mean_sd": document.over_splits}.get(content)
    parts = special(tables) if special else document.boards(tables, content == "groups")
    return (terminal if format == "table" else markdown).render(parts)
