"""The commands that read run folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fairbench.api.keywords import FILTER, OUTPUT, VIEW, view_of
from fairbench.cli.declaring import Argument, Force, command, tell
from fairbench.reports.output import printing
from fairbench.support.options import among

if TYPE_CHECKING:
    from fairbench.api.results import Results

Folder = Annotated[Path, Argument("DIR", "A run folder.")]
Folders = Annotated[list[Path], Argument("DIR...", "Run folders that share data and protocol.")]


def opened(folders: Sequence[Path], given: Mapping[str, Any]) -> "Results":
    from fairbench.api.results import load_results

    return replace(load_results(*folders), view=view_of(given)).only(**among(given, FILTER))


@command(*FILTER, *VIEW, *OUTPUT)
def leaderboard(folders: Folders, **given: Any) -> bool:
    """Print the leaderboards of finished runs."""
    results = opened(folders, given)
    print(results.render(**among(given, OUTPUT)))
    return results.failed


@command(*FILTER, *VIEW)
def report(
    folders: Folders,
    out: Annotated[Path | None, printing("DIR", "Default: report, inside the last run folder.")] = None,
    pdf: Annotated[bool, printing("", "Write each plot as PDF too, for a paper.")] = False,
    force: Force = False,
    **given: Any,
) -> None:
    """Write a static site with tables, plots and all that is needed to reproduce them."""
    print(opened(folders, given).report(out or folders[-1] / "report", force=force, pdf=pdf))


@command()
def pack(
    folder: Folder,
    out: Annotated[Path, printing("DIR", "Where to write the compact run folder.")],
    force: Force = False,
) -> None:
    """Copy a run into a few small files, with Markdown tables, to publish."""
    from fairbench.api.packs import write_pack

    tell(write_pack(folder, out, force))
    print(out)


@command()
def paper(
    folder: Folder,
    out: Annotated[Path, printing("DIR", "Where to write paper.md and its figures.")],
    force: Force = False,
) -> None:
    """Set a run of runs/paper.toml beside Bechavod and Ligett's tables, and draw their figures."""
    from fairbench.paper.page import write_page

    print(write_page(opened([folder], {}).leaderboards, out, force))
