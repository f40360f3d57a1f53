"""One cell: tune a method on one split's training rows, then count its decisions on the test rows."""

import time
from typing import Any

import numpy as np

from fairbench import metrics
from fairbench.data.dataset import Dataset
from fairbench.errors import FitError, describe
from fairbench.protocol.fitting import Rows, ask, decide, is_randomised
from fairbench.protocol.outcome import Candidate, Outcome, storable
from fairbench.protocol.settings import Protocol
from fairbench.protocol.splits import Split, make_split
from fairbench.protocol.tuning import Task, Trial, tune


def run_cell(dataset: Dataset, task: Task, repeat: int) -> Outcome:
    return evaluate(dataset, task, make_split(dataset, task.protocol, repeat), task.protocol.seed_of(repeat))


def evaluate(dataset: Dataset, task: Task, split: Split, seed: int) -> Outcome:
    started = time.process_time()
    try:
        tuned = tune(task, dataset, split.train, split.folds, seed)
    except FitError as error:
        return Outcome(error=describe(error))

    def encoded(rows: np.ndarray) -> tuple[Rows, np.ndarray]:
        features = dataset.features.take(rows)
        return Rows.for_method(task.method, tuned.encoder.transform(features), features.groups), dataset.y[rows]

    parts = {"test": encoded(split.test)}
    if task.protocol.select_on == "training":
        parts["training"] = encoded(split.train)
    candidates, dropped = [], list(tuned.nuisance_errors)
    for trial in tuned.trials:
        if trial.error:
            dropped.append(trial.error if trial.strength is None else f"at strength {trial.strength}, {trial.error}")
            continue
        try:
            candidates.append(_measure(task, trial, parts, dataset.n_groups))
        except Exception as error:
            # Dropping only this candidate would let the test rows steer the selection.
            return Outcome(error=f"on the test rows, {describe(error)}")
    return Outcome(
        candidates=candidates,
        dropped=dropped,
        error=None if candidates else tuned.trials[0].error,
        randomised=any(is_randomised(trial.estimator) for trial in tuned.trials),
        seconds=round(time.process_time() - started, 3),
        split=split.fingerprint(),
    )


def run_current_model(dataset: Dataset, protocol: Protocol, repeat: int) -> Outcome:
    """Count the decisions that came with the data. The training rows stand in for validation rows."""
    assert dataset.current is not None
    split = make_split(dataset, protocol, repeat)
    train, test = (
        metrics.confusion_counts(
            dataset.current[rows], dataset.y[rows], dataset.groups[rows], dataset.n_groups
        ).tolist()
        for rows in (split.train, split.test)
    )
    return Outcome(candidates=[Candidate(validation=train, training=train, test=test)], split=split.fingerprint())


def _measure(task: Task, trial: Trial, parts: dict[str, tuple[Rows, np.ndarray]], n_groups: int) -> Candidate:
    assert trial.by_fold is not None
    counts = {"validation": trial.by_fold.sum(axis=0)}
    for name, (rows, y) in parts.items():
        decisions = decide(task.method, trial.estimator, rows.copy())
        counts[name] = metrics.confusion_counts(decisions, y, rows.groups, n_groups)
    fields: dict[str, Any] = {name: values.round(6).tolist() for name, values in counts.items()}
    if task.protocol.record_margins and hasattr(trial.estimator, "coef_") and not task.method.needs_group:
        rows, y = parts["test"]
        margins = ask(task.method, trial.estimator, "decision_function", rows)
        cells = 2 * rows.groups + y
        sums = np.bincount(cells, weights=margins, minlength=2 * n_groups).reshape(-1, 2)
        fields["margin_sums"] = sums.tolist()
        fields["weights"] = np.append(trial.estimator.coef_, trial.estimator.intercept_).tolist()
    return Candidate(strength=trial.strength, nuisance=storable(trial.nuisance), **fields)
