"""Refitting some of a plugin's cells in a fresh process, to find results that are stale or rest on kept state."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from fairbench.data.dataset import Dataset
from fairbench.measures import Criterion
from fairbench.protocol.outcome import Outcome
from fairbench.running.files_read import KEEPS_A_MODEL, require_no_kept_model
from fairbench.running.jobs import Job, Work, perform
from fairbench.running.recipe import LOAD_TIME_LIMIT, tenant_of
from fairbench.store.folder import RunFolder
from fairbench.support.sandbox import Pool

TOLERANCE = 0.002  # another processor rounds otherwise, and training can amplify that
STRICT_REFITS = 3
KEEPS_STATE = (
    "refitted in a fresh process, it gives other results. It keeps state between fits, and so may learn from rows "
    "that it is later tested on"
)
NOT_REPEATABLE = "refitted in a fresh process, it gives other results each time. Draw all randomness from the seed"


@dataclass(frozen=True)
class Refits:
    """If `strict`, a plugin must repeat its results. Otherwise it fails only if it is shown to keep state."""

    folder: RunFolder
    datasets: Mapping[str, Dataset]
    time_limit: float
    strict: bool

    def stale(self, stored: Sequence[Job]) -> Iterator[Job]:
        """All of a plugin's, if it now gives other results: it may follow a variable, or a file that was not seen."""
        for own in _by_plugin([job for job in stored if job.work and not job.work.has_revision]):
            job = min(own, key=_quick_and_late_first)
            fresh, outcome = self._refit(job), self.folder.read(job.key)
            if outcome and not _agree(job, outcome, fresh, exactly=False) and self._repeats(job, fresh):
                yield from own

    def fail_the_unrepeatable(self, jobs: Sequence[Job], computed_here: Collection[str]) -> None:
        """All its cells fail, so that the next run computes them all again."""
        for own in _by_plugin(jobs):
            finished = {job.key: found for job in own if (found := self.folder.read(job.key)) and not found.error}
            sample = self._sample([job for job in own if job.key in finished], computed_here)
            faults = (self._fault(job, finished[job.key], job.key in computed_here) for job in sample)
            if fault := next(filter(None, faults), None) or self._fault_on_trial_rows(own[0]):
                for key, outcome in finished.items():
                    self.folder.replace(key, outcome.model_copy(update={"error": fault}))

    def _sample(self, jobs: Sequence[Job], computed_here: Collection[str]) -> Sequence[Job]:
        if not self.strict:
            jobs = [job for job in jobs if job.key in computed_here][1:]
        return sorted(jobs, key=_quick_and_late_first)[: STRICT_REFITS if self.strict else 1]

    def _fault(self, job: Job, stored: Outcome, was_computed_here: bool) -> str | None:
        fresh = self._refit(job)
        if _agree(job, stored, fresh, exactly=was_computed_here):
            return None
        if self._repeats(job, fresh):
            return KEEPS_STATE
        return NOT_REPEATABLE if self.strict else None

    def _fault_on_trial_rows(self, job: Job) -> str | None:
        if not self.strict:
            return None
        with closing(Pool()) as pool:
            fault = pool.attempt(_require_no_kept_model, job.work, time_limit=LOAD_TIME_LIMIT)
        return KEEPS_A_MODEL if str(fault) == KEEPS_A_MODEL else None  # other faults show in its cells

    def _repeats(self, job: Job, fresh: Outcome) -> bool:
        return _agree(job, fresh, self._refit(job), exactly=True)

    def _refit(self, job: Job) -> Outcome:
        outcomes: dict[str, Outcome] = {}
        with closing(Pool()) as pool:
            perform([job], pool, self.datasets, self.time_limit, outcomes.__setitem__)
        return outcomes[job.key]


def _quick_and_late_first(job: Job) -> tuple[int, int]:
    """Late splits followed the most fits. One split's training rows are another's test rows."""
    return job.protocol.train_rows or 0, -job.repeat


def _require_no_kept_model(work: Work) -> None:
    require_no_kept_model(work.assignment())


def _by_plugin(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """The built-in ones are held to this by the tests."""
    found: dict[str, list[Job]] = {}
    for job in jobs:
        if job.work and job.tenant:
            found.setdefault(tenant_of(job.work.recipe, job.work.base), []).append(job)
    return (own for tenant, own in found.items() if tenant)


def _agree(job: Job, first: Outcome, second: Outcome, exactly: bool) -> bool:
    if len(first.candidates) != len(second.candidates):
        return False
    if exactly or not first.candidates:
        return np.allclose(_counts(first), _counts(second), rtol=0, atol=0.01)
    assert job.work
    ours, theirs = (mean_objective(each, job.work.criterion, job.protocol.score) for each in (first, second))
    return bool(np.isclose(ours, theirs, rtol=0, atol=TOLERANCE, equal_nan=True))


def _counts(outcome: Outcome) -> list[np.ndarray]:
    return [np.append(each.test, each.folds) for each in outcome.candidates]


def mean_objective(outcome: Outcome, criterion: Criterion, score: str) -> float:
    """Of its candidates, on the test rows."""
    counts = outcome.test_counts(outcome.candidates)
    return float(np.nanmean(criterion.objective(counts, score)))
