"""Methods and base models in a form that travels to a worker. Only workers import plugins, which can crash."""

import io
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any, Self

import cloudpickle

from fairbench.errors import FitError, InputError, describe
from fairbench.plugins import registry
from fairbench.plugins.method import Method
from fairbench.plugins.model import Base, Model
from fairbench.protocol.outcome import storable
from fairbench.running.fingerprint import fingerprint
from fairbench.running.sandbox import Pool
from fairbench.store.keys import changes, declared_code, digest
from fairbench.store.records import MethodOptions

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
class Identity:
    code: str
    versions: dict[str, str]


@dataclass(frozen=True)
class ModelProfile(Identity):
    cost: float
    summary: str
    grid: dict[str, Any]


@dataclass(frozen=True)
class Profile(Identity):
    """What planning needs to know about a method."""

    method: Method  # without its functions
    takes_weights: bool
    takes_rate: bool
    refusal: str | None


@dataclass(frozen=True)
class _Travelling:
    """An installed plugin by name, or a pickle of something that is not installed."""

    plugin: str | None = None
    pickled: bytes = b""
    modules: tuple[str, ...] = ()

    @classmethod
    def of_object(cls, name: str, record: Method | Model) -> Self:
        pickler = _ModuleRecorder(stream := io.BytesIO())
        try:
            pickler.dump(record)
        except Exception as error:
            raise InputError(f"{name!r} cannot be sent to a worker: {describe(error)}") from error
        return cls(pickled=stream.getvalue(), modules=tuple(sorted(pickler.modules - {"cloudpickle.cloudpickle"})))

    def _identity(self, group: registry.Group, revision: int | None, grids: Any, options: MethodOptions) -> Identity:
        entry = registry.installed(group)[self.plugin] if self.plugin else None
        source, versions = fingerprint([entry.module] if entry else self.modules)
        if entry and revision is not None:
            return Identity(declared_code(entry.name, revision, options), versions)
        return Identity(
            digest([source, entry.value if entry else self.pickled.hex(), storable(grids), changes(options)]), versions
        )


@dataclass(frozen=True)
class ModelRecipe(_Travelling):
    def load(self, name: str) -> Base:
        return Base(name, registry.load_model(self.plugin) if self.plugin else pickle.loads(self.pickled))

    def profile(self) -> ModelProfile:
        model = self.load("").model
        identity = self._identity("models", model.revision, model.grid, MethodOptions())
        return ModelProfile(identity.code, identity.versions, model.cost, model.summary, storable(dict(model.grid)))


@dataclass(frozen=True)
class Recipe(_Travelling):
    options: MethodOptions = MethodOptions()

    def load(self) -> Method:
        method = registry.load(self.plugin) if self.plugin else pickle.loads(self.pickled)
        changed: dict[str, Any] = {}
        if self.options.strengths is not None:
            no_pressure = method.strengths[0] if method.no_pressure is None else method.no_pressure
            changed |= {"strengths": self.options.strengths, "no_pressure": no_pressure}
        if self.options.nuisance is not None:
            changed["nuisance"] = self.options.nuisance
        return replace(method, **changed)

    def identity(self) -> Identity:
        method = self.load()
        grids = [method.strengths, method.no_pressure, None if callable(method.nuisance) else method.nuisance]
        return self._identity("methods", method.revision, grids, self.options)

    def profile(self, model: str = "logistic", base: ModelRecipe | None = None) -> Profile:
        from fairbench.running.probe import probe

        method, identity = self.load(), self.identity()
        used = method.model_for(model) if method.uses_base_model else None
        loaded = (base if base and used == model else ModelRecipe(used)).load(used) if used else None
        found = probe(method, loaded, self.options)
        return Profile(identity.code, identity.versions, replace(method, build=repr, path=None, nuisance={}), *found)


def attempt(pool: Pool, function: Callable[..., Any], *arguments: Any) -> Any:
    """What the function gives in a sandbox, or as text the reason why the plugin did not load."""
    try:
        with pool.borrow() as sandbox:
            return sandbox.call(function, *arguments, time_limit=LOAD_TIME_LIMIT)
    except FitError as error:
        return f"could not be loaded: {error}"


def load_profiles(recipes: Mapping[str, Recipe | ModelRecipe], pool: Pool) -> dict[str, Any]:
    return {name: attempt(pool, recipe.profile) for name, recipe in recipes.items()}
