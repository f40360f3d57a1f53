"""What a method tells the harness. This is the whole plugin interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# The rates that each criterion asks to be equal across groups.
CRITERIA = {"equalized_odds": ("fpr", "fnr"), "fpr": ("fpr",), "fnr": ("fnr",), "demographic_parity": ("parity",)}
MODELS = ("logistic", "boosting")
SCORES = ("accuracy", "balanced_accuracy")

Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Setting:
    """One candidate to build. `params` holds its nuisance values and a suite file's estimator parameters."""

    criterion: str = "equalized_odds"
    strength: Any = None
    seed: int = 0
    model: str = "logistic"
    score: str = "accuracy"
    params: Mapping[str, Any] = field(default_factory=dict)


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
    own_model: str | None = None
    accepts_sparse: bool = False
    seeded: bool = False
    path: Callable[[Any, Any, Any, Sequence[Setting]], Sequence[Any]] | None = None
    exact_path: bool = True
    cost: float = 1.0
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
        object.__setattr__(self, "strengths", plain)

    def aim(self, criterion: str) -> str | None:
        """The criterion that the method targets in a run under `criterion`, if it targets any."""
        return criterion if criterion in self.criteria else next(iter(self.criteria), None)

    def nuisance_grid(self, model: str) -> Grid:
        return self.nuisance(model) if callable(self.nuisance) else self.nuisance
