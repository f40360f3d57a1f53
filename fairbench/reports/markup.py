"""Leaderboards as Markdown and LaTeX. All text passes through the format's escape."""

import re
import unicodedata
from collections.abc import Sequence

from fairbench.reports import cells, findings
from fairbench.reports.wording import describe_data, number
from fairbench.results.across import compare
from fairbench.results.leaderboard import Leaderboard
from fairbench.text import printable


def escape_markdown(text: str) -> str:
    text = printable(" ".join(text.split())).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", text)  # or it would open a list


def markdown_grid(header: list[str], rows: list[list[str]]) -> str:
    lines = [map(escape_markdown, header), ["---"] * len(header), *(map(escape_markdown, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_markdown(tables: Sequence[Leaderboard], groups: bool = False) -> str:
    parts = []
    for table in tables:
        notes = [*findings.remarks(table), *findings.grouped_notes(table)]
        parts += [
            f"## {escape_markdown(findings.title(table))}",
            escape_markdown(" ".join(describe_data(table.data))),
            escape_markdown(" ".join(findings.rules(table))),
            markdown_grid(*cells.flat_grid(table)),
            escape_markdown(findings.verdict(table)),
            "\n".join(f"- {escape_markdown(note)}" for note in notes),
            markdown_grid(*cells.group_grid(table)) if groups else "",
        ]
    for comparison in compare(tables):
        parts += [
            f"## {escape_markdown(findings.across_title(comparison))}",
            markdown_grid(*cells.across_grid(comparison)),
            escape_markdown(findings.across_verdict(comparison)),
        ]
    return "\n\n".join([*filter(None, parts), escape_markdown(cells.LEGEND)])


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
}
_PDFLATEX_LETTER = re.compile("[ -~ßæÆøØœŒłŁ–—€£]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")


def escape_latex(text: str) -> str:
    def escape(character: str) -> str:
        known = _PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", character)) and ord(character) < 0x180
        if known or character in "–—€":
            return _LATEX.get(character, character)
        # pdfLaTeX stops at a letter that it has no font for. XeLaTeX and LuaLaTeX get the real one.
        return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"

    escaped = "".join(map(escape, printable(" ".join(text.split())))).replace("--", "-{}-")
    return re.sub(r"(^| )''", r"\1``", escaped)


def _latex_table(caption: str, header: list[str], lines: list[str], notes: str, names: int) -> str:
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{2.5pt}",
            rf"\caption{{{escape_latex(caption)}}}",
            rf"\begin{{tabular}}{{@{{}}{'l' * names}{'c' * (len(header) - names)}@{{}}}}",
            r"\toprule",
            _latex_line(header),
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape_latex(notes)}}}",
            r"\end{table}",
        ]
    )


def _latex_line(texts: Sequence[str], style: str = "") -> str:
    return " & ".join(style + escape_latex(text) for text in texts) + r" \\"


def as_latex(tables: Sequence[Leaderboard], groups: bool = False) -> str:
    parts = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        columns = cells.figure_columns(table)
        lines = []
        for row in table.rows:
            figures = [row.figures[name] for name in columns]
            means = [number(figure.mean) if row.ok else "" for figure in figures]
            lines.append(
                _latex_line([cells.rank(row), row.name, *means, cells.strength(row), cells.seconds(row)]) + "[-3pt]"
            )
            label = ", ".join(filter(None, [cells.standing(row), cells.traits(row)]))
            lines.append(
                _latex_line(["", label, *(cells.interval(figure, "–") for figure in figures), "", ""], r"\tiny ")
                + "[2pt]"
            )
        notes = [*describe_data(table.data), *findings.rules(table), *findings.grouped_notes(table), cells.LEGEND]
        header = ["rank", "method", *columns.values(), "strength", "time"]
        parts.append(
            _latex_table(f"{findings.title(table)}. {findings.verdict(table)}", header, lines, " ".join(notes), 2)
        )
        if groups:
            header, rows = cells.group_grid(table)
            parts.append(
                _latex_table(f"{findings.title(table)}, by group.", header, list(map(_latex_line, rows)), "", 2)
            )
    for comparison in compare(tables):
        header, rows = cells.across_grid(comparison)
        caption, notes_text = findings.across_title(comparison), findings.across_verdict(comparison)
        parts.append(_latex_table(caption, header, list(map(_latex_line, rows)), notes_text, 1))
    return "\n\n".join(parts)
