"""Leaderboards as tables for a paper."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.across import Comparison, compare
from fairbench.leaderboards.curves import curves as find_curves
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import cells, curves, findings, notes, summary
from fairbench.reports.grid import Grid
from fairbench.reports.latex import BOLD, document, escape_latex, floating, table, tabular
from fairbench.reports.wording import Detailed, assigned, number, with_interval
from fairbench.support.advice import facts_of
from fairbench.support.text import slug

ROOMY_COLUMNS, TIGHT_COLUMNS = 6, 10  # of the summary, in one panel; two panels fill a page
OVERALL_COLUMNS = 2
BEST = "Bold: the best of the ranked methods."
STYLES = {summary.LEADER: BOLD, summary.TIED: r"\underline{\smash{%s}}", "": "%s"}


def as_latex(tables: Sequence[Leaderboard], groups: bool = False) -> str:
    parts = []
    for each in tables:
        parts.append(ranking(each))
        grids = [*cells.comparisons(each), *(cells.group_grids(each) if groups else ())]
        for place, grid in enumerate(grids, start=1):
            parts.append(table(grid, findings.title(each), f"{slug(*each.board.name)}-{place}"))
    for curve in find_curves(tables):
        parts.append(table(curves.grid(curve), "", curves.file_name(curve).removesuffix(".svg")))
    return document(parts)


def ranking(board: Leaderboard) -> str:
    columns, rows, lines = cells.figure_columns(board, gaps=2), cells.shown_rows(board), []
    for row in rows:
        figures = [with_interval(row.figure(name)) if row.ok else "" for name in columns]
        labels = [
            row.facts.base_model if row.has_other_model else "",
            *(label.removesuffix(" on test") for label in cells.standing(row)),
            "by group" if row.facts.needs_group else "",
            "random" if row.randomised else "",
        ]
        name = Detailed(row.name, ", ".join(filter(None, labels)))
        own = "" if row.strength is None else f"{row.strength:.4g}"
        strength = Detailed(own, assigned(row.params) or (f"of {row.candidates}" if row.candidates > 1 else ""))
        lines.append([cells.rank(row), name, *figures, strength, cells.seconds(row)])
    about = [
        *([] if board.winner else [findings.verdict(board)]),
        *findings.conditions(board),
        findings.rules(board),
        f"Ranges are 95% confidence intervals. {BEST} ~: shares the lead. ?: not shown to be close to the leader, nor "
        "behind.",
        *([cells.BUDGET_LEGEND] if board.goal.has_budget else []),
        *notes.essential_remarks(board),
    ]
    header = ["", "method", *columns.values(), "strength", "time"]
    grid = Grid("", header, lines, facts_of(about), names=2)
    return table(cells.with_best(grid, rows, columns), findings.title(board), slug(*board.board.name))


def as_latex_over_splits(tables: Sequence[Leaderboard]) -> str:
    def typeset(board: Leaderboard) -> str:
        grid = cells.over_splits_grid(board, gaps=2)
        return table(replace(grid, note=f"{grid.note} {BEST}"), findings.title(board), slug(*board.board.name, "sd"))

    return document(map(typeset, tables))


def as_latex_summary(tables: Sequence[Leaderboard]) -> str:
    return document(part for comparison in compare(tables) for part in summary_tables(comparison))


def summary_tables(comparison: Comparison) -> Iterator[str]:
    needed = len(comparison.tables) + OVERALL_COLUMNS
    tight = needed > 2 * ROOMY_COLUMNS
    width = math.ceil(needed / math.ceil(needed / (TIGHT_COLUMNS if tight else ROOMY_COLUMNS)))
    chunks = [comparison.tables[start : start + width] for start in range(0, needed, width)]
    panels = [
        _panel(comparison, chunk, tight, last=place == len(chunks)) for place, chunk in enumerate(chunks, start=1)
    ]
    note = "Bold: the leader. Underlined: cannot be told from it. " + summary.note(comparison)
    note += " .174(14) stands for .174±.014." if tight else ""
    label = slug("summary", *comparison.tables[0].board.name[1:])
    for page, start in enumerate(range(0, len(panels), 2)):
        caption = f"{summary.title(comparison)}. " + ("Continued." if page else summary.verdict(comparison))
        yield floating(
            caption,
            label + (f"-{page + 1}" if page else ""),
            "\n\\par\\medskip\n".join(panels[start : start + 2]),
            note,
        )


def _panel(comparison: Comparison, tables: Sequence[Leaderboard], tight: bool, last: bool) -> str:
    def text(figure: Estimate) -> str:
        if not tight or math.isnan(figure.low):
            return escape_latex(summary.cell(figure))
        return rf"{number(figure.mean)}{{\tiny({1000 * summary.margin(figure):.0f})}}"

    lines = []
    for method in comparison.methods:
        entries = (summary.entry(table, method) for table in tables)
        texts = [STYLES[mark] % text(figure) if mark in STYLES else mark for figure, mark in entries]
        if last:
            standing, mark = summary.overall(comparison, method)
            mean, bracket, ends = map(escape_latex, standing.replace(" to ", ",").replace("+", "").partition("("))
            texts.append(STYLES[mark] % rf"{mean.strip()}{{\tiny{bracket}{ends}}}".replace("-", "$-$"))
        lines.append([escape_latex(method), *texts])
    titles = [table.data.name for table in tables] + (["overall"] if last else [])
    header = ["method", *(_stacked(title, 8 if tight else 11) for title in titles)]
    size = r"\fontsize{6}{6.6}\selectfont\setlength{\tabcolsep}{.7pt}" if tight else r"\fontsize{7}{7.4}\selectfont"
    return f"{{{size}{tabular('l' + 'c' * len(titles), header, lines)}}}"


def _stacked(title: str, width: int) -> str:
    """A column's title on several lines: broken at its hyphens, and long words in the middle."""
    lines = []
    for word in re.findall(r"[^-]+-?|-", title):
        size = math.ceil(len(word) / math.ceil(len(word.rstrip("-") or word) / width))
        parts = [word[start : start + size] for start in range(0, len(word), size)]
        lines += [*(f"{part}-" for part in parts[:-1]), parts[-1]]
    stack = r" \\".join(map(escape_latex, lines))
    return rf"\shortstack{{{stack}}}"
