"""`fairbench.run` and `fairbench.run_suite`."""

import shlex
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbench.api.results import Names, Results, StrPath
from fairbench.data.card import expand
from fairbench.data.source import Source
from fairbench.leaderboards.boards import read_boards
from fairbench.leaderboards.leaderboard import View
from fairbench.protocol.selection import Goal, Selector
from fairbench.protocol.settings import Protocol
from fairbench.running.naming import aliases, by_name, listed
from fairbench.support.errors import InputError, require_known

if TYPE_CHECKING:
    from pandas import DataFrame

    from fairbench.running.plan import Plan


def run(
    data: "DataFrame | StrPath | None" = None,
    *,
    dataset: Names | None = None,
    methods: str | Sequence[Any] | Mapping[str, Any] = "all",
    criterion: Any = "equalized_odds",
    model: Any = "logistic",
    metrics: Any = (),
    blind: bool | Sequence[bool] = False,
    all_rows: bool = False,
    out: StrPath | None = None,
    jobs: int | None = None,
    time_limit: float = 3600.0,
    scheduler: str | None = None,
    quiet: bool = False,
    force: bool = False,
    command: str | None = None,
    view: View | None = None,
    **options: Any,
) -> Results:
    """Tune and test methods on a DataFrame or file (`data`), or on data sets with a card (`dataset`).

    `methods` and `model` hold names, records, estimator classes or unfitted estimators; a mapping names them.
    `criterion` and `metrics` hold names, or Criterion objects and functions. `options` are the settings of the
    protocol, such as `repeats` and `rate`, and the keys of a data card, such as `target`, `positive` and `protected`.
    Without `out`, nothing stays on disk. `command` is what reports give as the way to reproduce the run.
    """
    from pandas import DataFrame

    from fairbench.running.recipe import Objects
    from fairbench.running.runner import Execution, run_experiments
    from fairbench.running.suite import Experiment
    from fairbench.store.folder import RunFolder

    view = view or _view_from(options)
    named: dict[Any, dict[str, Any]] = {
        group: by_name(things, group)
        for group, things in {"methods": methods, "criteria": criterion, "models": model, "metrics": metrics}.items()
    }
    objects = Objects(
        {group: {name: each for name, each in own.items() if not isinstance(each, str)} for group, own in named.items()}
    )
    protocol = {name: value for name in Protocol.model_fields if (value := options.pop(name, None)) is not None}
    axes = {group: list(own) for group, own in named.items()}
    blinds = list(blind) if isinstance(blind, Sequence) else blind
    described = {**axes, "blind": blinds, "method": aliases(named), "protocol": protocol}
    experiment = Experiment.parse(described, "Options").anchored_at(Path.cwd())
    execution = Execution(jobs, time_limit, scheduler, quiet, force)
    frame = data.copy() if isinstance(data, DataFrame) else None
    sources = _sources(data, dataset, options, all_rows, frame is not None)
    if command is None:
        given = {
            "dataset": dataset,
            **options,
            "methods": axes["methods"],
            "criterion": axes["criteria"],
            "model": axes["models"],
            "metrics": axes["metrics"] or None,
            **protocol,
        }
        given |= {"blind": blind or None, "all_rows": all_rows or None}
        arguments = [f"{name}={value!r}" for name, value in given.items() if value is not None]
        command = f"fairbench.run({', '.join((['data'] if data is not None else []) + arguments)})"
    with ExitStack() as stack:
        folder = RunFolder(Path(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="fairbench-"))))
        done = run_experiments([(experiment, sources)], folder, execution, command, objects, frame, _fits(view))
        boards = read_boards(done.manifest, folder)
    return Results(boards, view, frame, objects, done.not_fetched)


def run_suite(
    suite: StrPath,
    *,
    out: StrPath | None = None,
    jobs: int | None = None,
    time_limit: float = 3600.0,
    scheduler: str | None = None,
    quiet: bool = False,
    force: bool = False,
    view: View | None = None,
) -> Results:
    """Run a suite file. Its folder is `out`, or else one under runs/local that is named after the file."""
    from fairbench.running.recipe import Objects
    from fairbench.running.runner import Execution, run_experiments
    from fairbench.running.suite import read_suite
    from fairbench.store.folder import RunFolder, suite_folder

    experiments, view = read_suite(Path(suite)), view or View()
    folder = Path(out) if out else suite_folder(Path(suite), [each.protocol for each, _ in experiments])
    command = shlex.join(["python", "-m", "fairbench", "run", "--suite", str(suite)])
    execution = Execution(jobs, time_limit, scheduler, quiet, force)
    done = run_experiments(experiments, RunFolder(folder), execution, command, Objects(), check=_fits(view))
    return Results(read_boards(done.manifest, done.folder), view, not_fetched=done.not_fetched)


def _view_from(options: dict[str, Any]) -> View:
    goal = {name: options.pop(name) for name in ("max_gap", "min_ratio", "max_loss", "gap_weight") if name in options}
    return View(Goal(**goal), against=options.pop("against", None), mixed_models=options.pop("mixed_models", False))


def _fits(view: View) -> "Callable[[Plan], None]":
    """A view that the results could not give is refused before the fits, not after them."""

    def check(plan: "Plan") -> None:
        for record in plan.manifest.datasets.values():
            Selector(record.protocol, view.goal, record.summary.favourable)
        if view.against:
            require_known("method in this run", view.against, sorted({entry.method for entry in plan.manifest.entries}))

    return check


def _sources(data: Any, dataset: Names | None, card: dict[str, Any], all_rows: bool, is_frame: bool) -> list[Source]:
    if (data is None) == (not dataset):
        raise InputError("Give either --dataset (such as adult) or --data with a file of your own, and not both.")
    if dataset:
        return [Source.of_card(name, card, all_rows) for name in expand(listed(dataset))]
    return [Source(options={"name": "data", **card}) if is_frame else Source.of_file(Path(data), card)]
