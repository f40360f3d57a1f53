"""Which table to print, and in which format."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fairbench.support.errors import InputError, require_known
from fairbench.support.options import Option

FORMATS = ("table", "markdown", "latex", "csv", "json")

printing = partial(Option, "Output")


@dataclass(frozen=True)
class Output:
    format: Annotated[str, printing("NAME", "table (default), markdown, latex, csv or json.")] = "table"
    groups: Annotated[bool, printing("", "Show each group's rates too.")] = False
    summary: Annotated[bool, printing("", "One table of methods by data sets, with an overall standing.")] = False
    splits: Annotated[bool, printing("", "The figures of every split, as CSV or JSON.")] = False
    mean_sd: Annotated[bool, printing("", "The mean and standard deviation over the splits, as papers print.")] = False

    def __post_init__(self) -> None:
        require_known("format", self.format, FORMATS)
        if self.groups + self.summary + self.splits + self.mean_sd > 1:
            raise InputError("--summary, --splits, --mean-sd and --groups are different tables. Ask for one at a time.")
        if self.splits and self.format in ("markdown", "latex"):
            raise InputError("--splits gives data to analyse, as csv or json.")

    @property
    def has_trade_offs(self) -> bool:
        return self.format == "json" and not (self.summary or self.splits)

    @property
    def is_data(self) -> bool:
        """Such output has no place for notes."""
        return self.splits or self.format in ("csv", "json")
