"""What a reader asks of stored results."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fairbench.plugins.references import short_name
from fairbench.protocol.selection import Goal, choosing
from fairbench.store.records import CURRENT_MODEL, REFERENCES
from fairbench.support.options import Option, split, whole_numbers

showing = partial(Option, "What to show")

Against = Annotated[str | None, choosing("METHOD", "Show every row's paired differences from this method.")]
Datasets = Annotated[Any, showing("A,B", "These data sets only.", split)]
Sizes = Annotated[Any, showing("N,...", "These training sizes only.", whole_numbers)]


@dataclass(frozen=True)
class Filter:
    """Each field but `blind` takes one value or several."""

    methods: Annotated[Any, showing("A,B", "These methods only. Ranks and tests then cover them alone.", split)] = None
    dataset: Datasets = None
    criterion: Annotated[Any, showing("A,B", "These criteria only.", split)] = None
    model: Annotated[Any, showing("A,B", "These base models only.", split)] = None
    blind: Annotated[
        bool | None, showing("", "Only the leaderboards without the group, or with it.", spelling="--blind/--aware")
    ] = None
    train_rows: Sizes = None
    scenario: Annotated[Any, showing("NAME=SHARE", "This scenario only.", split)] = None


@dataclass(frozen=True)
class View:
    goal: Goal = Goal()
    methods: tuple[str, ...] = ()
    against: Against = None
    mixed_models: Annotated[bool, choosing("", "Rank methods on another base model too.")] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "methods", tuple(map(short_name, self.methods)))
        object.__setattr__(self, "against", self.against and short_name(self.against))

    def shows(self, method: str) -> bool:
        return not self.methods or method in (*self.methods, *REFERENCES, CURRENT_MODEL, self.against)
