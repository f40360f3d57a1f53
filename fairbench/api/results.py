"""`fairbench.Results`: the leaderboards of a run, and all that can be asked of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbench.leaderboards.boards import Board, narrow, open_boards
from fairbench.leaderboards.curves import curves as find_curves
from fairbench.leaderboards.leaderboard import Leaderboard, View, rank_boards
from fairbench.leaderboards.row import Row
from fairbench.lending.answer import answer
from fairbench.plugins.references import short_name
from fairbench.protocol.selection import Goal
from fairbench.reports import curves, findings, formats, rows
from fairbench.reports.answer import plain_answer
from fairbench.running.naming import by_name, listed
from fairbench.support.errors import InputError, listing, require_known
from fairbench.support.writing import write_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

    from fairbench.saving.model import SavedModel

StrPath = str | PathLike[str]
Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Results:
    """The leaderboards of a run. Every view derives from stored counts; only `refit` fits anything."""

    boards: list[Board]
    view: View = View()
    frame: "DataFrame | None" = None
    objects: Any = None  # the methods and models that were passed from Python
    not_fetched: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def leaderboards(self) -> list[Leaderboard]:
        return rank_boards(self.boards, self.view)

    @property
    def failed(self) -> bool:
        shown = (series for board in self.boards for series in board.series if self.view.shows(series.name))
        return bool(self.not_fetched) or any(series.status == "failed" for series in shown)

    def within(
        self,
        max_gap: float | None = None,
        *,
        min_ratio: float | None = None,
        max_loss: float | None = None,
        gap_weight: float = 1.0,
    ) -> "Results":
        """Reselect each strength from the validation counts: under a budget, or with another weight on gaps."""
        return replace(self, view=replace(self.view, goal=Goal(max_gap, min_ratio, max_loss, gap_weight)))

    def against(self, method: str | None) -> "Results":
        """Add every row's paired differences from this method."""
        return replace(self, view=replace(self.view, against=method))

    def with_mixed_models(self) -> "Results":
        """Rank the methods that have another base model than their leaderboard's too."""
        return replace(self, view=replace(self.view, mixed_models=True))

    def only(
        self,
        *,
        methods: Names | None = None,
        dataset: Names | None = None,
        criterion: Any = None,
        model: Names | None = None,
        blind: bool | None = None,
        train_rows: int | Sequence[int] | None = None,
        scenario: Names | None = None,
    ) -> "Results":
        """Choose rows and leaderboards. Ranks and tests then cover those rows alone."""
        criteria, models = list(by_name(criterion or (), "criteria")), list(map(short_name, listed(model or ())))
        boards = narrow(
            self.boards,
            dataset=dataset,
            criterion=criteria,
            model=models,
            blind=blind,
            train_rows=train_rows,
            scenario=scenario,
        )
        shown = self.view.methods if methods is None else tuple(name for name in listed(methods) if name != "all")
        return replace(self, boards=boards, view=replace(self.view, methods=shown))

    def to_frame(self) -> "DataFrame":
        """One row for each method on each leaderboard."""
        return _frame(rows.flat_rows(self.leaderboards))

    def groups(self) -> "DataFrame":
        """One row for each group under each method."""
        return _frame(rows.flat_group_rows(self.leaderboards))

    def splits(self) -> "DataFrame":
        """One row for each strength of each method in each split."""
        return _frame(rows.split_rows(self.leaderboards))

    def summary(self) -> "DataFrame":
        """Methods by data sets, with their overall standing."""
        return _frame(rows.summary_rows(self.leaderboards))

    def render(
        self,
        format: str = "table",
        *,
        groups: bool = False,
        summary: bool = False,
        splits: bool = False,
        mean_sd: bool = False,
    ) -> str:
        wanted: dict[formats.Content, bool] = {
            "groups": groups,
            "summary": summary,
            "splits": splits,
            "mean_sd": mean_sd,
        }
        if sum(wanted.values()) > 1:
            raise InputError("--summary, --splits, --mean-sd and --groups are different tables. Ask for one at a time.")
        return formats.render(self.leaderboards, format, next((name for name in wanted if wanted[name]), "boards"))

    def report(self, out: StrPath, *, force: bool = False, pdf: bool = False) -> Path:
        """Write the static site, and return the path of its first page. `pdf` adds each plot in that format."""
        from fairbench.site.building import write_site

        return write_site(self.leaderboards, Path(out), force, pdf)

    def plot_learning_curves(self, folder: StrPath) -> list[Path]:
        """Write an SVG file for each set of leaderboards that differ only in the training size."""
        plots = {Path(folder) / curves.file_name(each): curves.plot(each) for each in find_curves(self.leaderboards)}
        for path, content in plots.items():
            write_atomically(path, content)
        return list(plots)

    def entry(self, method: str | None = None) -> Row:
        """The row that `refit` takes: the one named, or else the yes to a current model, or without one the winner."""
        boards = [board for board in self.boards if not board.record.outdated] or self.boards
        # A refit takes all rows, so the largest size speaks for it, and a scenario's board only if there is no other.
        boards = [board for board in boards if not board.axes["scenario"]] or boards
        largest = max(board.axes["train_rows"] or math.inf for board in boards)
        one_set = len({board.axes["dataset"] for board in boards}) == 1
        boards = [board for board in boards if not one_set or (board.axes["train_rows"] or math.inf) == largest]
        for axis in boards[0].axes:
            if len(values := dict.fromkeys(board.axes[axis] for board in boards)) > 1:
                how = "--blind or --aware" if axis == "blind" else f"--{axis}: {listing(values)}"
                raise InputError(f"The run has several leaderboards. Choose with {how}.")
        (table,) = rank_boards(boards, self.view)
        if method is not None:
            method = short_name(method)
            require_known("finished method on this leaderboard", method, [row.name for row in table.rows if row.ok])
        elif (found := answer(table.board)) and (plain := plain_answer(table.board)):
            if found.verdict != "yes" or not found.best:
                raise InputError(
                    f"Is there a fairer model? {plain.headline} To export one anyway, name it with --method."
                )
            if self.view.goal == Goal():
                return found.best.row
            return Row(found.best.row.series, table.board, self.view.goal)
        if row := table.winner if method is None else table.find(method):
            return row
        raise InputError(f"{findings.verdict(table)} To export a method all the same, name it with --method.")

    def refit(
        self, method: str | None = None, *, data: "DataFrame | StrPath | None" = None, **axes: Any
    ) -> "SavedModel":
        """Tune and fit an entry on all rows. `axes` are those of `only`; `data` is for a file that moved."""
        from fairbench.running.export import refit
        from fairbench.running.recipe import Objects

        given = Path(data) if isinstance(data, str | PathLike) else self.frame if data is None else data
        row = self.only(**axes).entry(method)
        return refit(row.series.entry, row.series.record, row.goal, self.objects or Objects(), given)

    def __repr__(self) -> str:
        return self.render()


def _frame(lines: list[dict[str, Any]]) -> "DataFrame":
    from pandas import DataFrame  # the command line prints a table sooner without it

    return DataFrame(lines)


def load_results(folder: StrPath, *more: StrPath) -> Results:
    """Open a run folder, or several that share data and protocol."""
    return Results(open_boards([Path(path) for path in (folder, *more)]))
