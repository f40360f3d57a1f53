"""Finding methods and base models through entry points."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, TypeVar

from fairbench.errors import FitError, InputError, describe, require_known
from fairbench.plugins.foreign import as_method, as_model
from fairbench.plugins.method import Method
from fairbench.plugins.model import Model

T = TypeVar("T")
Group = Literal["methods", "models"]


def installed(group: Group = "methods") -> dict[str, EntryPoint]:
    """Every plugin by name. None of them is imported."""
    found: dict[str, EntryPoint] = {}
    for entry in entry_points(group=f"fairbench.{group}"):
        if entry.name in found:
            owners = [e.dist.name if e.dist else e.value for e in (found[entry.name], entry)]
            raise InputError(
                f"Two plugins are named {entry.name!r}, from {owners[0]} and {owners[1]}. Uninstall or rename one."
            )
        found[entry.name] = entry
    return dict(sorted(found.items()))


def load(name: str) -> Method:
    return _load("methods", name, as_method)


def load_model(name: str) -> Model:
    return _load("models", name, as_model)


# Listing entry points reads every installed distribution, which takes longer than a small fit.
_LOADED: dict[tuple[Group, str], Any] = {}


def _load(group: Group, name: str, accept: Callable[[Any], T]) -> T:
    if (group, name) not in _LOADED:
        plugins = installed(group)
        require_known(group.removesuffix("s"), name, plugins)
        try:
            with redirect_stdout(sys.stderr):  # standard output is for results
                _LOADED[group, name] = accept(plugins[name].load())
        except (Exception, SystemExit) as error:
            raise FitError(f"{describe(error)} (in {plugins[name].value})") from error
    return _LOADED[group, name]
