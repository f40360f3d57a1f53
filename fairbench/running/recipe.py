"""A method in a form that can travel to a worker. Only workers import plugins, since an import can crash."""

import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import metadata
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from fairbench import registry
from fairbench.errors import FitError, InputError, describe
from fairbench.method import MODELS, Method, Setting
from fairbench.protocol.outcome import storable
from fairbench.results.folder import digest
from fairbench.results.records import MethodFacts, MethodOptions
from fairbench.running.fingerprint import fingerprint
from fairbench.running.sandbox import Pool

LOAD_TIME_LIMIT = 120


class _ModuleRecorder(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, thing: Any) -> None:
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | FunctionType) and thing.__module__:
            self.modules.add(thing.__module__)


@dataclass(frozen=True)
class Profile:
    """What planning needs to know about a method."""

    method: Method  # without its functions
    code: str
    versions: dict[str, str]
    bad_options: str | None

    def facts(self, criterion: str, model: str, score: str) -> MethodFacts:
        method = self.method
        return MethodFacts(
            summary=method.summary,
            citation=method.citation,
            bibtex=method.bibtex,
            aim=method.aim(criterion),
            base_model=model if method.uses_base_model else method.own_model,
            needs_group=method.needs_group,
            trained_for_score=score in method.scores,
            versions={"fairbench-suite": metadata.version("fairbench-suite"), **self.versions},
            code=self.code,
        )


@dataclass(frozen=True)
class Recipe:
    """An installed method by name, or a pickle of one that is not installed."""

    plugin: str | None = None
    pickled: bytes = b""
    modules: tuple[str, ...] = ()
    options: MethodOptions = MethodOptions()

    @classmethod
    def of_object(cls, name: str, thing: Any) -> "Recipe":
        stream = io.BytesIO()
        pickler = _ModuleRecorder(stream)
        method = registry.as_method(thing)
        try:
            pickler.dump(method)
        except Exception as error:
            raise InputError(f"The method {name!r} cannot be sent to a worker: {describe(error)}") from error
        return cls(pickled=stream.getvalue(), modules=tuple(sorted(pickler.modules - {"cloudpickle.cloudpickle"})))

    def load(self) -> Method:
        method = registry.load(self.plugin) if self.plugin else pickle.loads(self.pickled)
        changes: dict[str, Any] = {}
        if self.options.strengths is not None:
            no_pressure = method.strengths[0] if method.no_pressure is None else method.no_pressure
            changes |= {"strengths": self.options.strengths, "no_pressure": no_pressure}
        if self.options.nuisance is not None:
            changes["nuisance"] = self.options.nuisance
        return replace(method, **changes)

    def profile(self) -> Profile:
        method = self.load()
        plugin = registry.installed()[self.plugin] if self.plugin else None
        source, versions = fingerprint([plugin.module] if plugin else self.modules)
        grids = [method.strengths, method.no_pressure, [list(method.nuisance_grid(model).items()) for model in MODELS]]
        identity = plugin.value if plugin else self.pickled.hex()
        code = digest([source, identity, storable(grids), self.options.params])
        return Profile(replace(method, build=repr, path=None, nuisance={}), code, versions, self._try_options(method))

    def _try_options(self, method: Method) -> str | None:
        """Build one estimator, so that a suite file's mistyped parameter is refused before any fit."""
        if not (self.options.params or self.options.nuisance):
            return None
        first = {name: values[0] for name, values in method.nuisance_grid(MODELS[0]).items()}
        try:
            method.build(Setting(strength=method.strengths[0], params=first | self.options.params))
        except (TypeError, ValueError) as error:
            return describe(error)
        return None


def load_profiles(recipes: Mapping[str, Recipe], pool: Pool) -> dict[str, Profile | str]:
    """Each method's profile, or the reason why it did not load."""
    found: dict[str, Profile | str] = {}
    for name, recipe in recipes.items():
        try:
            with pool.borrow() as sandbox:
                found[name] = sandbox.call(Recipe.profile, recipe, time_limit=LOAD_TIME_LIMIT)
        except FitError as error:
            found[name] = f"could not be loaded: {error}"
    return found
