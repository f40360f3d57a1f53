"""What a cell yields, as plain data."""

import json
import re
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


def storable(value: Any) -> Any:
    """A plugin's grid values as JSON can hold them. Anything else becomes its repr, without a memory address."""

    def plain(thing: Any) -> Any:
        return thing.tolist() if hasattr(thing, "tolist") else re.sub(r" at 0x\w+", "", repr(thing))

    return json.loads(json.dumps(value, default=plain), parse_constant=str)
