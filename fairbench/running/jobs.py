"""One cell as a piece of work for a sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from fairbench.data.dataset import Dataset
from fairbench.errors import FitError, describe
from fairbench.protocol.outcome import Outcome
from fairbench.protocol.settings import Protocol
from fairbench.running import worker
from fairbench.running.recipe import LOAD_TIME_LIMIT, Recipe
from fairbench.running.sandbox import Pool


@dataclass(frozen=True)
class Job:
    key: str
    data_key: str
    recipe: Recipe | None  # None scores the user's current decisions
    code: str
    protocol: Protocol
    criterion: str
    model: str
    repeat: int
    cost: float


def perform(job: Job, pool: Pool, datasets: Mapping[str, Dataset], time_limit: float) -> tuple[str, Outcome]:
    """Never raises for a method's fault, since one exception would abort joblib's whole call."""
    try:
        with pool.borrow() as sandbox:
            sandbox.provide(job.data_key, datasets[job.data_key])
            sandbox.call(_prepare, job, time_limit=LOAD_TIME_LIMIT)
            return job.key, sandbox.call(_compute, job, time_limit=time_limit)
    except FitError as error:
        return job.key, Outcome(error=describe(error))


def _prepare(job: Job) -> None:
    """Do the imports, which a fresh worker must not charge to the cell's time limit."""
    import_module("fairbench.protocol.cell")
    if job.recipe and job.recipe.profile().code != job.code:
        raise FitError("the worker has other code or library versions than the run was planned with")


def _compute(job: Job) -> Outcome:
    # Imported here, so that the process which only plans and prints does without scikit-learn.
    from fairbench.protocol.cell import run_cell, run_current_model
    from fairbench.protocol.tuning import Task

    dataset = worker.DATASETS[job.data_key]
    if job.recipe is None:
        return run_current_model(dataset, job.protocol, job.repeat)
    task = Task(job.recipe.load(), job.protocol, job.criterion, job.model, job.recipe.options.params)
    return run_cell(dataset, task, job.repeat)
