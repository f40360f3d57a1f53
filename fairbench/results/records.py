"""The records that a run folder's manifest holds."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from fairbench.data.dataset import DataSummary
from fairbench.data.source import Source
from fairbench.protocol.settings import Protocol
from fairbench.schema import Strict

FORMAT = 1
CONSTANT = "constant"
UNCONSTRAINED = "unconstrained"
POST_PROCESSING = "hardt"
CURRENT_MODEL = "current model"


def _spaced(grid: Any) -> Any:
    """Expand { from = 0, to = 400, count = 21 } into evenly spaced values."""
    if not isinstance(grid, dict):
        return grid
    numeric = all(isinstance(value, int | float) for value in grid.values())
    if set(grid) != {"from", "to", "count"} or not numeric or grid["count"] not in range(2, 10_001):
        raise ValueError(f"a range needs the numbers from, to and count (2 to 10,000), but has {grid}")
    count = int(grid["count"])
    return [grid["from"] + (grid["to"] - grid["from"]) * step / (count - 1) for step in range(count)]


class MethodOptions(Strict):
    """What a suite file changes about a method. `use` runs an installed method under another name."""

    use: str | None = None
    strengths: Annotated[list[int | float], BeforeValidator(_spaced), Field(min_length=1)] | None = None
    nuisance: dict[str, Annotated[list[Any], BeforeValidator(_spaced), Field(min_length=1)]] | None = None
    params: dict[str, Any] = {}


class MethodFacts(BaseModel):
    """What a report needs to know about a method, so that it need not be installed."""

    summary: str = ""
    citation: str = ""
    bibtex: str = ""
    aim: str | None = None
    base_model: str | None = None
    needs_group: bool = False
    trained_for_score: bool = True
    versions: dict[str, str] = {}
    plugin: str | None = None  # its installed name, if it has one
    code: str = ""  # a digest of its source, grids and library versions


class Entry(BaseModel):
    """One method on one leaderboard. It has a cell for each repeat, unless it was skipped or did not load."""

    dataset: str
    criterion: str
    model: str
    method: str
    facts: MethodFacts = MethodFacts()
    options: MethodOptions = MethodOptions()
    cells: list[Annotated[str, Field(pattern="^[0-9a-f]+$")]] = []
    skipped: str | None = None
    error: str | None = None
    command: str = ""

    @property
    def board(self) -> tuple[str, str, str]:
        return self.dataset, self.criterion, self.model


class DataRecord(BaseModel):
    summary: DataSummary
    protocol: Protocol
    source: Source


class Manifest(BaseModel):
    format: int = FORMAT
    protocol: Protocol  # a suite's experiments may depart from it, so each data set records its own as well
    datasets: dict[str, DataRecord]
    entries: list[Entry]
