"""Finding methods through the entry-point group `fairbench.methods`."""

import inspect
import sys
from contextlib import redirect_stdout
from copy import deepcopy
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from fairbench.errors import FitError, InputError, describe, require_known
from fairbench.method import SCORES, Method, Setting

GROUP = "fairbench.methods"


def installed() -> dict[str, EntryPoint]:
    """Every plugin by name. None of them is imported."""
    found: dict[str, EntryPoint] = {}
    for entry in entry_points(group=GROUP):
        if entry.name in found:
            owners = [e.dist.name if e.dist else e.value for e in (found[entry.name], entry)]
            raise InputError(
                f"Two plugins are named {entry.name!r}, from {owners[0]} and {owners[1]}. Uninstall or rename one."
            )
        found[entry.name] = entry
    return dict(sorted(found.items()))


def load(name: str) -> Method:
    plugins = installed()
    require_known("method", name, plugins)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            return as_method(plugins[name].load())
    except (Exception, SystemExit) as error:
        raise FitError(f"{describe(error)} (in {plugins[name].value})") from error


def as_method(thing: Any) -> Method:
    """Accept a Method, an estimator class or an unfitted estimator."""
    if isinstance(thing, Method):
        return thing
    if not (hasattr(thing, "fit") and hasattr(thing, "predict")):
        raise InputError(f"{thing!r} is neither a fairbench.Method nor an estimator with fit and predict.")
    kind = thing if isinstance(thing, type) else type(thing)
    weighted = takes(thing.fit, "sample_weight")
    return Method(
        build=partial(_build_plain, thing),
        criteria=(),
        scores=SCORES if weighted else ("accuracy",),
        needs_group=takes(thing.predict, "sensitive_features"),
        summary=(kind.__doc__ or "").strip().split("\n")[0],
    )


def takes(function: Any, parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


class PlainEstimator:
    """Gives a bare estimator the group and the score's row weights, where its `fit` takes them."""

    def __init__(self, estimator: Any, balanced: bool) -> None:
        self.estimator = estimator
        self.balanced = balanced

    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> "PlainEstimator":
        from fairbench.metrics import balancing_weights

        fit = self.estimator.fit
        extra = {}
        # fairlearn's estimators take the group through **kwargs; scikit-learn's would refuse it there.
        open_ended = inspect.getfullargspec(inspect.unwrap(fit)).varkw and not fit.__module__.startswith("sklearn.")
        if takes(fit, "sensitive_features") or open_ended:
            extra["sensitive_features"] = sensitive_features
        if self.balanced and takes(fit, "sample_weight"):
            extra["sample_weight"] = balancing_weights(y, y * 0 + 1.0)
        fit(X, y, **extra)
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "estimator" or name.startswith("__"):  # unpickling asks before the attribute exists
            raise AttributeError(name)
        return getattr(self.estimator, name)


def _build_plain(template: Any, setting: Setting) -> PlainEstimator:
    if isinstance(template, type):
        estimator = template(**setting.params)
    else:
        from sklearn.base import clone

        # Cloning drops anything learnt earlier, perhaps from rows that are now test rows.
        estimator = clone(template) if hasattr(template, "get_params") else deepcopy(template)
        if setting.params:
            estimator.set_params(**setting.params)
    if getattr(estimator, "random_state", 0) is None:
        estimator.random_state = setting.seed
    return PlainEstimator(estimator, balanced=setting.score == "balanced_accuracy")
