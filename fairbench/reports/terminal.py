"""Leaderboards for a terminal of 100 columns."""

import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from fairbench.reports import cells, findings
from fairbench.reports.wording import WIDTH, describe_data, number, wrap
from fairbench.results.across import compare
from fairbench.results.leaderboard import Leaderboard
from fairbench.text import printable

NAME_WIDTH = 19


def grid(header: list[str], rows: list[list[str]]) -> str:
    safe = [[printable(cell) for cell in row] for row in [header, *rows]]
    # With the header as a row, tabulate does not pad it by two more columns.
    lines = tabulate(safe, tablefmt="plain", disable_numparse=True).splitlines()
    return "\n".join([lines[0], "-" * max(map(len, lines)), *lines[1:]])


def render(tables: Sequence[Leaderboard], groups: bool = False) -> str:
    parts = [_board(table, groups) for table in tables]
    for comparison in compare(tables):
        header, rows = cells.across_grid(comparison)
        ranks = grid(header, rows)
        if len(ranks.splitlines()[1]) > WIDTH:
            ranks = grid(header[:2], [row[:2] for row in rows])
        parts.append("\n\n".join([findings.across_title(comparison), ranks, wrap(findings.across_verdict(comparison))]))
    return printable("\n\n\n".join(parts) + "\n\n" + wrap(cells.LEGEND))


def _board(table: Leaderboard, groups: bool) -> str:
    above = [findings.title(table), *describe_data(table.data), *findings.rules(table)]
    below = [*findings.remarks(table), *findings.grouped_notes(table)]
    parts = [
        "\n".join(map(wrap, above)),
        _ranking(table),
        wrap(findings.verdict(table)),
        "\n".join(wrap(line, indent="  ", first="- ") for line in below),
    ]
    if groups:
        header, rows = cells.group_grid(table)
        parts.append(
            grid(
                header,
                [[textwrap.fill(row[0], NAME_WIDTH), textwrap.fill(row[1], NAME_WIDTH), *row[2:]] for row in rows],
            )
        )
    return "\n\n".join(filter(None, parts))


def _ranking(table: Leaderboard) -> str:
    columns = cells.figure_columns(table)
    rows = []
    for row in table.rows:
        labels = filter(None, [cells.traits(row), cells.standing(row) if row.ok else ""])
        name = [
            textwrap.fill(row.name, NAME_WIDTH),
            *(textwrap.fill(f" {label}", NAME_WIDTH, subsequent_indent=" ") for label in labels),
        ]
        figures = [f"{number(row.figures[figure].mean)}\n{cells.interval(row.figures[figure])}" for figure in columns]
        if not row.ok:
            figures = [row.series.status, *[""] * (len(columns) - 1)]
        rows.append([cells.rank(row), "\n".join(name), *figures, cells.strength(row), cells.seconds(row)])
    return grid(["rank", "method", *columns.values(), "strength", "time"], rows)
