"""The commands that read run folders."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from fairbench.cli.options import Folders, Format, Groups, MaxGap, text

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]


def leaderboard(
    folders: Folders,
    format: Format = "table",
    max_gap: MaxGap = None,
    groups: Groups = False,
    dataset: Annotated[str | None, text("NAME", "Show this data set only.")] = None,
    criterion: Annotated[str | None, text("NAME", "Show this criterion only.")] = None,
    model: Annotated[str | None, text("NAME", "Show this base model only.")] = None,
) -> None:
    """Print the leaderboards of finished runs."""
    from fairbench.api import load_results
    from fairbench.reports.formats import render
    from fairbench.results.leaderboard import narrow

    tables = narrow(load_results(*folders).within(max_gap).leaderboards, dataset, criterion, model)
    print(render(tables, format, groups))
    raise Exit(int(any(row.series.status == "failed" for table in tables for row in table.rows)))


def report(
    folders: Folders, out: Annotated[Path | None, text("DIR", "Default: report, inside the last run folder.")] = None
) -> None:
    """Write a static site with tables, plots and all that is needed to reproduce them."""
    from fairbench.api import load_results

    print(load_results(*folders).report(out or folders[-1] / "report"))


def pack(folder: Folder, out: Annotated[Path, text("DIR", "Where to write the compact run folder.")]) -> None:
    """Copy a run into a few small files, with Markdown tables, to publish."""
    from fairbench.reports.pack import write_pack

    write_pack(folder, out)
    print(out)


def paper(folder: Folder, out: Annotated[Path, text("DIR", "Where to write paper.md and its figures.")]) -> None:
    """Set a run of runs/paper.toml beside Bechavod and Ligett's tables, and draw their figures."""
    from fairbench.api import load_results
    from fairbench.reports.paper import write_page

    print(write_page(load_results(folder).leaderboards, out))
