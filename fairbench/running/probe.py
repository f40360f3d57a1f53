"""Finding out what a method can do, and whether it takes a suite's parameters, before the run starts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fairbench.conformance import trial_rows
from fairbench.errors import InputError, describe, listing
from fairbench.plugins.method import Method
from fairbench.plugins.model import Base
from fairbench.protocol.fitting import build, fit_all, has_score, holds_rate
from fairbench.protocol.tuning import Task
from fairbench.store.records import MethodOptions


class _Watched(Mapping[str, Any]):
    """Parameters that note which of them are read."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self.read = values, set[str]()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def probe(method: Method, base: Base | None, options: MethodOptions) -> tuple[bool, bool, str | None]:
    """Whether it takes weights, whether it can keep a rate, and why it is refused. Other faults fail its cells."""
    task = Task(method, "equalized_odds", base, options.params)
    setting = task.setting(method.strengths[0], task.nuisance_values()[0], seed=0)
    setting = replace(setting, params=(watched := _Watched(setting.params)))
    given = [*options.params, *(options.nuisance or ())]
    try:
        estimator = build(method, setting)
    except InputError as error:
        return True, True, str(error).rstrip(".")
    except Exception as error:
        mistyped = given and isinstance(error, TypeError | ValueError)
        return True, True, f"it does not take the suite's parameters: {describe(error)}" if mistyped else None
    refusal = None
    if set(given) - watched.read:  # an estimator may keep the setting, and read it in fit
        (fitted,) = fit_all(method, trial_rows(), [setting])
        if isinstance(fitted, Exception) and any(name in str(fitted) for name in given):
            refusal = f"it does not take the suite's parameters: {describe(fitted)}"
        elif (unread := [name for name in given if name not in watched.read]) and not isinstance(fitted, Exception):
            refusal = f"it never reads the suite's parameter {listing(map(repr, unread))}"
    return getattr(estimator, "takes_weights", True), holds_rate(estimator) or has_score(estimator), refusal
