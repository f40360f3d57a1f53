"""What a method tells the harness."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from fairbench.errors import InputError
from fairbench.plugins.model import Base, Grid

# The rates that each criterion asks to be equal across groups.
CRITERIA = {"equalized_odds": ("fpr", "fnr"), "fpr": ("fpr",), "fnr": ("fnr",), "demographic_parity": ("parity",)}
SCORES = ("accuracy", "balanced_accuracy")


@dataclass(frozen=True)
class Setting:
    """One candidate to build. `params` holds its nuisance values and a suite file's estimator parameters."""

    criterion: str = "equalized_odds"
    strength: Any = None
    seed: int = 0
    model: str = "logistic"
    score: str = "accuracy"
    params: Mapping[str, Any] = field(default_factory=dict)
    base: Base | None = None  # the base model with its tuned parameters, for a method that uses it


@dataclass(frozen=True, kw_only=True)
class Method:
    """A recipe for estimators with `fit(X, y, *, sensitive_features)` and `predict(X)`.

    Each field is described in docs/writing-a-method.md.
    """

    build: Callable[[Setting], Any]
    strengths: Sequence[float | None] = (None,)
    nuisance: Grid | Callable[[str], Grid] = field(default_factory=dict)
    no_pressure: float | None = None
    criteria: Sequence[str] = tuple(CRITERIA)
    scores: Sequence[str] = ("accuracy",)
    needs_group: bool = False
    uses_base_model: bool = False
    models: Sequence[str] = ()
    own_model: str | None = None
    accepts_sparse: bool = False
    seeded: bool = False
    path: Callable[[Any, Any, Any, Sequence[Setting]], Sequence[Any]] | None = None
    exact_path: bool = True
    cost: float = 1.0
    revision: int | None = None
    summary: str = ""
    citation: str = ""
    bibtex: str = ""

    def __post_init__(self) -> None:
        if len(self.strengths) == 0:
            raise ValueError("strengths is empty; leave it out for a method without a strength")
        for name, given, known in (("criteria", self.criteria, CRITERIA), ("scores", self.scores, SCORES)):
            if not set(given) <= set(known):
                raise ValueError(f"{name} is {given!r}, but must be a list drawn from {', '.join(known)}")
        # Grids often come from numpy, and must be stored as JSON.
        plain = tuple(getattr(strength, "item", lambda s=strength: s)() for strength in self.strengths)
        if odd := [strength for strength in plain if not isinstance(strength, Real | None)]:
            raise InputError(
                f"A strength must be one number, not {odd[0]!r}. For a grid of several values, give the strengths "
                "0, 1, 2 and so on, and look the values up in build."
            )
        object.__setattr__(self, "strengths", plain)

    def aim(self, criterion: str) -> str | None:
        """The criterion that the method targets in a run under `criterion`, if it targets any."""
        return criterion if criterion in self.criteria else next(iter(self.criteria), None)

    def nuisance_grid(self, model: str) -> Grid:
        return self.nuisance(model) if callable(self.nuisance) else self.nuisance

    def model_for(self, chosen: str) -> str | None:
        """The base model that the method has in a run on `chosen`, if that is known."""
        if not self.uses_base_model:
            return self.own_model
        return chosen if not self.models or chosen in self.models else self.models[0]
