"""What a cell yields, as plain data."""

from typing import Any

from pydantic import BaseModel

Counts = list[list[list[float]]]  # group, label, decision


class Candidate(BaseModel):
    strength: int | float | None = None
    nuisance: dict[str, Any] = {}
    validation: Counts
    test: Counts
    training: Counts | None = None
    margin_sums: list[list[float]] | None = None  # on test rows, by group and label
    weights: list[float] | None = None  # of a linear model, with the intercept last


class Outcome(BaseModel):
    candidates: list[Candidate] = []
    dropped: list[str] = []  # why each failed candidate was left out
    error: str | None = None
    randomised: bool = False
    seconds: float = 0.0
    split: str = ""  # identifies the test rows, so that runs from elsewhere are known to be paired
