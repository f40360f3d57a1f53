"""Pickling other people's code, to send it to a worker or to save it with a model."""

import io
import pickle
import sys
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from fairbench.plugins.libraries import is_library
from fairbench.plugins.registry import OWN_PACKAGES
from fairbench.support.text import file_name

# Saved models name modules as they were when the model was saved.
MOVED = {
    "fairbench.errors": "fairbench.support.errors",
    "fairbench.foreign": "fairbench.kinds.foreign",
    "fairbench.method": "fairbench.plugins.method",
    "fairbench.metrics": "fairbench.measures.confusion",
    "fairbench.model": "fairbench.plugins.model",
    "fairbench.plugins.accepting": "fairbench.kinds.accepting",
    "fairbench.plugins.foreign": "fairbench.kinds.foreign",
    "fairbench.registry": "fairbench.plugins.registry",
}


def is_own(module: str) -> bool:
    return module.split(".")[0] in OWN_PACKAGES and "__main__" not in module


class _Pickler(cloudpickle.Pickler):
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
        elif isinstance(thing, CodeType):
            self._paths.add(thing.co_filename)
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


def dumps(thing: Any) -> tuple[bytes, set[str]]:
    """The pickle, and the modules that it refers to."""
    pickler = _Pickler(stream := io.BytesIO())
    pickler.dump(thing)
    return stream.getvalue(), pickler.modules - {"cloudpickle.cloudpickle"}


def dumps_with_source(thing: Any) -> bytes:
    """With the code of every module that is no library, so that editing it later changes no saved decision."""
    copied: set[str] = set()
    with ExitStack() as stack:
        while True:
            pickled, modules = dumps(thing)
            found = {
                name for name in modules - copied if name in sys.modules and not (is_own(name) or is_library(name))
            }
            if not found:
                return pickled
            for name in found - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            copied |= found


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(MOVED.get(module, module), name)

    def persistent_load(self, name: Any) -> Any:
        return name


def loads(pickled: bytes) -> Any:
    return Unpickler(io.BytesIO(pickled)).load()
