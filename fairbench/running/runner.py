"""Running experiments: plan, compute the cells that are missing, and store each as it ends."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from fairbench.data.card import Card
from fairbench.data.files.download import DownloadError
from fairbench.data.loader import Loaded, load
from fairbench.data.source import Source
from fairbench.protocol.outcome import Outcome
from fairbench.running import files_read
from fairbench.running.execution import Execution
from fairbench.running.intake import Intake, take_in
from fairbench.running.jobs import Job, into_bundles, perform
from fairbench.running.merging import merge_into
from fairbench.running.plan import Plan, recipes_for
from fairbench.running.proxies import GroupGuess, guess_group, require_blind
from fairbench.running.recipe import LOAD_TIME_LIMIT, Objects
from fairbench.running.refitting import Refits
from fairbench.running.suite import Experiment
from fairbench.store.folder import RunFolder
from fairbench.store.records import Manifest
from fairbench.support.errors import FitError, InputError, listing
from fairbench.support.sandbox import Pool


@dataclass(frozen=True)
class Finished:
    manifest: Manifest  # of this run alone
    folder: RunFolder
    not_fetched: dict[str, str]  # data sets, with the reason


def run_experiments(
    experiments: Sequence[tuple[Experiment, Sequence[Source]]],
    folder: RunFolder,
    execution: Execution,
    command: str,
    objects: Objects,
    frame: pd.DataFrame | None = None,
    check: Callable[[Plan], None] = lambda plan: None,
    strict: bool = False,
) -> Finished:
    """`frame` stands in for the sources' files. `check` may refuse or thin the plan, before any of it is done.

    `strict` demands that each plugin repeats its results in a fresh process.
    """
    recipes = [recipes_for(experiment, objects) for experiment, _ in experiments]
    with closing(Pool()) as pool:
        plan, not_fetched = Plan(pool, objects, command), dict[str, str]()
        read = _Reader(frame)
        for (experiment, sources), methods in zip(experiments, recipes, strict=True):
            for source, protocol in product(sources, experiment.protocols):
                try:
                    intake = take_in(source, protocol, read) if source.reference not in not_fetched else None
                except DownloadError as error:
                    not_fetched[str(source.reference)], intake = str(error), None
                if intake is None:
                    continue
                if intake.data_key not in plan.datasets:
                    execution.tell(intake.record.summary.describe_columns(blind=all(experiment.blind)))
                if any(experiment.blind):
                    intake.record.group_auc = read.group_auc(pool, intake)
                plan.add(experiment, methods, intake)
        if not plan.manifest.entries:
            raise InputError(next(iter(not_fetched.values())))
        check(plan)
        for model, names in plan.left_out.items():
            execution.tell(f"Left out, as they cannot use the {model} model: {listing(names)}. Name one to run it.")
        with folder.editing(execution.force) as stored:
            for note in merge_into(plan, stored, folder):
                execution.tell(note)

        refits = Refits(folder, plan.datasets, execution.time_limit, strict)
        stored_jobs = {key: job for key, job in plan.jobs.items() if not _is_pending(folder.read(key))}
        stale = {job.key for job in refits.stale(list(stored_jobs.values()))}
        pending = [job for key, job in plan.jobs.items() if key in stale or key not in stored_jobs]
        execution.tell(f"{len(pending)} of {len(plan.jobs)} cells to compute, in {folder.path}")
        if pending:
            _compute(pending, plan, pool, folder, execution)
    computed_here = set() if execution.scheduler else {job.key for job in pending}
    refits.fail_the_unrepeatable(list(plan.jobs.values()), computed_here)
    return Finished(plan.manifest, folder, not_fetched)


def _is_pending(outcome: Outcome | None) -> bool:
    return outcome is None or bool(outcome.error) or files_read.have_changed(outcome.files)


class _Reader:
    """Reads each data set once, however many training sizes and experiments use it."""

    def __init__(self, frame: pd.DataFrame | None) -> None:
        self._frame = frame
        self._loaded: dict[str, Loaded] = {}
        self._guesses: dict[str, GroupGuess | FitError | None] = {}

    def __call__(self, card: Card) -> Loaded:
        key = repr([card.model_dump(exclude={"train_rows"}), bool(card.train_rows)])
        if key not in self._loaded:
            self._loaded[key] = load(card, self._frame)
        return replace(self._loaded[key], summary=self._loaded[key].summary.model_copy())

    def group_auc(self, pool: Pool, intake: Intake) -> float | None:
        if intake.data_key not in self._guesses:
            self._guesses[intake.data_key] = pool.attempt(
                guess_group, intake.loaded.dataset, time_limit=LOAD_TIME_LIMIT
            )
        if not isinstance(guess := self._guesses[intake.data_key], GroupGuess):
            return None
        require_blind(guess, intake.loaded.card)
        return guess.auc


def _compute(jobs: Sequence[Job], plan: Plan, pool: Pool, folder: RunFolder, execution: Execution) -> None:
    # A failure yields to a result that another run finishes meanwhile, but not to one that it outdates.
    outdated = {job.key for job in jobs if (stored := folder.read(job.key)) and not stored.error}
    slowly = 0.2 if sys.stderr.isatty() else 15  # a log file wants few lines
    with tqdm(total=len(jobs), unit="cell", disable=execution.quiet, mininterval=slowly, smoothing=0) as progress:

        def store(key: str, outcome: Outcome) -> None:
            (folder.replace if key in outdated else folder.write)(key, outcome)
            progress.update()

        if execution.scheduler:
            from fairbench.running.cluster import run_on_cluster

            pool.close()
            run_on_cluster(execution.scheduler, into_bundles(jobs), plan.datasets, execution.time_limit, store)
        else:
            Parallel(execution.jobs or cpu_count(), backend="threading", batch_size=1)(
                delayed(perform)(bundle, pool, plan.datasets, execution.time_limit, store)
                for bundle in into_bundles(jobs)
            )
