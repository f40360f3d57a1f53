"""Running experiments: plan, compute the cells that are missing, and store each as it ends."""

import sys
import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from fairbench.data.loader import load
from fairbench.data.source import Source
from fairbench.errors import InputError, listing
from fairbench.protocol.outcome import Outcome
from fairbench.protocol.settings import Protocol
from fairbench.reports.wording import describe_columns
from fairbench.results.boards import Board, gather, into_boards
from fairbench.results.folder import RunFolder
from fairbench.running.jobs import Job, perform
from fairbench.running.plan import Plan, recipes_for
from fairbench.running.sandbox import Pool
from fairbench.running.suite import Experiment
from fairbench.text import printable


@dataclass(frozen=True)
class Execution:
    """How to compute. Nothing here changes a figure."""

    jobs: int | None = None
    time_limit: float = 3600.0
    scheduler: str | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {self.jobs}. Leave it out to use every core.")
        if not self.time_limit > 0:
            raise InputError(f"--time-limit must be a positive number of seconds, not {self.time_limit:g}.")
        if self.scheduler and not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install fairbench with its extra: pip install '.[dask]'")

    def tell(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr)


def run_experiments(
    protocol: Protocol,
    experiments: Sequence[tuple[Experiment, Sequence[Source]]],
    folder: RunFolder,
    execution: Execution,
    command: str,
    objects: Mapping[str, Any] | None = None,
    frame: pd.DataFrame | None = None,
) -> list[Board]:
    """`objects` are methods that are not installed, and `frame` stands in for the sources' files."""
    recipes = [recipes_for(experiment, objects or {}) for experiment, _ in experiments]
    with closing(Pool()) as pool:
        plan = Plan(protocol, pool, command)
        for (experiment, sources), methods in zip(experiments, recipes, strict=True):
            for source in sources:
                loaded = load(source.card(), frame)
                plan.add(experiment, methods, source, loaded)
                for line in describe_columns(loaded.summary):
                    execution.tell(line)
        if outdated := folder.register(plan.manifest, plan.outdated):
            names = listing(dict.fromkeys(f"{entry.method} on {entry.dataset}" for entry in outdated))
            execution.tell(
                f"Taken off the folder's leaderboards until run again, as their data or code changed: {names}"
            )

        pending = [job for key, job in plan.jobs.items() if (outcome := folder.read(key)) is None or outcome.error]
        pending.sort(key=lambda job: -job.cost)  # longest first, so that no core waits on one late cell
        execution.tell(f"{len(pending)} of {len(plan.jobs)} cells to compute, in {folder.path}")
        if pending:
            with warnings.catch_warnings(), closing(_outcomes(pending, plan, pool, execution)) as outcomes:
                warnings.filterwarnings("ignore", message=".*tasks.*", module="joblib")  # on an early stop
                slowly = 0.2 if sys.stderr.isatty() else 15  # a log file wants few lines
                for key, outcome in tqdm(
                    outcomes, total=len(pending), unit="cell", disable=execution.quiet, mininterval=slowly, smoothing=0
                ):
                    folder.write(key, outcome)
    return into_boards(gather(plan.manifest, folder))


def _outcomes(
    jobs: Sequence[Job], plan: Plan, pool: Pool, execution: Execution
) -> Generator[tuple[str, Outcome], None, None]:
    if execution.scheduler:
        from fairbench.running.cluster import run_on_cluster

        pool.close()
        yield from run_on_cluster(execution.scheduler, jobs, plan.datasets, execution.time_limit)
    else:
        parallel = Parallel(execution.jobs or cpu_count(), backend="threading", return_as="generator_unordered")
        yield from parallel(delayed(perform)(job, pool, plan.datasets, execution.time_limit) for job in jobs)
