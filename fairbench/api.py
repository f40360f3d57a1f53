"""The Python interface. The command line is a thin layer over it."""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairbench.data.card import expand
from fairbench.data.source import Source
from fairbench.errors import InputError
from fairbench.reports import formats, rows
from fairbench.results.boards import Board, open_boards
from fairbench.results.leaderboard import Leaderboard, rank_boards

if TYPE_CHECKING:
    from fairbench.saved import SavedModel

StrPath = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Results:
    """The leaderboards of a run. Every view derives from stored counts; only `refit` fits anything."""

    boards: list[Board]
    max_gap: float | None = None
    frame: pd.DataFrame | None = None
    objects: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def leaderboards(self) -> list[Leaderboard]:
        return rank_boards(self.boards, self.max_gap)

    @property
    def failed(self) -> bool:
        return any(series.status == "failed" for board in self.boards for series in board.series)

    def within(self, max_gap: float | None) -> "Results":
        """Reselect: each method's most accurate strength whose validation gaps are at most `max_gap`."""
        return replace(self, max_gap=max_gap)

    def to_frame(self) -> pd.DataFrame:
        """One row for each method on each leaderboard."""
        return pd.DataFrame(rows.flat_rows(self.leaderboards))

    def groups(self) -> pd.DataFrame:
        """One row for each group under each method."""
        return pd.DataFrame(rows.flat_group_rows(self.leaderboards))

    def render(self, format: str = "table", *, groups: bool = False) -> str:
        return formats.render(self.leaderboards, format, groups)

    def report(self, out: StrPath) -> Path:
        """Write the static site, and return the path of its first page."""
        from fairbench.reports.site import write_site

        return write_site(self.boards, Path(out))

    def refit(
        self,
        method: str | None = None,
        *,
        dataset: str | None = None,
        criterion: str | None = None,
        model: str | None = None,
    ) -> "SavedModel":
        """Tune and fit a method (by default the winner) on all rows. The rest picks among several leaderboards."""
        from fairbench.running.export import pick_board, refit

        return refit(pick_board(self.leaderboards, dataset, criterion, model), method, self.frame, self.objects)

    def __repr__(self) -> str:
        return self.render()


def load_results(folder: StrPath, *more: StrPath) -> Results:
    """Open a run folder, or several that share data and protocol."""
    return Results(open_boards([Path(path) for path in (folder, *more)]))


def run(
    data: pd.DataFrame | StrPath | None = None,
    *,
    dataset: str | Sequence[str] | None = None,
    methods: str | Sequence[Any] | Mapping[str, Any] = "all",
    criterion: str | Sequence[str] = "equalized_odds",
    model: str | Sequence[str] = "logistic",
    score: str = "accuracy",
    repeats: int = 5,
    seed: int = 0,
    blind: bool = False,
    all_rows: bool = False,
    out: StrPath | None = None,
    jobs: int | None = None,
    time_limit: float = 3600.0,
    scheduler: str | None = None,
    quiet: bool = False,
    command: str | None = None,
    **card: Any,
) -> Results:
    """Tune and test methods on a DataFrame or file (`data`), or on data sets with a card (`dataset`).

    `methods` holds installed names, Method records, estimator classes or unfitted estimators; a mapping names
    them. `card` takes the keys of a data card, such as `target`, `positive` and `protected`. Without `out`,
    nothing stays on disk. `command` is what reports give as the way to reproduce the run.
    """
    from fairbench.results.folder import RunFolder
    from fairbench.running.runner import Execution, run_experiments
    from fairbench.running.suite import Experiment

    names, objects, aliases = _name_methods(methods)
    protocol = {"score": score, "repeats": repeats, "seed": seed, "blind": blind}
    options = {"methods": names, "method": aliases, "criteria": _listed(criterion), "models": _listed(model)}
    experiment = Experiment.parse({**options, "protocol": protocol}, "Options")
    execution = Execution(jobs, time_limit, scheduler, quiet)
    sources = _sources(data, dataset, card, all_rows)
    frame = data.copy() if isinstance(data, pd.DataFrame) else None
    if command is None:
        given = {"dataset": dataset, **card, "methods": names, "criterion": criterion, "model": model, **protocol}
        arguments = [f"{name}={value!r}" for name, value in given.items() if value is not None]
        command = (
            f"fairbench.run({', '.join(['data'] * (data is not None) + arguments + ['all_rows=True'] * all_rows)})"
        )
    with ExitStack() as stack:
        folder = RunFolder(Path(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="fairbench-"))))
        boards = run_experiments(
            experiment.protocol, [(experiment, sources)], folder, execution, command, objects, frame
        )
    return Results(boards, frame=frame, objects=objects)


def run_suite(
    suite: StrPath,
    *,
    out: StrPath | None = None,
    jobs: int | None = None,
    time_limit: float = 3600.0,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Results:
    """Run a suite file. Its folder is `out`, or else one under runs/local that is named after the file."""
    from fairbench.results.folder import RunFolder, suite_folder
    from fairbench.running.runner import Execution, run_experiments
    from fairbench.running.suite import read_suite

    protocol, experiments = read_suite(Path(suite))
    folder = Path(out) if out else suite_folder(Path(suite), [protocol, *(each.protocol for each, _ in experiments)])
    command = shlex.join(["python", "-m", "fairbench", "run", "--suite", str(suite)])
    execution = Execution(jobs, time_limit, scheduler, quiet)
    return Results(run_experiments(protocol, experiments, RunFolder(folder), execution, command))


def _listed(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(dict.fromkeys(values))


def _sources(data: Any, dataset: str | Sequence[str] | None, card: dict[str, Any], all_rows: bool) -> list[Source]:
    if (data is None) == (not dataset):
        raise InputError("Give either --dataset (such as adult) or --data with a file of your own, and not both.")
    if dataset:
        return [Source.of_card(name, card, all_rows) for name in expand(_listed(dataset))]
    return [
        Source(options={"name": "data", **card}) if isinstance(data, pd.DataFrame) else Source.of_file(Path(data), card)
    ]


def _name_methods(methods: Any) -> tuple[list[str], dict[str, Any], dict[str, Any]]:
    """All names, the methods that are not installed, and the installed ones that go by another name."""
    if not isinstance(methods, Mapping):
        listed = methods if isinstance(methods, list | tuple) else [methods]
        named: dict[str, Any] = {}
        for each in listed:
            name = each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
            if named.setdefault(name, each) is not each and not isinstance(each, str):
                raise InputError(f"Two methods would be called {name!r}. Pass a dict that gives each a name.")
        methods = named
    objects = {name: each for name, each in methods.items() if not isinstance(each, str)}
    aliases = {name: {"use": each} for name, each in methods.items() if isinstance(each, str) and each != name}
    return list(methods), objects, aliases
