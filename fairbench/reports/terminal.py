"""Leaderboards for a terminal of 100 columns."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import pairwise

from tabulate import tabulate

from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import grids
from fairbench.reports.document import Block, Bullets, Heading
from fairbench.reports.grid import Grid
from fairbench.reports.wording import interval, number
from fairbench.support.text import WIDTH, printable, wrap

NAME_WIDTH = 19


def render(parts: Iterable[Block]) -> str:
    return printable("\n\n".join(filter(None, map(_set, parts)))).lstrip("\n")


def _set(part: Block) -> str:
    match part:
        case Heading(text):
            return f"\n{wrap(text)}"
        case Bullets(items):
            return "\n".join(wrap(item, indent="  ", first="- ") for item in items)
        case Grid():
            return "\n".join(filter(None, [wrap(part.title), "\n\n".join(_panels(part)), wrap(part.note)]))
        case Leaderboard():
            return _ranking(part)
    return wrap(part)


def _table(header: list[str], lines: list[list[str]]) -> str:
    safe = [[printable(each) for each in line] for line in [header, *lines]]
    # With the header as a row, tabulate does not pad it by two more columns.
    text = tabulate(safe, tablefmt="plain", disable_numparse=True, preserve_whitespace=True).splitlines()
    return "\n".join([text[0], "-" * max(map(len, text)), *text[1:]])


def _panels(grid: Grid) -> Iterator[str]:
    """As many columns as fit, with the names repeated."""
    room = NAME_WIDTH if len(grid.header) > 3 else 3 * NAME_WIDTH
    lines = [[*(textwrap.fill(name, room) for name in line[: grid.names]), *line[grid.names :]] for line in grid.lines]
    if grid.names > 1 and grid.header[0] == "method":
        for above, line in reversed(list(pairwise(lines))):
            line[0] = "" if line[0] == above[0] else line[0]

    def panel(columns: list[int]) -> str:
        kept = [*range(grid.names), *columns]
        return _table([grid.header[place] for place in kept], [[line[place] for place in kept] for line in lines])

    def fits(columns: list[int]) -> bool:
        return max(map(len, panel(columns).splitlines())) <= WIDTH

    rest = list(range(grid.names, len(grid.header)))
    if not fits(rest):  # intervals go under their figures
        lines = (
            [[*line[: grid.names], *(each.replace(" (", "\n(") for each in line[grid.names :])] for line in lines]
            if len(rest) < 6
            else lines
        )
    while rest:
        count = next((count for count in range(len(rest), 1, -1) if fits(rest[:count])), 1)
        yield panel(rest[:count])
        rest = rest[count:]


def _ranking(table: Leaderboard) -> str:
    columns, lines = grids.figure_columns(table, gaps=2), []
    for row in grids.shown_rows(table):
        labels = filter(None, [grids.traits(row), *grids.standing(row)] if row.ok else [])
        name = "\n".join([textwrap.fill(row.name, NAME_WIDTH), *(f" {label}" for label in labels)])
        figures = [f"{number(row.figure(each).mean)}\n{interval(row.figure(each), '-')}" for each in columns]
        tried = f"\nof {row.candidates}" if row.candidates > 1 else ""
        model = textwrap.shorten(row.facts.base_model or "", 99)
        model = f"{model if len(model) <= 8 else model[:7] + '…'}\n{grids.seconds(row)} s" if model else ""
        if not row.ok:
            figures, model = [row.series.status, *[""] * (len(columns) - 1)], ""
        lines.append([grids.rank(row), name, *figures, grids.strength(row).replace(", ", "\n") + tried, model])
    return _table(["#", "method", *columns.values(), "strength", "model"], lines)
