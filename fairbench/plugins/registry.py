"""Finding plugins: by an entry point's name, as MODULE:NAME or as FILE.py:NAME."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from fairbench.errors import FitError, InputError, describe, require_known
from fairbench.plugins.accepting import as_criterion, as_method, as_metric, as_model
from fairbench.plugins.method import Method
from fairbench.plugins.model import Model
from fairbench.plugins.references import entry_point, is_reference, short_name

Group = Literal["methods", "models", "criteria", "metrics"]
ACCEPT: dict[Group, Callable[[Any], Any]] = {
    "methods": as_method,
    "models": as_model,
    "criteria": as_criterion,
    "metrics": as_metric,
}
NOUNS = {"methods": "method", "models": "model", "criteria": "criterion", "metrics": "metric"}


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
    return as_method(find("methods", name)[1])


def load_model(name: str) -> Model:
    return as_model(find("models", name)[1])


# Listing entry points reads every installed distribution, which takes longer than a small fit.
_FOUND: dict[tuple[Group, str], tuple[EntryPoint, Any]] = {}


def find(group: Group, name: str, source: bytes | None = None) -> tuple[EntryPoint, Any]:
    """Where a plugin is, and the thing itself. `source` stands in for a file that is on another machine."""
    if (group, name) in _FOUND:
        return _FOUND[group, name]
    plugins = {} if is_reference(name) else installed(group)
    if not is_reference(name):
        require_known(NOUNS[group], name, plugins)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            entry = plugins.get(name) or entry_point(name, source)
            found = entry, entry.load()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise FitError(f"{describe(error)} (in {plugins[name].value if plugins else short_name(name)})") from error
    if plugins:  # a file may be edited while a notebook runs
        _FOUND[group, name] = found
    return found
