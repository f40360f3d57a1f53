"""Refitting a leaderboard's entry on all rows."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from fairbench import registry
from fairbench.data.dataset import Dataset
from fairbench.data.labels import key
from fairbench.data.loader import load
from fairbench.errors import FitError, InputError, listing, require_known
from fairbench.metrics import confusion_counts
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.fitting import Rows, decide
from fairbench.protocol.outcome import storable
from fairbench.protocol.selection import choose
from fairbench.protocol.settings import Protocol
from fairbench.protocol.splits import make_folds
from fairbench.protocol.tuning import Task, Trial, tune
from fairbench.reports.findings import verdict
from fairbench.results.leaderboard import Leaderboard, Row, narrow
from fairbench.results.records import CURRENT_MODEL, Entry
from fairbench.running.recipe import Recipe
from fairbench.running.sandbox import Sandbox
from fairbench.saved import Description, SavedModel


def pick_board(
    tables: Sequence[Leaderboard], dataset: str | None, criterion: str | None, model: str | None
) -> Leaderboard:
    tables = narrow(tables, dataset, criterion, model)
    for option in tables[0].axes:
        if len(values := dict.fromkeys(table.axes[option] for table in tables)) > 1:
            raise InputError(f"The run has several leaderboards. Choose with --{option}: {listing(values)}.")
    return tables[0]


def refit(
    table: Leaderboard, method: str | None, frame: pd.DataFrame | None = None, objects: Mapping[str, Any] | None = None
) -> SavedModel:
    """Apply the procedure that the leaderboard measured, tuning included, to all rows. By default, the winner's."""
    row = _pick_row(table, method)
    entry, source = row.series.entry, table.board.record.source
    card = source.card()
    if frame is None and not (card.files or card.generator):
        raise InputError("This run was made from a DataFrame. Repeat fairbench.run, and call refit on its results.")
    loaded = load(card, frame)
    if loaded.summary.fingerprint != table.data.fingerprint:
        raise InputError(f"The data of {table.data.name} have changed since the run. Run again before exporting.")
    if objects and row.name in objects:
        recipe = Recipe.of_object(row.name, objects[row.name])
    elif entry.facts.plugin:
        require_known("installed method", entry.facts.plugin, registry.installed())
        recipe = Recipe(entry.facts.plugin, options=entry.options)
    else:
        raise InputError(
            f"{row.name} was passed to fairbench.run, not installed. Call refit on the results of that run."
        )

    with closing(Sandbox()) as sandbox:
        profile = sandbox.call(Recipe.profile, recipe, time_limit=None)
        if recipe.plugin and profile.code != entry.facts.code:
            raise InputError(f"{row.name} or its libraries have changed since the run. Run again before exporting.")
        encoder, trial = sandbox.call(
            _tune_on_all, loaded.dataset, recipe, entry, table.protocol, table.max_gap, time_limit=None
        )
    description = Description(
        method=row.name,
        dataset=table.data.name,
        criterion=entry.criterion,
        strength=trial.strength,
        nuisance=storable(trial.nuisance),
        versions=profile.versions,
        target=table.data.target,
        labels=table.data.labels,
        needs_group=profile.method.needs_group,
        accepts_sparse=profile.method.accepts_sparse,
        protected=card.protected,
        groups=[group.name for group in loaded.summary.groups],
        cut={
            name: points for name in card.protected for column, points in card.cut.items() if key(column) == key(name)
        },
        merge=card.merge,
        recode=card.recode,
        missing=card.missing,
        features=loaded.schema,
        encoder=encoder,
    )
    return SavedModel(description, trial.estimator)


def _pick_row(table: Leaderboard, method: str | None) -> Row:
    row = table.winner
    if method is not None:
        require_known("finished method on this leaderboard", method, [row.name for row in table.rows if row.ok])
        row = table.find(method)
    if row is None:
        raise InputError(f"{verdict(table)} To export a method all the same, name it with --method.")
    if row.name == CURRENT_MODEL:
        raise InputError(
            "The current model is a column of decisions, and cannot be refitted. Name another with --method."
        )
    return row


def _tune_on_all(
    dataset: Dataset, recipe: Recipe, entry: Entry, protocol: Protocol, max_gap: float | None
) -> tuple[Encoder, Trial]:
    task = Task(recipe.load(), protocol, entry.criterion, entry.model, recipe.options.params)
    rows, seed = np.arange(len(dataset.y)), protocol.seed_of(0)
    tuned = tune(task, dataset, rows, make_folds(dataset, rows, protocol, seed), seed)
    trials = [trial for trial in tuned.trials if not trial.error]
    if not trials:
        raise FitError(str(tuned.trials[0].error))
    if protocol.select_on == "training":
        encoded = Rows.for_method(task.method, tuned.encoder.transform(dataset.features), dataset.groups)
        decisions = [decide(task.method, trial.estimator, encoded) for trial in trials]
        counts = np.array([confusion_counts(each, dataset.y, dataset.groups, dataset.n_groups) for each in decisions])
    else:
        counts = np.array([trial.by_fold for trial in trials]).sum(axis=1)
    choice = choose(counts, entry.criterion, protocol, max_gap)
    if not choice.within_budget:
        raise FitError(f"budget not met: no strength keeps the validation gaps within {max_gap:g}")
    return tuned.encoder, trials[choice.index]
