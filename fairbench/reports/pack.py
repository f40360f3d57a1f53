"""A run as a few small files that suit version control. They still open as a run folder."""

from pathlib import Path

from fairbench.errors import InputError
from fairbench.reports.markup import as_markdown
from fairbench.reports.site import slug
from fairbench.results.boards import gather, into_boards
from fairbench.results.folder import MANIFEST, RunFolder
from fairbench.results.leaderboard import rank_boards
from fairbench.writing import write_atomically


def write_pack(path: Path, out: Path) -> None:
    folder = RunFolder(path)
    manifest = folder.manifest()
    if (out / MANIFEST).exists():
        raise InputError(f"{out} already holds a run. Remove it, or choose another --out.")
    series = gather(manifest, folder)
    cells = {key: cell for each in series for key, cell in zip(each.entry.cells, each.stored, strict=True) if cell}
    RunFolder(out).write_packed(manifest, cells)
    tables = rank_boards(into_boards(series))
    for criterion, model in dict.fromkeys((table.board.criterion, table.board.model) for table in tables):
        family = [table for table in tables if (table.board.criterion, table.board.model) == (criterion, model)]
        write_atomically(out / f"{slug(criterion, model)}.md", as_markdown(family) + "\n")
