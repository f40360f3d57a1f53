"""The settings of the protocol. Each is described in docs/protocol.md."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairbench.data.card import Names, Value
from fairbench.support.schema import Strict

# Raise it whenever splits, encoding, tuning or counting change. tests/protocol/test_revisions.py notices if they do.
REVISION = 4
CHOSEN_BY_FOLDS_SINCE = 3  # that revision changed no fit, so its results can share a table with those of the second
MAX_REPEATS = 1000
DESIGN_KEYS = ("test_size", "train_rows", "test_on", "test_from")

Design = Literal["cross-fit", "draws", "shift", "holdout"]

SCENARIOS = {"label-bias": "0.3", "noisy-groups": "0.3", "scarce-groups": "0.05"}  # with a typical level


def parse_scenario(scenario: str) -> tuple[str, float]:
    name, _, level = (part.strip() for part in scenario.partition("="))
    if name not in SCENARIOS or not re.fullmatch(r"\d*\.?\d+(e-\d+)?", level) or float(level) > 1:
        examples = ", ".join(map("=".join, SCENARIOS.items()))
        raise ValueError(f"it takes one of {examples}, with any share from 0 to 1, not {scenario!r}")
    if name == "scarce-groups" and not float(level):
        raise ValueError("scarce-groups needs a share above 0 of rows whose group is known")
    return name, float(level)


class Protocol(Strict):
    repeats: int = Field(default=5, ge=1, le=MAX_REPEATS)
    seed: int = Field(default=0, ge=0)
    score: Literal["accuracy", "balanced_accuracy"] = "accuracy"
    rate: float | Literal["free"] | None = None
    test_size: float | None = Field(default=None, gt=0, lt=1)
    train_rows: int | None = Field(default=None, ge=1)
    sampling: Literal["nested", "disjoint"] = "nested"
    test_on: dict[str, Names] = {}
    test_from: dict[str, Value] = {}
    scenario: str | None = None
    stratify: bool = True
    folds: int = Field(default=3, ge=2)
    validation: Literal["folds", "halves"] = "folds"
    encoding: Literal["standard", "raw"] = "standard"
    nuisance_by: Literal["log_loss", "objective"] = "log_loss"
    select_on: Literal["validation", "training"] = "validation"
    allow_constant: bool = False
    record_margins: bool = False

    @model_validator(mode="before")
    @classmethod
    def _papers_settings_imply_holdout(cls, values: Any) -> Any:
        if isinstance(values, dict) and (values.get("stratify") is False or values.get("validation") == "halves"):
            return {"test_size": 0.3, **values}
        return values

    @field_validator("scenario")
    @classmethod
    def _known_scenario(cls, scenario: str | None) -> str | None:
        return scenario and "{}={:g}".format(*parse_scenario(scenario))

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if len(chosen := [f"--{key.replace('_', '-')}" for key in DESIGN_KEYS if getattr(self, key)]) > 1:
            raise ValueError(f"{' and '.join(chosen)} each choose the test rows. Give one of them")
        if isinstance(self.rate, float) and not 0 < self.rate < 1:
            raise ValueError(f"rate must lie between 0 and 1 (30% is 0.3), not {self.rate:g}")
        return self

    @property
    def design(self) -> Design:
        if self.test_on or self.test_from:
            return "shift"
        return "holdout" if self.test_size else "draws" if self.train_rows else "cross-fit"

    @property
    def variant(self) -> list[str]:
        """What tells its leaderboards from others on the same data, in one folder."""
        size = f"{self.train_rows}-rows" if self.train_rows and self.sampling == "nested" else None
        return list(filter(None, [size, self.scenario]))

    @property
    def biases_labels(self) -> bool:
        return (self.scenario or "").startswith("label-bias")

    @property
    def fixed_rate(self) -> float | None:
        return self.rate if isinstance(self.rate, float) else None

    def positive_rate(self, favourable: int | None) -> float | None:
        """The share of rows that must be decided 1."""
        return 1 - self.fixed_rate if self.fixed_rate and favourable == 0 else self.fixed_rate

    def seed_of(self, repeat: int) -> int:
        """Runs with neighbouring seeds share no split."""
        return (self.seed * MAX_REPEATS + repeat) % 2**32

    def departures(self) -> dict[str, Any]:
        """The settings that bear on a split's results, and differ from their defaults."""
        return self.model_dump(exclude_defaults=True, exclude={"repeats"})

    def differences(self, other: "Protocol", ignoring: tuple[str, ...] = ()) -> str:
        if self.design != other.design:
            hint = f"; the holdout is --test-size {size:g}" if (size := self.test_size or other.test_size) else ""
            return f"the design {self.design} against {other.design}{hint}"
        ours, theirs = (each.model_dump(exclude={"repeats", *ignoring}) for each in (self, other))
        return ", ".join(
            f"{name} {value} against {theirs[name]}" for name, value in ours.items() if value != theirs[name]
        )
