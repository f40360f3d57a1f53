"""The settings of the protocol. Each is described in docs/protocol.md."""

from typing import Literal

from pydantic import Field

from fairbench.schema import Strict

MAX_REPEATS = 1000


class Protocol(Strict):
    repeats: int = Field(default=5, ge=1, le=MAX_REPEATS)
    seed: int = Field(default=0, ge=0)
    score: Literal["accuracy", "balanced_accuracy"] = "accuracy"
    blind: bool = False
    test_size: float = Field(default=0.3, gt=0, lt=1)
    stratify: bool = True
    folds: int = Field(default=3, ge=2)
    validation: Literal["folds", "halves"] = "folds"
    encoding: Literal["standard", "raw"] = "standard"
    nuisance_by: Literal["log_loss", "objective"] = "log_loss"
    select_on: Literal["validation", "training"] = "validation"
    allow_constant: bool = False
    record_margins: bool = False

    def seed_of(self, repeat: int) -> int:
        """Runs with neighbouring seeds share no split."""
        return (self.seed * MAX_REPEATS + repeat) % 2**32

    def differences(self, other: "Protocol") -> str:
        theirs = other.model_dump()
        return ", ".join(f"{name} {value} against {theirs[name]}" for name, value in self if value != theirs[name])
