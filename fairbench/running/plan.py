"""From experiments to the manifest's entries and the cells that they need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

from fairbench.data.dataset import Dataset
from fairbench.errors import InputError, require_known
from fairbench.plugins import registry
from fairbench.plugins.foreign import as_method, as_model
from fairbench.running.intake import Intake
from fairbench.running.jobs import Job, Work
from fairbench.running.recipe import ModelProfile, ModelRecipe, Profile, Recipe, attempt
from fairbench.running.sandbox import Pool
from fairbench.running.suite import Experiment
from fairbench.store.keys import cell_key, digest
from fairbench.store.records import (
    CONSTANT,
    CURRENT_MODEL,
    LOTTERY,
    DataRecord,
    Entry,
    Manifest,
    MethodFacts,
    MethodOptions,
)


@dataclass(frozen=True)
class Objects:
    """Methods and base models that were passed from Python, by name."""

    methods: Mapping[str, Any] = field(default_factory=dict)
    models: Mapping[str, Any] = field(default_factory=dict)

    def recipe(self, name: str) -> Recipe:
        return Recipe.of_object(name, as_method(self.methods[name]))

    def model(self, name: str) -> ModelRecipe:
        if name in self.models:
            return ModelRecipe.of_object(name, as_model(self.models[name]))
        require_known("model", name, registry.installed("models"))
        return ModelRecipe(name)


def recipes_for(experiment: Experiment, objects: Objects) -> dict[str, Recipe]:
    """The experiment's methods by name, always with the constant reference."""
    plugins = registry.installed()
    aliases = {name: options.use for name, options in experiment.method.items() if options.use}
    for name in experiment.method:
        require_known("method", aliases.get(name, name), plugins)
    for name in experiment.models:
        objects.model(name)
    if taken := {CONSTANT, LOTTERY, CURRENT_MODEL, "all"} & {*objects.methods, *aliases}:
        raise InputError(f"The name {taken.pop()!r} is reserved. Give the method another.")
    recipes = {}
    for wanted in [CONSTANT, *experiment.methods]:
        require_known("method", wanted, dict.fromkeys([*plugins, *aliases, *objects.methods, "all"]))
        for name in [*plugins, *aliases] if wanted == "all" else [wanted]:
            options = experiment.method.get(name, MethodOptions())
            recipes[name] = (
                objects.recipe(name) if name in objects.methods else Recipe(options.use or name, options=options)
            )
    return recipes


