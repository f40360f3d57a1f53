"""Tables for a paper. Each fits an article's page, and all text passes through the escape."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from fairbench.inference.statistics import Estimate
from fairbench.reports import cells, findings, notes, summary
from fairbench.reports.cells import Grid
from fairbench.reports.curves import file_name
from fairbench.reports.curves import grid as curve_grid
from fairbench.results.across import Comparison, compare
from fairbench.results.curves import curves
from fairbench.results.leaderboard import Leaderboard
from fairbench.text import printable, slug
from fairbench.wording import describe_data, interval, number

NEEDS = r"% Needs \usepackage{booktabs}"
END_OF_LINE = r" \\"
MOST_LINES = 44
ROOMY_COLUMNS, TIGHT_COLUMNS = 6, 10  # of the summary, in one panel; two panels fill a page
OVERALL_COLUMNS = 2
STYLES = {summary.LEADER: r"{\fontseries{b}\selectfont %s}", summary.TIED: r"\underline{\smash{%s}}", "": "%s"}

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
}
_PDFLATEX_LETTER = re.compile("[ -~ßæÆøØœŒłŁ–—€£]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")


def escape_latex(text: str) -> str:
    def escape(character: str) -> str:
        known = _PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", character)) and ord(character) < 0x180
        if known or character in "–—€±×":
            return _LATEX.get(character, character)
        # pdfLaTeX stops at a letter that it has no font for. XeLaTeX and LuaLaTeX get the real one.
        return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"

    escaped = "".join(map(escape, printable(" ".join(text.split())))).replace("--", "-{}-")
    return re.sub(r"(^| )''", r"\1``", escaped)


def _line(texts: Sequence[str], style: str = "") -> str:
    return " & ".join(style + escape_latex(text) for text in texts) + END_OF_LINE


def _tabular(columns: str, header: list[str], lines: list[str]) -> str:
    return "\n".join(
        [
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            *header,
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def _float(caption: str, label: str, body: str, note: str, size: str = "footnotesize") -> str:
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape_latex(caption)}}}\label{{tab:{label}}}\smallskip",
            rf"\centering\{size}\setlength{{\tabcolsep}}{{2pt}}",
            body,
            rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape_latex(note)}}}",
            r"\end{table}",
        ]
    )


def as_latex(tables: Sequence[Leaderboard], groups: bool = False) -> str:
    parts = [NEEDS]
    for table in tables:
        parts.append(_ranking(table))
        for place, grid in enumerate(
            [*cells.comparisons(table), *(cells.group_grids(table) if groups else ())], start=1
        ):
            parts += grid_floats(grid, findings.title(table), f"{slug(*table.board.name)}-{place}")
    for curve in curves(tables):
        parts += grid_floats(curve_grid(curve), "", file_name(curve).removesuffix(".svg"))
    return "\n\n".join(parts)


def _ranking(table: Leaderboard) -> str:
    columns, lines = cells.figure_columns(table, gaps=2), []
    for row in cells.shown_rows(table):
        figures = [row.figure(name) for name in columns]
        means = [number(figure.mean) if row.ok else "" for figure in figures]
        labels = ", ".join(filter(None, [row.facts.base_model, *cells.standing(row), cells.traits(row)]))
        tried = f"of {row.candidates}" if row.candidates > 1 else ""
        lines.append(
            _line([cells.rank(table, row), row.name, *means, cells.strength(row), cells.seconds(row)]) + "[-3pt]"
        )
        lines.append(_line(["", labels, *map(interval, figures), tried, ""], r"\tiny ") + "[-1pt]")
    header = _line(["", "method", *columns.values(), "strength", "time"])
    about = [
        *findings.conditions(table),
        findings.rules(table),
        *describe_data(table.data),
        *notes.remarks(table),
        cells.LEGEND,
    ]
    body = _tabular("ll" + "c" * (len(columns) + 2), [header], lines)
    return _float(f"{findings.title(table)}. {findings.verdict(table)}", slug(*table.board.name), body, " ".join(about))


def grid_floats(grid: Grid, board: str, label: str) -> Iterator[str]:
    def cell(text: str) -> str:
        figure, _, ends = text.partition(" (")
        return (
            rf"\shortstack{{{escape_latex(figure)}\\[-1pt]\tiny {escape_latex(ends[:-1])}}}"
            if " to " in ends
            else escape_latex(text)
        )

    stacked = any(" to " in text for line in grid.lines for text in line[grid.names :])
    most = MOST_LINES * 2 // 3 if stacked else MOST_LINES
    for page, start in enumerate(range(0, len(grid.lines), most)):
        lines = [
            " & ".join([*map(escape_latex, line[: grid.names]), *map(cell, line[grid.names :])]) + END_OF_LINE
            for line in grid.lines[start : start + most]
        ]
        body = _tabular("l" * grid.names + "c" * (len(grid.header) - grid.names), [_line(grid.header)], lines)
        yield _float(
            f"{board}. {grid.title}{', continued' if page else ''}.".removeprefix(". "),
            label + (f"-{page + 1}" if page else ""),
            body,
            grid.note,
            "scriptsize",
        )


def as_latex_over_splits(tables: Sequence[Leaderboard]) -> str:
    grids = (
        grid_floats(cells.over_splits_grid(each), findings.title(each), slug(*each.board.name, "sd")) for each in tables
    )
    return "\n\n".join([NEEDS, *(part for parts in grids for part in parts)])


def as_latex_summary(tables: Sequence[Leaderboard]) -> str:
    return "\n\n".join([NEEDS, *(part for comparison in compare(tables) for part in _summary(comparison))])


def _summary(comparison: Comparison) -> Iterator[str]:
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
        yield _float(
            caption,
            label + (f"-{page + 1}" if page else ""),
            "\n\\par\\medskip\n".join(panels[start : start + 2]),
            note,
            "scriptsize",
        )


def _panel(comparison: Comparison, tables: Sequence[Leaderboard], tight: bool, last: bool) -> str:
    def text(figure: Estimate) -> str:
        if not tight or math.isnan(figure.low):
            return escape_latex(summary.cell(figure))
        return rf"{number(figure.mean)}{{\tiny({1000 * summary.margin(figure):.0f})}}"

    lines = []
    for method in comparison.methods:
        texts = [STYLES[mark] % text(figure) for figure, mark in (summary.entry(table, method) for table in tables)]
        if last:
            standing, mark = summary.overall(comparison, method)
            mean, bracket, ends = map(escape_latex, standing.replace(" to ", ",").replace("+", "").partition("("))
            texts.append(STYLES[mark] % rf"{mean.strip()}{{\tiny{bracket}{ends}}}".replace("-", "$-$"))
        lines.append(" & ".join([escape_latex(method), *texts]) + END_OF_LINE)
    titles = [table.data.name for table in tables] + (["overall"] if last else [])
    header = ["method", *(_stacked(title, 8 if tight else 11) for title in titles)]
    size = r"\fontsize{6}{7.2}\selectfont\setlength{\tabcolsep}{0.7pt}" if tight else ""
    return f"{{{size}{_tabular('l' + 'c' * len(titles), [' & '.join(header) + END_OF_LINE], lines)}}}"


def _stacked(title: str, width: int) -> str:
    """A column's title on several lines: broken at its hyphens, and long words in the middle."""
    lines = []
    for word in re.findall(r"[^-]+-?|-", title):
        size = math.ceil(len(word) / math.ceil(len(word.rstrip("-") or word) / width))
        parts = [word[start : start + size] for start in range(0, len(word), size)]
        lines += [*(f"{part}-" for part in parts[:-1]), parts[-1]]
    return rf"\shortstack{{{END_OF_LINE.join(map(escape_latex, lines))}}}"
