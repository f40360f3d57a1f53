"""`fairbench.audit`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.data.source import Source
from fairbench.lending.audit import AuditFindings, examine
from fairbench.reports import audit as reporting


@dataclass(frozen=True, repr=False)
class Audit(AuditFindings):
    def render(self, format: str = "table") -> str:
        return reporting.render(self, format)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(reporting.flat_rows(self))

    def __repr__(self) -> str:
        return self.render()


def audit(
    data: pd.DataFrame | str | PathLike[str], *, protected: Any, current: str, favourable: Any, **options: Any
) -> Audit:
    """`options` are `cut`, `merge`, `categorical`, `weights`, `person`, and those that say how a file is read."""
    given = {"target": current, "positive": favourable, "protected": protected, **options}
    if isinstance(data, pd.DataFrame):
        return Audit(**vars(examine(Source(options={"name": "data", **given}).card(), data)))
    return Audit(**vars(examine(Source.of_file(Path(data), given).card(), None)))
