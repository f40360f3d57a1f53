"""Giving a name to each method, model, criterion and metric that a user passes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairbench.measures import Criterion
from fairbench.plugins.registry import Group
from fairbench.running.recipe import Objects
from fairbench.running.suite import Experiment
from fairbench.support.errors import InputError


def listed(values: Any) -> list[Any]:
    """From one value, several or None."""
    return [values] if isinstance(values, str | int) else list(dict.fromkeys(values or ()))


Named = Mapping[Group, Mapping[str, Any]]  # by each name, a plugin's or an object from Python


def experiment_of(
    named: Named, blind: bool | Sequence[bool], protocol: Mapping[str, Any]
) -> tuple[Experiment, Objects]:
    """An experiment can only name things, so the objects from Python come beside it."""
    objects = {
        group: {name: each for name, each in own.items() if not isinstance(each, str)} for group, own in named.items()
    }
    described: dict[Any, Any] = {
        **{group: list(own) for group, own in named.items()},
        "blind": list(blind) if isinstance(blind, Sequence) else blind,
        "method": _aliases(named),
        "protocol": {name: value for name, value in protocol.items() if value is not None},
    }
    return Experiment.parse(described, "Options").anchored_at(Path.cwd()), Objects(objects)


def _aliases(named: Named) -> dict[str, dict[str, str]]:
    aliases = {}
    for group, own in named.items():
        for name, plugin in own.items():
            if isinstance(plugin, str) and plugin != name:
                if group != "methods":
                    raise InputError(f"Installed {group} keep their names, so {plugin} cannot be called {name!r}.")
                aliases[name] = {"use": plugin}
    return aliases


def by_name(things: Any, kind: str) -> dict[str, Any]:
    if isinstance(things, Mapping):
        return dict(things)
    named: dict[str, Any] = {}
    for each in things if isinstance(things, list | tuple) else [things]:
        if kind == "methods" and isinstance(each, str) and (alias := re.fullmatch(r"([\w-]+)=(.+)", each)):
            if named.setdefault(alias[1], alias[2]) != alias[2]:
                raise InputError(f"Two methods would be called {alias[1]!r}.")
            continue
        name = each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
        name = each.name if isinstance(each, Criterion) else name
        if (first := named.setdefault(name, each)) is not each and not (isinstance(each, str) and first == each):
            raise InputError(f"Two {kind} would be called {name!r}. Pass a dict that gives each a name.")
    return named
