"""A static site that works from disk: no server, no network, no row of the data and no path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jinja2
import numpy as np
from markupsafe import Markup

from fairbench import wording
from fairbench.lending.plain import SEARCH_HEADER, plain_answer
from fairbench.protocol.selection import Goal
from fairbench.reports import cells, curves, figures, findings, notes, plots, summary
from fairbench.reports.formats import render
from fairbench.reports.latex import escape_latex
from fairbench.results.across import Comparison, compare
from fairbench.results.curves import curves as find_curves
from fairbench.results.leaderboard import Leaderboard
from fairbench.text import command_without_folders, never_a_formula, slug
from fairbench.writing import write_folder

# The page's control steps through these. Reselecting here, not in the browser, keeps one implementation.
BUDGETS = (0.2, 0.1, 0.05, 0.03, 0.02, 0.01)


def write_site(tables: Sequence[Leaderboard], out: Path, force: bool = False) -> Path:
    templates, single = _templates(), len(tables) == 1
    files: dict[str, str | bytes] = {
        "references.bib": _bibliography(tables),
        ".nojekyll": "",  # GitHub Pages then serves the files as they are
    }
    for table in tables:
        name = slug(*table.board.name)
        (wide, marks), (narrow, narrow_marks) = (plots.frontier_figure(table, each) for each in (False, True))
        files[f"figures/{name}.svg"] = svg = figures.to_bytes(wide, "svg")
        files[f"figures/{name}.pdf"] = figures.to_bytes(wide, "pdf")
        files["index.html" if single else f"{name}.html"] = templates.get_template("board.html").render(
            table=table,
            views=_views(table),
            plain=plain_answer(table.board),
            linear=_linear_models(table),
            name=name,
            drawn=[_inline(svg, marks), _inline(figures.to_bytes(narrow, "svg"), narrow_marks)],
            single=single,
            **_appendix([table]),
        )
    # After the pages, whose figures the rows have kept: before them, each board would be resampled twice.
    files |= {"leaderboard.json": render(tables, "json"), "leaderboard.csv": render(tables, "csv") + "\n"}
    if not single:
        families, learning = _families(tables), {curves.file_name(each): each for each in find_curves(tables)}
        files |= {f"figures/{name}": curves.plot(curve) for name, curve in learning.items()}
        answers = [(table, plain) for table in tables if (plain := plain_answer(table.board))]
        files["index.html"] = templates.get_template("overview.html").render(
            tables=tables,
            families=families,
            answers=answers,
            learning={name: curves.grid(each) for name, each in learning.items()},
            **_appendix(tables),
        )
    write_folder(out, files, "report", force)
    return out / "index.html"


def _families(tables: Sequence[Leaderboard]) -> list[Comparison]:
    """The base model that ran most comes first, so that the first screen answers for each criterion."""
    boards = Counter(table.board.model for table in tables)

    def place(family: Comparison) -> tuple[Any, ...]:
        board = family.tables[0].board
        return (
            -boards[board.model],
            board.model,
            board.criterion.name != "equalized_odds",
            board.criterion.name,
            board.blind,
        )

    return sorted(compare(tables), key=place)


def _views(table: Leaderboard) -> list[Leaderboard]:
    """The one that was asked for, then one for each budget."""
    goals = [Goal(max_gap=budget, min_ratio=table.goal.min_ratio) for budget in BUDGETS if budget != table.goal.max_gap]
    return [table, *(Leaderboard(table.board, replace(table.view, goal=goal)) for goal in goals)]


def _linear_models(table: Leaderboard) -> list[cells.Grid]:
    return list(filter(None, (cells.coefficients(row) for row in cells.shown_rows(table) if row.ok)))


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairbench.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(cells=cells, findings=findings, notes=notes, summary=summary, wording=wording)
    environment.globals.update(SEARCH_HEADER=SEARCH_HEADER, slug=slug, whiskers=_whiskers, exported=_exported)
    return environment


@lru_cache(maxsize=8192)
def _exported(text: str) -> dict[str, str | None]:
    """What a download holds for a cell, where that is not its text. The page's script then needs no escaping."""
    forms = {"data-csv": never_a_formula(text), "data-tex": escape_latex(text)}
    return {name: form if form != text else None for name, form in forms.items()}


def _whiskers(table: Leaderboard) -> dict[str, dict[str, str]]:
    """Where each row's ranked figure and its interval lie, as shares of one scale."""
    estimates = {row.name: row.figure(table.ranked_figure) for row in cells.shown_rows(table)}
    spans = {
        name: np.nan_to_num([each.low, each.mean, each.high], nan=each.mean)
        for name, each in estimates.items()
        if not np.isnan(each.mean)
    }
    ends = np.array(list(spans.values()) or [np.zeros(3)])
    shares = {name: 100 * (span - ends.min()) / (np.ptp(ends) or 1) for name, span in spans.items()}
    reference = f"{shares[table.reference.name][1]:.1f}%" if table.reference and table.reference.name in shares else ""
    return {
        name: {"low": f"{low:.1f}%", "mean": f"{mean:.1f}%", "width": f"{high - low:.1f}%", "reference": reference}
        for name, (low, mean, high) in shares.items()
    }


def _inline(svg: bytes, marks: Mapping[str, plots.Mark]) -> Markup:
    root = ElementTree.fromstring(svg)
    for part in root.findall("{*}metadata"):
        root.remove(part)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # inside HTML, SVG goes without namespaces
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        if element.tag == "g" and (mark := marks.get(element.attrib.pop("id", ""))):
            element.set("data-method", mark.method)
            if mark.tip:
                element.set("data-tip", mark.tip)
    del root.attrib["width"], root.attrib["height"]
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _bibliography(tables: Sequence[Leaderboard]) -> str:
    texts = [text for table in tables for text in (table.data.bibtex, *(row.facts.bibtex for row in table.rows))]
    entries = {f"@{entry.strip().removeprefix('@')}" for text in texts for entry in text.split("\n@") if entry.strip()}
    return "".join(f"{entry}\n\n" for entry in sorted(entries))


def _appendix(tables: Sequence[Leaderboard]) -> dict[str, Any]:
    rows = [row for table in tables for row in table.rows]
    used = [
        versions
        for row in rows
        for versions in [each.versions for each in row.outcomes if each.versions] or [row.facts.versions]
    ]
    return {
        "methods": {row.name: row.facts for row in sorted(rows, key=lambda row: row.name)},
        "records": list({table.data.name: table.board.record for table in tables}.values()),
        "blindness": {
            name: sorted({table.board.blind for table in tables if table.data.name == name})
            for name in {table.data.name for table in tables}
        },
        "commands": list(dict.fromkeys(command_without_folders(row.series.entry.command) for row in rows)),
        "versions": sorted({pair for versions in used for pair in versions.items()}),
        "report_version": metadata.version("fairbench-suite"),
    }
