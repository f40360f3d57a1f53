"""The formats of `leaderboard --format`."""

from collections.abc import Sequence

from fairbench.errors import require_known
from fairbench.reports import markup, rows, terminal
from fairbench.results.leaderboard import Leaderboard

FORMATS = ("table", "markdown", "latex", "csv", "json")


def render(tables: Sequence[Leaderboard], format: str, groups: bool = False) -> str:
    require_known("format", format, FORMATS)
    if format == "json":
        return rows.as_json(tables)
    if format == "csv":
        return rows.as_csv(tables, groups).removesuffix("\n")
    renderers = {"table": terminal.render, "markdown": markup.as_markdown, "latex": markup.as_latex}
    return renderers[format](tables, groups)
