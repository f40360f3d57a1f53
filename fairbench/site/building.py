"""Which files a site has, and what each template is given."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from fairbench.leaderboards.across import Comparison
from fairbench.leaderboards.curves import curves as find_curves
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import curves, figures, findings, grids, latex_tables, notes, plots, rows, summary, wording
from fairbench.reports.answer import plain_answer
from fairbench.site import board, charts, profiles, standings
from fairbench.site.tables import PageTable
from fairbench.standings.about import About, described
from fairbench.standings.joining import tracks_covered_by
from fairbench.support import advice
from fairbench.support.text import command_without_folders, slug
from fairbench.support.writing import write_folder

# A page's control steps through these. Choosing anew here, and not in the browser, keeps one implementation.
BUDGETS = (0.2, 0.1, 0.05, 0.03, 0.02, 0.01)

Files = Iterator[tuple[str, str | bytes]]


def write_site(tables: Sequence[Leaderboard], out: Path, force: bool = False, pdf: bool = False) -> Path:
    write_folder(out, dict(_Site(tables, pdf).files()), "report", force)
    return out / "index.html"


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairbench.site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(grids=grids, findings=findings, notes=notes, summary=summary, wording=wording)
    environment.globals.update(advice=advice, slug=slug, ends=charts.ends, standings=standings)
    return environment


class _Site:
    """A single leaderboard is a single page. All pages lie in one folder, so their links are alike."""

    def __init__(self, tables: Sequence[Leaderboard], pdf: bool) -> None:
        self.tables, self.pdf, self.is_single, self.templates = tables, pdf, len(tables) == 1, templates()
        self.boards = {"index.html" if self.is_single else f"{slug(*each.board.name)}.html": each for each in tables}
        self.tracks = tracks_covered_by([table.board for table in tables])
        self.records = {table.data.name: table.board.record for table in tables}
        self.method_pages = {} if self.is_single else {name: f"method.{slug(name)}.html" for name in self.methods}
        self.data_pages = {} if self.is_single else {name: f"data.{slug(name)}.html" for name in self.records}
        self.links = {"method": self.method_pages, "leader": self.method_pages, "data": self.data_pages}

    @cached_property
    def methods(self) -> dict[str, About]:
        found = {name: described().get(name, About()) for each in self.tracks for name in each.standing.methods}
        for row in (row for table in self.tables for row in table.rows):
            facts = row.facts
            own = About(facts.summary, facts.citation, facts.bibtex, facts.needs_group)
            found[row.name] = described().get(facts.plugin or "", own)
        return dict(sorted(found.items()))

    def files(self) -> Files:
        yield "references.bib", self._bibliography()
        yield ".nojekyll", ""  # GitHub Pages then serves the files as they are
        for address, table in self.boards.items():
            yield from self._board(address, table)
        lines = rows.flat_rows(self.tables)
        yield "leaderboard.json", rows.as_json(rows.nested_rows(self.tables, lines))
        yield "leaderboard.csv", rows.as_csv(lines)
        if not self.is_single:
            yield from self._overview()
            yield from ((address, self._method(name)) for name, address in self.method_pages.items())
            yield from ((address, self._dataset(name)) for name, address in self.data_pages.items())

    def _page(self, template: str, tables: Sequence[Leaderboard], **parts: Any) -> str:
        version = metadata.version("fairbench-suite")
        return self.templates.get_template(template).render(site=self, version=version, **_record(tables), **parts)

    def _board(self, address: str, table: Leaderboard) -> Files:
        name, plot = slug(*table.board.name), plots.trade_offs(table)
        yield f"figures/{name}.svg", (svg := figures.to_bytes(plot.figure, "svg"))
        if self.pdf:
            yield f"figures/{name}.pdf", figures.to_bytes(plot.figure, "pdf")
        parts = {"views": board.views(table, self.method_pages), "drawn": board.inline(svg, plot)}
        yield (
            address,
            self._page("board.html", [table], table=table, plain=plain_answer(table), name=name, **parts),
        )

    def _overview(self) -> Files:
        learning = {curves.file_name(each): each for each in find_curves(self.tables)}
        yield from ((f"figures/{name}", curves.plot(curve)) for name, curve in learning.items())
        own = standings.of_run(self.tables, self.method_pages)
        parts = {
            "views": list(standings.of_benchmark(self.tracks, self.method_pages) if self.tracks else own),
            "answers": {address: plain for address, each in self.boards.items() if (plain := plain_answer(each))},
            "learning": {
                name: PageTable(curves.grid(each), f"curve-{slug(name)}", "") for name, each in learning.items()
            },
            "families": [(each, *self._family_tables(each)) for each in standings.families(self.tables)],
        }
        yield "index.html", self._page("overview.html", self.tables, **parts)

    def _family_tables(self, family: Comparison) -> tuple[PageTable, PageTable]:
        key, title = slug(*family.tables[0].board.name[1:]), summary.title(family)
        own = {table.data.name: address for address, table in self.boards.items() if table in family.tables}
        typeset = latex_tables.summary_table(family)
        return (
            PageTable(standings.leaders(family), f"boards-{key}", title, "boards", self.links | {"data": own}),
            PageTable(summary.grid(family), f"summary-{key}", "", "summary", self.links, typeset=typeset),
        )

    def _method(self, name: str) -> str:
        parts = {
            "places": profiles.places(name, self.tracks),
            "views": list(profiles.method_tracks(name, self.tracks, self.links)),
            "on_boards": profiles.on_leaderboards(name, self.boards),
        }
        return self._page("method.html", [], name=name, about=self.methods[name], **parts)

    def _dataset(self, name: str) -> str:
        own = {address: table for address, table in self.boards.items() if table.data.name == name}
        views = list(profiles.dataset_tracks(name, self.tracks, self.links))
        return self._page("dataset.html", list(own.values()), name=name, boards=own, views=views)

    def _bibliography(self) -> str:
        texts = [
            *(each.summary.bibtex for each in self.records.values()),
            *(each.bibtex for each in self.methods.values()),
        ]
        entries = {
            f"@{entry.strip().removeprefix('@')}" for text in texts for entry in text.split("\n@") if entry.strip()
        }
        return "".join(f"{entry}\n\n" for entry in sorted(entries))


def _record(tables: Sequence[Leaderboard]) -> dict[str, Any]:
    """What these leaderboards were made from."""
    shown = [row for table in tables for row in table.rows]
    used = [
        versions
        for row in shown
        for versions in [each.versions for each in row.outcomes if each.versions] or [row.facts.versions]
    ]
    return {
        "records": list({table.data.name: table.board.record for table in tables}.values()),
        "blindness": sorted({table.board.blind for table in tables}),
        "commands": list(dict.fromkeys(command_without_folders(row.series.entry.command) for row in shown)),
        "versions": sorted({pair for versions in used for pair in versions.items()}),
    }
