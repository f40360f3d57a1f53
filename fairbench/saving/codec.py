"""An estimator as JSON and arrays. Loading those runs no code; only a foreign part is pickled."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from fairbench.kinds.scorer import Part
from fairbench.measures import Criterion
from fairbench.plugins.model import Base
from fairbench.plugins.pickling import is_own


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
        if isinstance(thing, Criterion):
            return {"criterion": thing.as_data()}
        if isinstance(thing, Base):
            return thing.name  # a fitted estimator holds its fitted models
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            self.arrays[name := str(len(self.arrays))] = thing
            return {"array": name}
        if isinstance(thing, sparse.csr_array):
            return {"sparse": self.pack([thing.data, thing.indices, thing.indptr, thing.shape])}
        if isinstance(thing, Part) and is_own(type(thing).__module__):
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
            case {"criterion": data}:
                return Criterion.of(data)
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
    kind = getattr(import_module(module), title, None) if is_own(module) else None
    if not (isinstance(kind, type) and issubclass(kind, Part)):
        raise ValueError(f"{name} is no part of this fairbench")
    made = object.__new__(kind)
    vars(made).update(state)
    return made
