"""`fairbench.run` and `fairbench.run_suite`."""

import shlex
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbench.api.keywords import EXPERIMENT, RUN, RUN_SUITE, view_of
from fairbench.api.results import OneOrMore, Results, StrPath
from fairbench.data.card import Card, expand
from fairbench.data.source import Source
from fairbench.leaderboards.boards import read_boards
from fairbench.leaderboards.view import View
from fairbench.plugins.registry import NOUNS
from fairbench.protocol.selection import Selector
from fairbench.protocol.settings import FEATURE_ENCODINGS, Protocol
from fairbench.running.execution import Execution
from fairbench.running.naming import Named, by_name, experiment_of, listed
from fairbench.running.recipe import Objects
from fairbench.running.suite import Experiment, read_suite
from fairbench.store.folder import RunFolder, suite_folder
from fairbench.support.errors import InputError, require_known
from fairbench.support.options import among, by_record, documenting

if TYPE_CHECKING:
    from pandas import DataFrame

    from fairbench.running.plan import Plan


@documenting(RUN)
def run(
    data: "DataFrame | StrPath | None" = None, *, out: StrPath | None = None, command: str | None = None, **options: Any
) -> Results:
    """Tune and test methods on your own rows, or on data sets with a card.

    `methods` and `model` also take records, estimator classes and unfitted estimators, and a dict names them.
    `criterion` takes Criterion objects too, and `metrics` functions. Beside the keywords below, any setting of the
    protocol (docs/protocol.md) and any key of a card (docs/cards.md) is one.

    Parameters
    ----------
    data
        A DataFrame, or the path of a file. It needs `target`, `positive` and `protected`.
    out
        The run folder. Without it, nothing stays on disk.
    command
        What reports give as the way to reproduce the run. Default: this call.
    quiet
        Print no progress.
    {options}

    Examples
    --------
    >>> results = fairbench.run(dataset="toy", methods=["unconstrained", "hardt"], repeats=1, quiet=True)
    >>> sorted(results.to_frame().method)
    ['constant', 'hardt', 'unconstrained']
    """
    from pandas import DataFrame

    from fairbench.running.runner import run_experiments

    given = by_record(options, RUN)
    asked, protocol, card = given[Experiment], given[Protocol], given[Card]
    if protocol.get("encoding") not in (None, *FEATURE_ENCODINGS):  # a file has an encoding too
        card["encoding"] = protocol.pop("encoding")
    named = {group: by_name(asked[group], group) for group in NOUNS if group in asked}
    experiment, objects = experiment_of(named, asked.get("blind", False), protocol)
    view, execution = view_of(options), Execution(**given[Execution])
    frame = data.copy() if isinstance(data, DataFrame) else None
    sources = _sources(data, asked.get("datasets"), card, asked.get("all_rows", False), frame is not None)
    command = command or _as_call(data is not None, options, named)
    with ExitStack() as stack:
        folder = RunFolder(Path(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="fairbench-"))))
        done = run_experiments([(experiment, sources)], folder, execution, command, objects, frame, _fits(view))
        boards = read_boards(done.manifest, folder)
    return Results(boards, view, frame, objects, done.not_fetched)


@documenting(RUN_SUITE)
def run_suite(suite: StrPath, *, out: StrPath | None = None, **options: Any) -> Results:
    """Run the experiments of a suite file (docs/suites.md).

    Parameters
    ----------
    suite
        The file's path.
    out
        The run folder. Default: one under runs/local that is named after the file.
    quiet
        Print no progress.
    {options}
    """
    from fairbench.running.runner import run_experiments

    execution, view = Execution(**by_record(options, RUN_SUITE)[Execution]), view_of(options)
    experiments = read_suite(Path(suite))
    folder = Path(out) if out else suite_folder(Path(suite), [each.protocol for each, _ in experiments])
    command = shlex.join(["python", "-m", "fairbench", "run", "--suite", str(suite)])
    done = run_experiments(experiments, RunFolder(folder), execution, command, Objects(), check=_fits(view))
    return Results(read_boards(done.manifest, done.folder), view, not_fetched=done.not_fetched)


def _as_call(has_data: bool, options: Mapping[str, Any], named: Named) -> str:
    """With names in place of objects, and without what changes no stored figure."""
    names = {each.name: list(own) for each in EXPERIMENT for group, own in named.items() if each.field == group}
    arguments = [f"{name}={value!r}" for name, value in (among(options, EXPERIMENT) | names).items()]
    return f"fairbench.run({', '.join(['data', *arguments] if has_data else arguments)})"


def _fits(view: View) -> "Callable[[Plan], None]":
    """A view that the results could not give is refused before the fits, not after them."""

    def check(plan: "Plan") -> None:
        for record in plan.manifest.datasets.values():
            Selector(record.protocol, view.goal, record.summary.favourable)
            if view.goal.max_loss is not None and record.current is None:
                raise InputError("--max-loss compares with a current model, and this run has none.")
        if view.against:
            require_known("method in this run", view.against, sorted({entry.method for entry in plan.manifest.entries}))

    return check


def _sources(
    data: Any, dataset: OneOrMore | None, card: dict[str, Any], all_rows: bool, is_frame: bool
) -> list[Source]:
    if (data is None) == (not dataset):
        raise InputError("Give either --dataset (such as adult) or --data with a file of your own, and not both.")
    if dataset:
        return [Source.of_card(name, card, all_rows) for name in expand(listed(dataset))]
    return [Source(options={"name": "data", **card}) if is_frame else Source.of_file(Path(data), card)]
