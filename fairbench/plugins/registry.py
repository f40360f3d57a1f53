"""Finding plugins: by an entry point's name, as MODULE:NAME or as FILE.py:NAME."""

import os
import sys
from collections.abc import Hashable
from contextlib import redirect_stdout
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any, Literal

from fairbench.plugins.references import entry_point, is_reference, short_name
from fairbench.support.errors import FitError, InputError, describe, require_known

Group = Literal["methods", "models", "criteria", "metrics"]
OWN_PACKAGES = ("fairbench", "fairbench_methods")
NOUNS: dict[Group, str] = {"methods": "method", "models": "model", "criteria": "criterion", "metrics": "metric"}


def installed(group: Group = "methods") -> dict[str, EntryPoint]:
    """Every plugin by name. None of them is imported."""
    found: dict[str, EntryPoint] = {}
    for entry in _entry_points(_state_of_path())[group]:
        if entry.name in found:
            owners = [e.dist.name if e.dist else e.value for e in (found[entry.name], entry)]
            raise InputError(
                f"Two plugins are named {entry.name!r}, from {owners[0]} and {owners[1]}. Uninstall or rename one."
            )
        found[entry.name] = entry
    return dict(sorted(found.items()))


def is_built_in(group: Group, name: str) -> bool:
    entry = installed(group).get(name)
    return bool(entry and entry.module.split(".")[0] in OWN_PACKAGES)


def _state_of_path() -> Hashable:
    """It changes when anything is installed or removed, as can happen while a notebook runs."""
    folders = (Path(each).absolute() for each in sys.path)
    return tuple((folder, folder.stat().st_mtime_ns) for folder in folders if os.access(folder, os.F_OK))


@lru_cache(maxsize=1)
def _entry_points(state_of_path: Hashable) -> dict[Group, EntryPoints]:
    """Listing them reads every installed distribution, which takes longer than a small fit."""
    every = entry_points()
    return {group: every.select(group=f"fairbench.{group}") for group in NOUNS}


def find(group: Group, name: str, source: bytes | None = None) -> tuple[EntryPoint, Any]:
    """Where a plugin is, and the thing itself. `source` stands in for a file that is on another machine."""
    plugins = {} if is_reference(name) else installed(group)
    if not is_reference(name):
        require_known(NOUNS[group], name, plugins)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            entry = plugins.get(name) or entry_point(name, source)
            return entry, entry.load()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise FitError(f"{describe(error)} (in {plugins[name].value if plugins else short_name(name)})") from error
