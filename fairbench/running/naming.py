"""Giving a name to each method, model, criterion and metric that a user passes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fairbench.measures import Criterion
from fairbench.support.errors import InputError


def listed(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(dict.fromkeys(values))


def aliases(named: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    renamed = [
        (group, name, each) for group, own in named.items() for name, each in own.items() if isinstance(each, str)
    ]
    for group, name, each in renamed:
        if group != "methods" and name != each:
            raise InputError(f"Installed {group} keep their names, so {each} cannot be called {name!r}.")
    return {name: {"use": each} for _, name, each in renamed if name != each}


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
