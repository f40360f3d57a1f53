"""Parameters from annotated attributes, with a memory of which ones were set on purpose."""

from dataclasses import MISSING, dataclass, field
from typing import Any, Self, dataclass_transform

from sklearn.base import BaseEstimator


@dataclass_transform(eq_default=False)
class Parameters(BaseEstimator):
    """A subclass's annotated attributes become its parameters, as scikit-learn wants them."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" not in vars(cls):
            annotated = cls.__annotations__
            cls.__annotations__ = {name: kind for name, kind in annotated.items() if not name.endswith("_")}
            if "strength" in annotated:  # the one parameter that goes without its name
                cls.strength = field(default=vars(cls).get("strength", MISSING), kw_only=False)
            dataclass(eq=False, repr=False, kw_only=True)(cls)

    def __new__(cls, *arguments: Any, **given: Any) -> Self:
        made = super().__new__(cls)
        made._given = tuple(given)
        return made

    def set_params(self, **params: Any) -> Self:
        self._given = (*vars(self).get("_given", ()), *params)
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()  # which passes every parameter
        copy._given = vars(self).get("_given", ())
        return copy

    def was_given(self, name: str) -> bool:
        """A parameter that equals its default may have been set all the same."""
        default = getattr(type(self), name, None)
        return name in vars(self).get("_given", ()) or vars(self).get(name, default) != default
