"""An estimator as JSON and arrays. Loading those runs no code; only a foreign part is pickled."""

import io
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse

from fairbench.kinds.scorer import Part
from fairbench.plugins.libraries import is_library
from fairbench.plugins.model import Base
from fairbench.text import file_name

OWN_PACKAGES = ("fairbench", "fairbench_methods")
# Where the pickles of formats 1 and 2 look for what they refer to.
MOVED = {
    **{f"fairbench.{name}": f"fairbench.plugins.{name}" for name in ("method", "model", "foreign", "registry")},
    "fairbench.metrics": "fairbench.measures.confusion",
}


def _is_own(module: str) -> bool:
    return module.split(".")[0] in OWN_PACKAGES and "__main__" not in module


class Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.foreign: list[Any] = []

    def pack(self, thing: Any) -> Any:
        if isinstance(thing, np.generic):
            thing = thing.item()
        if thing is None or isinstance(thing, bool | int | str) or (isinstance(thing, float) and np.isfinite(thing)):
            return thing
        if isinstance(thing, float):
            return {"float": repr(thing)}
        if type(thing) in (list, tuple):
            return [self.pack(each) for each in thing]
        if isinstance(thing, Base):
            return thing.name  # a fitted estimator holds its fitted models
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            self.arrays[name := str(len(self.arrays))] = thing
            return {"array": name}
        if isinstance(thing, sparse.csr_array):
            return {"sparse": self.pack([thing.data, thing.indices, thing.indptr, thing.shape])}
        if isinstance(thing, Part) and _is_own(type(thing).__module__):
            state: Any = thing.__getstate__()
            packed = {name: self.pack(value) for name, value in state.items() if not name.startswith("_")}
            return {"part": f"{type(thing).__module__}:{type(thing).__name__}", "state": packed}
        self.foreign.append(thing)
        return {"foreign": len(self.foreign) - 1}


def unpack(stored: Any, array: Callable[[str], np.ndarray], foreign: list[Any]) -> Any:
    def inner(each: Any) -> Any:
        match each:
            case list():
                return [inner(item) for item in each]
            case {"float": text}:
                return float(text)
            case {"array": name}:
                return array(name)
            case {"sparse": parts}:
                return checked_sparse(*inner(parts))
            case {"foreign": place}:
                return foreign[place]
            case {"part": name, "state": state}:
                return part(name, {key: inner(value) for key, value in state.items()})
        return each

    return inner(stored)


def checked_sparse(data: np.ndarray, indices: np.ndarray, starts: np.ndarray, shape: Any) -> sparse.csr_array:
    matrix = sparse.csr_array((data, indices, starts), shape=tuple(shape))
    matrix.check_format(full_check=True)  # products with it trust its indices
    return matrix


def part(name: str, state: dict[str, Any]) -> Any:
    module, _, title = name.partition(":")
    kind = getattr(import_module(module), title, None) if _is_own(module) else None
    if not (isinstance(kind, type) and issubclass(kind, Part)):
        raise ValueError(f"{name} is no part of this fairbench")
    made = object.__new__(kind)
    vars(made).update(state)
    return made


class _SourcePickler(cloudpickle.Pickler):
    """Notes the modules that are referred to, and keeps the folders of their files out of the pickle."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self._paths: set[str] = set()

    def persistent_id(self, thing: Any) -> str | None:
        if isinstance(thing, ModuleType):
            self._note(thing.__name__)
        elif isinstance(thing, type | FunctionType) and thing.__module__:
            self._note(thing.__module__)
        self._paths.add(getattr(thing, "co_filename", "") if type(thing).__name__ == "code" else "")
        return file_name(thing) if type(thing) is str and thing and thing in self._paths else None

    def _note(self, name: str) -> None:
        self.modules.add(name)
        module = sys.modules.get(name)
        namespace = vars(module) if module else {}
        self._paths.update(
            each
            for each in (namespace.get("__file__"), namespace.get("__cached__"), *namespace.get("__path__", ()))
            if isinstance(each, str)
        )


def pickle_by_value(things: list[Any]) -> bytes:
    """With the code of every module that is no library, so that editing it later changes no saved decision."""
    copied: set[str] = set()
    with ExitStack() as stack:
        while True:
            pickler = _SourcePickler(stream := io.BytesIO())
            pickler.dump(things)
            found = {
                name
                for name in pickler.modules - copied
                if name in sys.modules and not (_is_own(name) or is_library(name))
            }
            if not found:
                return stream.getvalue()
            for name in found - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            copied |= found


class SourceUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(MOVED.get(module, module), name)

    def persistent_load(self, name: Any) -> Any:
        return name
