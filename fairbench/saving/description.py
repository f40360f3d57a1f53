"""All of a saved model but its estimator, as plain data."""

from typing import Any

from pydantic import BaseModel

from fairbench.data.card import Layout
from fairbench.data.features import Schema
from fairbench.data.meaning.columns import Reading
from fairbench.protocol.cutoff import Cutoff
from fairbench.protocol.encoding import Encoder

FORMAT = 3


class Description(BaseModel):
    format: int = FORMAT
    method: str
    base_model: str | None = None
    dataset: str
    criterion: str
    strength: int | float | None
    params: dict[str, Any] = {}  # chosen from the method's grid, together with the strength
    nuisance: dict[str, Any]
    validation: dict[str, float | None] = {}  # what cross-validation showed for exactly this choice
    versions: dict[str, str]
    target: str
    labels: tuple[str, str]
    uses_group: bool  # to decide, as a feature or otherwise
    needs_group: bool
    accepts_sparse: bool
    cutoff: Cutoff | None = None
    draws_unannounced: bool = False
    coarse: bool = False  # many people have the same inputs, so those alone cannot seed a draw
    protected: list[str]
    groups: list[str]
    cut: dict[str, list[float]]
    merge: dict[str, list[str]]
    layout: Layout
    reading: Reading
    features: Schema
    encoder: Encoder

    @property
    def reads_group(self) -> bool:
        return self.needs_group or self.encoder.with_group

    @property
    def inputs(self) -> list[str]:
        numeric = [self.features.numeric[place] for place in self.encoder.columns]
        categories = [
            name for name, levels in zip(self.features.categories, self.encoder.levels, strict=False) if levels
        ]
        return list(dict.fromkeys([*numeric, *categories, *(self.protected if self.reads_group else [])]))
