"""What an audit is asked."""

from typing import Annotated

from pydantic import Field

from fairbench.data.card import Categorical, Cuts, Layout, Texts, Value, Weights, columns, outcome
from fairbench.support.options import assignments, split


class AuditOptions(Layout):
    protected: Annotated[
        Texts,
        outcome("COL,...", "The protected columns. Each is reported by itself, and crossed with the others.", split),
        Field(min_length=1),
    ]
    current: Annotated[Value, outcome("COL", "The column of decisions.")]
    favourable: Annotated[Value, outcome("VALUE", "The decision there that a person would want.")]
    cut: Cuts = {}
    merge: Annotated[
        dict[str, Texts],
        outcome("COL:NEW=A,B", "Join a column's values under a new name.", assignments("race:Other=A,B")),
    ] = {}
    categorical: Categorical = []
    weights: Weights = None
    person: Annotated[Value | None, columns("COL", "Count each person's rows as one in the intervals.")] = None
