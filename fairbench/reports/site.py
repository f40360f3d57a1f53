"""A static site that works from disk: no server, no network, no row of the data."""

import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from fairbench.reports import cells, figures, findings, plots, rows, wording
from fairbench.results.across import Comparison, compare
from fairbench.results.boards import Board
from fairbench.results.folder import digest
from fairbench.results.leaderboard import Leaderboard, rank_boards
from fairbench.results.records import CONSTANT, Entry
from fairbench.writing import write_atomically

# The page's control steps through these. Reselecting here, not in the browser, keeps one implementation.
BUDGETS = (None, 0.3, 0.2, 0.15, 0.1, 0.075, 0.05, 0.04, 0.03, 0.02, 0.01, 0.005)


def slug(*names: str) -> str:
    """A file name that is safe everywhere, and differs whenever the names do."""
    joined = "-".join(names)
    safe = re.sub(r"[^a-z0-9_]+", "-", joined.lower()).strip("-")[:80]
    return safe if safe == joined else f"{safe}-{digest(names)[:6]}".lstrip("-")


def write_site(boards: Sequence[Board], out: Path) -> Path:
    by_budget = [rank_boards(boards, budget) for budget in BUDGETS]
    tables = by_budget[0]
    single = len(tables) == 1
    templates = _templates()
    for views in zip(*by_budget, strict=True):
        table = views[0]
        name = slug(*table.axes.values())
        figures.save(plots.frontier_figure(table)[0], out / "figures" / name)
        drawn = [_inline(*plots.frontier_figure(table, narrow, titled=False)) for narrow in (False, True)]
        page = templates.get_template("board.html").render(
            table=table, views=views, name=name, drawn=drawn, single=single, **_appendix([table])
        )
        write_atomically(out / ("index.html" if single else f"{name}.html"), page)
    if not single:
        across = [_across(comparison, out) for comparison in compare(tables)]
        page = templates.get_template("overview.html").render(
            tables=tables, across=across, finding=findings.overall(tables), **_appendix(tables)
        )
        write_atomically(out / "index.html", page)
    write_atomically(out / "leaderboard.json", rows.as_json(tables))
    write_atomically(out / "leaderboard.csv", rows.as_csv(tables, groups=False))
    write_atomically(out / ".nojekyll", "")  # GitHub Pages then serves the files as they are
    return out / "index.html"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairbench.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(cells=cells, findings=findings, wording=wording, slug=slug, whiskers=_whiskers)
    return environment


def _whiskers(table: Leaderboard) -> dict[str, dict[str, str]]:
    """Where each row's ranked figure and its interval lie, as shares of one scale."""
    spans = {}
    for row in table.rows:
        estimate = row.figures[table.ranked_figure]
        if not np.isnan(estimate.mean):
            spans[row.name] = np.nan_to_num([estimate.low, estimate.mean, estimate.high], nan=estimate.mean)
    ends = np.array(list(spans.values()) or [np.zeros(3)])
    shares = {name: 100 * (span - ends.min()) / (np.ptp(ends) or 1) for name, span in spans.items()}
    reference = f"{shares[CONSTANT][1]:.1f}%" if CONSTANT in shares else ""
    return {
        name: {"low": f"{low:.1f}%", "mean": f"{mean:.1f}%", "width": f"{high - low:.1f}%", "reference": reference}
        for name, (low, mean, high) in shares.items()
    }


def _inline(figure: Figure, marks: Mapping[str, plots.Mark]) -> Markup:
    root = ElementTree.fromstring(figures.to_bytes(figure, "svg"))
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


def _across(comparison: Comparison, out: Path) -> dict[str, Any]:
    name = slug("ranks", comparison.criterion, comparison.model)
    figures.save(plots.critical_difference_figure(comparison), out / "figures" / name)
    drawn = [
        _inline(plots.critical_difference_figure(comparison, narrow, titled=False), {}) for narrow in (False, True)
    ]
    return {"comparison": comparison, "name": name, "drawn": drawn}


def _appendix(tables: Sequence[Leaderboard]) -> dict[str, Any]:
    entries: list[Entry] = [row.series.entry for table in tables for row in table.rows]
    versions = sorted({pair for entry in entries for pair in entry.facts.versions.items()})
    return {
        "methods": {entry.method: entry.facts for entry in sorted(entries, key=lambda entry: entry.method)},
        "records": list({table.data.name: table.board.record for table in tables}.values()),
        "commands": list(dict.fromkeys(entry.command for entry in entries)),
        "versions": versions,
        "report_version": metadata.version("fairbench-suite"),
    }
