"""`fairbench.audit`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.api.keywords import AUDIT
from fairbench.data.source import Source
from fairbench.lending.audit import AuditFindings, examine
from fairbench.lending.options import AuditOptions
from fairbench.reports import audit as reporting
from fairbench.reports.output import Output
from fairbench.support.errors import InputError
from fairbench.support.options import by_record, documenting


@dataclass(frozen=True, repr=False)
class Audit(AuditFindings):
    """Today's rates and ratios, as `audit` returns them. Printing it gives the tables.

    Attributes
    ----------
    name
        Of the data.
    favourable
        The decision whose rates these are.
    groups
        Each group's rate and ratio, with their intervals.
    notes
        What a reader must be told, such as the rows that were left out.
    """

    def render(self, format: str = "table") -> str:
        """As text in this `format`: table, markdown, latex, csv or json."""
        return reporting.render(self, Output(format))

    def to_frame(self) -> pd.DataFrame:
        """One row for each group."""
        return pd.DataFrame(reporting.flat_rows(self))

    def __repr__(self) -> str:
        return self.render()


@documenting(AUDIT)
def audit(data: pd.DataFrame | str | PathLike[str], **options: Any) -> Audit:
    """Each group's rate of the favourable decision, and its ratio. It needs no outcome, and fits nothing.

    Parameters
    ----------
    data
        A DataFrame or the path of a file, with a row for each decision. It needs `protected`, `current` and
        `favourable`.
    {options}

    Examples
    --------
    >>> rows = pandas.DataFrame({"sex": ["f", "m"] * 50, "hired": [0, 1] * 20 + [1, 1] * 30})
    >>> fairbench.audit(rows, protected="sex", current="hired", favourable=1).to_frame().ratio.tolist()
    [1.0, 0.6]
    """
    given = by_record(options, AUDIT)[AuditOptions]
    if absent := [name for name in ("protected", "current", "favourable") if name not in given]:
        raise InputError(f"An audit needs --protected, --current and --favourable; --{absent[0]} is missing.")
    given["target"], given["positive"] = given.pop("current"), given.pop("favourable")
    if isinstance(data, pd.DataFrame):
        return Audit(**vars(examine(Source(options={"name": "data", **given}).card(), data)))
    return Audit(**vars(examine(Source.of_file(Path(data), given).card(), None)))
