"""From experiments to the manifest's entries and the cells that they need."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from math import ceil
from typing import Any

from fairbench import registry
from fairbench.data.dataset import Dataset, DataSummary, hash_arrays
from fairbench.data.loader import Loaded
from fairbench.data.source import Source
from fairbench.errors import InputError, listing, require_known
from fairbench.protocol.settings import Protocol
from fairbench.results.folder import digest
from fairbench.results.records import CONSTANT, CURRENT_MODEL, DataRecord, Entry, Manifest, MethodFacts, MethodOptions
from fairbench.running.fingerprint import fingerprint
from fairbench.running.jobs import Job
from fairbench.running.recipe import Profile, Recipe, load_profiles
from fairbench.running.sandbox import Pool
from fairbench.running.suite import Experiment

BOOSTING_COST = 10  # against the same method on the logistic model


def recipes_for(experiment: Experiment, objects: Mapping[str, Any]) -> dict[str, Recipe]:
    """The experiment's methods by name, always with the constant reference."""
    plugins = registry.installed()
    aliases = {name: options.use for name, options in experiment.method.items() if options.use}
    for name in experiment.method:
        require_known("method", aliases.get(name, name), plugins)
    if taken := {CONSTANT, CURRENT_MODEL, "all"} & {*objects, *aliases}:
        raise InputError(f"The name {taken.pop()!r} is reserved. Give the method another.")
    recipes = {}
    for wanted in [CONSTANT, *experiment.methods]:
        require_known("method", wanted, dict.fromkeys([*plugins, *aliases, *objects, "all"]))
        for name in [*plugins, *aliases] if wanted == "all" else [wanted]:
            options = experiment.method.get(name, MethodOptions())
            is_object = name in objects
            recipes[name] = (
                Recipe.of_object(name, objects[name]) if is_object else Recipe(options.use or name, options=options)
            )
    return recipes


def require_splittable(data: DataSummary, protocol: Protocol) -> None:
    """Every test part, and every validation fold, must hold both labels of every group."""
    least = max(ceil(1 / protocol.test_size), ceil(protocol.folds / (1 - protocol.test_size)))
    small = [group for group in data.groups if min(group.positives, group.rows - group.positives) < least]
    if small:
        sizes = (
            f"{g.name!r} has {g.positives} {data.labels[1]!r} and {g.rows - g.positives} {data.labels[0]!r}"
            for g in small
        )
        raise InputError(
            f"Each group of {' and '.join(map(repr, data.protected))} needs {least} rows of each label to fill every "
            f"split, but {listing(sizes, most=6)}. Join small groups with --merge NEW=A,B or leave them out with "
            "--drop-group NAME."
        )


class Plan:
    def __init__(self, protocol: Protocol, pool: Pool, command: str) -> None:
        self._protocol, self._pool, self._command = protocol, pool, command
        self._records: dict[str, DataRecord] = {}
        self._entries: dict[tuple[tuple[str, str, str], str], Entry] = {}
        self.datasets: dict[str, Dataset] = {}
        self.jobs: dict[str, Job] = {}

    @property
    def manifest(self) -> Manifest:
        return Manifest(protocol=self._protocol, datasets=self._records, entries=list(self._entries.values()))

    def outdated(self, stored: Manifest) -> list[Entry]:
        """Earlier entries that this run does not replace, and whose data or code have changed since."""
        plugins = registry.installed()
        others = [entry for entry in stored.entries if (entry.board, entry.method) not in self._entries]
        redefined = {entry.method: entry.facts.code for entry in self._entries.values() if not entry.facts.plugin}

        def recipe_name(entry: Entry) -> str:
            return f"{entry.facts.plugin} {entry.options}"

        recipes = {
            recipe_name(e): Recipe(e.facts.plugin, options=e.options) for e in others if e.facts.plugin in plugins
        }
        codes = {name: p.code for name, p in load_profiles(recipes, self._pool).items() if isinstance(p, Profile)}

        def changed(entry: Entry) -> bool:
            before, now = stored.datasets[entry.dataset], self._records.get(entry.dataset)
            code = codes.get(recipe_name(entry)) if entry.facts.plugin else redefined.get(entry.method)
            return code not in (None, entry.facts.code) or bool(
                now and now.summary.fingerprint != before.summary.fingerprint
            )

        return list(filter(changed, others))

    def add(self, experiment: Experiment, recipes: Mapping[str, Recipe], source: Source, loaded: Loaded) -> None:
        data, protocol = loaded.summary, experiment.protocol
        require_splittable(data, protocol)
        known = self._records.setdefault(data.name, DataRecord(summary=data, protocol=protocol, source=source))
        if (known.summary.fingerprint, known.protocol) != (data.fingerprint, protocol):
            raise InputError(f"The name {data.name!r} is used with two different sets of data or protocol settings.")
        current = loaded.dataset.current
        data_key = data.fingerprint + ("" if current is None else hash_arrays(current))
        self.datasets[data_key] = loaded.dataset

        profiles = load_profiles(recipes, self._pool)
        for criterion, model in product(experiment.criteria, experiment.models):
            new_entry = partial(Entry, dataset=data.name, criterion=criterion, model=model, command=self._command)
            for name, recipe in recipes.items():
                self._add_method(new_entry(method=name, options=recipe.options), recipe, profiles[name], data_key)
            if current is not None:
                summary = f"The decisions in the column {loaded.card.current}."
                facts = MethodFacts(summary=summary, code=digest([data_key, fingerprint([])]))
                self._add_entry(new_entry(method=CURRENT_MODEL, facts=facts), None, data_key, cost=0)

    def _add_method(self, entry: Entry, recipe: Recipe, profile: Profile | str, data_key: str) -> None:
        if isinstance(profile, str):
            entry.error = profile
            self._add_entry(entry, recipe, data_key, cost=0)
            return
        if profile.bad_options:
            raise InputError(f"{entry.method} does not take the suite's parameters: {profile.bad_options}.")
        protocol = self._records[entry.dataset].protocol
        entry.facts = profile.facts(entry.criterion, entry.model, protocol.score)
        entry.facts.plugin = recipe.plugin
        if protocol.blind and profile.method.needs_group:
            entry.skipped = "it needs the group to decide, and the run is blind"
        boosted = profile.method.uses_base_model and entry.model == "boosting"
        self._add_entry(entry, recipe, data_key, profile.method.cost * (BOOSTING_COST if boosted else 1), boosted)

    def _add_entry(
        self, entry: Entry, recipe: Recipe | None, data_key: str, cost: float, boosted: bool = False
    ) -> None:
        record = self._records[entry.dataset]
        data, protocol, code = record.summary, record.protocol, entry.facts.code
        cost *= data.rows * (len(data.numeric) + len(data.categorical))
        # A method that ignores the base model, or aims at another criterion, shares its cells between boards.
        model = "boosting" if boosted else "logistic"
        criterion = (protocol.nuisance_by == "log_loss" and entry.facts.aim) or entry.criterion
        for repeat in range(protocol.repeats) if not (entry.skipped or entry.error) else ():
            key = digest([data.fingerprint, protocol.model_dump(), criterion, model, code, repeat])
            self.jobs[key] = Job(key, data_key, recipe, code, protocol, entry.criterion, model, repeat, cost)
            entry.cells.append(key)
        if self._entries.setdefault((entry.board, entry.method), entry).cells != entry.cells:
            raise InputError(f"{entry.method} is set up in two ways for {data.name}. Rename one with `use`.")