class Plan:
    def __init__(self, pool: Pool, objects: Objects, command: str) -> None:
        self._pool, self._command = pool, command
        self.model: Callable[[str], ModelRecipe] = cache(objects.model)
        self.model_profile: Callable[[str], ModelProfile | str] = cache(
            lambda name: attempt(pool, self.model(name).profile)
        )
        self.installed = cache(registry.installed)
        self._profiles: dict[str, Profile | str] = {}
        self.manifest = Manifest(datasets={}, entries=[])
        self.datasets: dict[str, Dataset] = {}
        self.jobs: dict[str, Job] = {}
        self.left_out: dict[str, dict[str, None]] = {}  # by base model, the methods of "all" that cannot use it

    def profile(self, recipe: Recipe, model: str) -> Profile | str:
        key = digest([recipe.plugin, recipe.pickled.hex(), recipe.options.model_dump(), model])
        if key not in self._profiles:
            usable = not isinstance(self.model_profile(model), str)
            self._profiles[key] = attempt(self._pool, recipe.profile, *((model, self.model(model)) if usable else ()))
        return self._profiles[key]

    def add(self, experiment: Experiment, recipes: Mapping[str, Recipe], intake: Intake) -> None:
        record, name = intake.record, intake.record.summary.name
        known = self.manifest.datasets.setdefault(name, record)
        if known.identity != record.identity or known.protocol.differences(record.protocol):
            raise InputError(f"The name {name!r} is used with two different sets of data or protocol settings.")
        self.datasets[intake.data_key] = intake.loaded.dataset
        for criterion, model, blind in product(experiment.criteria, experiment.models, experiment.blind):
            if isinstance(problem := self.model_profile(model), str):
                raise InputError(f"The base model {model} {problem}.")
            blank = Entry(dataset=name, criterion=criterion, model=model, blind=blind, method="", command=self._command)
            for method, recipe in recipes.items():
                shown = LOTTERY if method == CONSTANT and record.protocol.fixed_rate else method
                entry = blank.model_copy(update={"method": shown, "options": recipe.options}, deep=True)
                self._add_method(entry, recipe, intake, by_name=method in experiment.methods)
            if intake.has_current:
                facts = MethodFacts(
                    summary=f"The decisions that follow from the column {record.current}.", code=digest(intake.data_key)
                )
                self._add_entry(
                    blank.model_copy(update={"method": CURRENT_MODEL, "facts": facts}, deep=True), intake, None, 0
                )

    def _add_method(self, entry: Entry, recipe: Recipe, intake: Intake, by_name: bool) -> None:
        profile = self.profile(recipe, entry.model)
        if isinstance(profile, str):
            entry.error = profile
            self._add_entry(entry, intake, None, 0)
            return
        if profile.refusal:
            raise InputError(f"{entry.method} cannot run: {profile.refusal}.")
        method, protocol = profile.method, intake.record.protocol
        model = method.model_for(entry.model)
        if model not in (None, entry.model) and not by_name:
            self.left_out.setdefault(entry.model, {})[f"{entry.method} ({' or '.join(method.models) or model})"] = None
            return
        entry.facts = _facts(profile, entry, intake.record, recipe.plugin)
        work, cost = Work(recipe, entry.criterion, (profile.code, "")), method.cost
        if model and method.uses_base_model:
            if isinstance(base := self.model_profile(model), str):
                entry.error = f"its base model {base}"
            else:
                entry.facts.model_code, entry.facts.versions = base.code, profile.versions | base.versions
                work, cost = (
                    replace(work, codes=(profile.code, base.code), model=model, base=self.model(model)),
                    cost * base.cost,
                )
        if entry.blind and method.needs_group:
            entry.skipped = "it needs the group to decide, and the run is blind"
        elif protocol.fixed_rate and not profile.takes_rate:
            entry.skipped = "it has no score to cut, and cannot take a fixed rate as a constraint"
        self._add_entry(entry, intake, work, cost)

    def _add_entry(self, entry: Entry, intake: Intake, work: Work | None, cost: float) -> None:
        record = intake.record
        splits = intake.splits if entry.method == CURRENT_MODEL else intake.splits[: record.protocol.repeats]
        if entry.method == CURRENT_MODEL or work and not (entry.skipped or entry.error):
            for repeat, split in enumerate(splits):
                entry.cells.append(key := cell_key(record, entry, repeat, split))
                self.jobs[key] = Job(key, intake.data_key, record.protocol, entry.blind, repeat, split, work, cost)
        twin = next(
            (each for each in self.manifest.entries if (each.method, each.board) == (entry.method, entry.board)), None
        )
        if twin is None:
            self.manifest.entries.append(entry)
        elif twin.cells != entry.cells:
            raise InputError(f"{entry.method} is set up in two ways for {entry.dataset}. Rename one with `use`.")


def _facts(profile: Profile, entry: Entry, record: DataRecord, plugin: str | None) -> MethodFacts:
    method, data = profile.method, record.summary
    encoded = record.protocol.encoding == "standard" or bool({*data.protected} & {*data.numeric} or data.copies)
    return MethodFacts(
        summary=method.summary,
        citation=method.citation,
        bibtex=method.bibtex,
        aim=method.aim(entry.criterion),
        base_model=method.model_for(entry.model),
        needs_group=method.needs_group,
        uses_group=method.needs_group or (encoded and not entry.blind and plugin != CONSTANT),
        trained_for_score=record.protocol.score in method.scores or record.protocol.fixed_rate is not None,
        takes_weights=profile.takes_weights,
        versions=profile.versions,
        plugin=plugin,
        code=profile.code,
    )
