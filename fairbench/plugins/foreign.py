"""Taking estimators that were not written for fairbench as methods and base models."""

import inspect
from copy import deepcopy
from functools import partial
from typing import Any

from fairbench.errors import InputError
from fairbench.plugins.method import SCORES, Method, Setting
from fairbench.plugins.model import Model, seeded

OUTPUTS = ("predict", "predict_proba", "decision_function", "decision_probability")


def as_method(thing: Any) -> Method:
    """Accept a Method, an estimator class or an unfitted estimator."""
    if isinstance(thing, Method):
        return thing
    if not (hasattr(thing, "fit") and hasattr(thing, "predict")):
        raise InputError(f"{thing!r} is neither a fairbench.Method nor an estimator with fit and predict.")
    require_unfitted(thing)
    if hasattr(thing, "as_method"):
        return (thing() if isinstance(thing, type) else thing).as_method()
    last = _last_step(thing)
    return Method(
        build=partial(_build_plain, thing),
        criteria=(),
        scores=SCORES if takes(last.fit, "sample_weight") else ("accuracy",),
        needs_group=getattr(last, "needs_group", takes(last.predict, "sensitive_features")),
        summary=first_line(last),
    )


def as_model(thing: Any) -> Model:
    """Accept a Model, a classifier class or an unfitted classifier."""
    if isinstance(thing, Model):
        return thing
    if not (hasattr(thing, "fit") and any(hasattr(thing, name) for name in ("predict_proba", "decision_function"))):
        raise InputError(f"A base model needs fit, and predict_proba or decision_function. {thing!r} lacks them.")
    require_unfitted(thing)
    return Model(build=partial(fresh, thing), summary=first_line(_last_step(thing)))


def first_line(thing: Any) -> str:
    return ((thing if isinstance(thing, type) else type(thing)).__doc__ or "").strip().split("\n")[0]


def takes(function: Any, parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def require_unfitted(estimator: Any) -> None:
    """Refitting it would show another model's figures, and keeping it would feed it columns that it never saw."""
    if isinstance(estimator, type):
        return
    nested = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    for part in (each for each in (estimator, *nested) if hasattr(each, "fit") and not isinstance(each, type)):
        learnt = [
            name
            for name, value in getattr(part, "__dict__", {}).items()
            if name.endswith("_") and not name.startswith("_") and value is not None
            if not takes(type(part).__init__, name)
        ]
        if learnt or type(part).__name__ == "FrozenEstimator":
            raise InputError(
                f"{type(part).__name__} is already fitted, but fairbench fits every model anew in each split. Pass an "
                "unfitted one. To compare a fitted model as it is, put its decisions in a column and name that with "
                "current= (or its scores, with current_score=)."
            )


def fresh(template: Any, **params: Any) -> Any:
    if isinstance(template, type):
        return template(**params)
    from sklearn.base import clone

    estimator = clone(template) if hasattr(template, "get_params") else deepcopy(template)
    if params:
        estimator.set_params(**params)
    return estimator


def _last_step(estimator: Any) -> Any:
    """Only scikit-learn's own Pipeline: those that derive from it may resample rows between the steps."""
    is_pipeline = type(estimator).__module__ == "sklearn.pipeline" and hasattr(estimator, "steps")
    return _last_step(estimator.steps[-1][1]) if is_pipeline else estimator


def _build_plain(template: Any, setting: Setting) -> "Foreign":
    estimator = seeded(fresh(template, **setting.params), setting.seed)
    if hasattr(last := _last_step(estimator), "as_method") and last.random_state == 0:  # the default of the three kinds
        last.random_state = setting.seed
    return Foreign(estimator, balanced=setting.score == "balanced_accuracy")


class Foreign:
    """Gives an estimator, or a Pipeline's last step, the group and the row weights where its `fit` takes them."""

    def __init__(self, estimator: Any, balanced: bool = False) -> None:
        self.before = []
        while _last_step(estimator) is not estimator:
            self.before += [estimator[:-1]] if len(estimator) > 1 else []
            estimator = estimator[-1]
        self.estimator = estimator
        self.balanced = balanced and self.takes_weights

    @property
    def takes_weights(self) -> bool:
        return takes(self.estimator.fit, "sample_weight")

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> "Foreign":
        import numpy as np

        from fairbench.measures import balancing_weights

        fit, extra = self.estimator.fit, {}
        # fairlearn's estimators take the group through **kwargs; scikit-learn's would refuse it there.
        open_ended = inspect.getfullargspec(inspect.unwrap(fit)).varkw and not fit.__module__.startswith("sklearn.")
        if sensitive_features is not None and (takes(fit, "sensitive_features") or open_ended):
            extra["sensitive_features"] = sensitive_features
        if self.balanced:
            weights = np.ones(len(y)) if sample_weight is None else sample_weight
            sample_weight = balancing_weights(y, weights)
            self.odds_shift_ = float(np.log((weights @ (1 - y)) / (weights @ y)))
        if sample_weight is not None and self.takes_weights:
            extra["sample_weight"] = sample_weight
        for steps in self.before:
            X = steps.fit_transform(X, y)
        fit(X, y, **extra)
        return self

    def _ask(self, name: str, X: Any, **extra: Any) -> Any:
        for steps in self.before:
            X = steps.transform(X)
        return getattr(self.estimator, name)(X, **extra)

    def __getattr__(self, name: str) -> Any:
        if name in ("estimator", "before") or name.startswith("__"):  # unpickling asks before they exist
            raise AttributeError(name)
        if self.before and name not in OUTPUTS:
            raise AttributeError(name)  # the last step's coefficients are not those of the columns given
        found = getattr(self.estimator, name)
        return partial(self._ask, name) if name in OUTPUTS else found
