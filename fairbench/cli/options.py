"""Options that several commands share, and the parsing of lists."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from fairbench.support.errors import InputError
from fairbench.support.text import printable


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


Folders = Annotated[list[Path], Argument(metavar="DIR...", help="Run folders that share data and protocol.")]
Format = Annotated[str, text("NAME", "table (default), markdown, latex, csv or json.")]
MaxGap = Annotated[float | None, text("G", "Choose the most accurate strength whose validation gaps are at most G.")]
MinRatio = Annotated[float | None, text("R", "Likewise, with a validation impact ratio of at least R.")]
MaxLoss = Annotated[
    float | None, text("L", "Choose the highest impact ratio, giving up at most L of the current model's score.")
]
GapWeight = Annotated[float | None, text("W", "Choose and rank by error + W times the gaps. Default: 1.")]
Against = Annotated[str | None, text("METHOD", "Show every row's paired differences from this method.")]
MixedModels = Annotated[bool, Option("--mixed-models", help="Rank methods on another base model too.")]
Methods = Annotated[list[str] | None, text("A,B", "Show these methods only.")]
Datasets = Annotated[list[str] | None, text("A,B", "Show these data sets only.")]
Criteria = Annotated[list[str] | None, text("A,B", "Show these criteria only.")]
Models = Annotated[list[str] | None, text("A,B", "Show these base models only.")]
Blind = Annotated[
    bool | None,
    Option("--blind/--aware", help="Only the leaderboards without the group, or with it.", show_default=False),
]
Summary = Annotated[bool, Option("--summary", help="One table of methods by data sets, with an overall standing.")]
Splits = Annotated[bool, Option("--splits", help="A row for every split and strength, as CSV or JSON.")]
MeanSd = Annotated[bool, Option("--mean-sd", help="The mean and standard deviation over the splits, as papers print.")]
Sizes = Annotated[list[str] | None, text("N,...", "Show these training sizes only.")]
Scenarios = Annotated[list[str] | None, text("NAME=SHARE", "Show this scenario only.")]
Jobs = Annotated[int | None, text("N", "Worker processes. Default: one for each core.")]
TimeLimit = Annotated[float | None, text("SECONDS", "For one method on one split. Default: 3600.")]
Scheduler = Annotated[str | None, text("ADDRESS", "Compute on the Dask cluster with this scheduler.")]
Force = Annotated[bool, Option("--force", help="Replace files that are in the way.")]
Groups = Annotated[bool, Option("--groups", help="Show each group's rates too.")]
Sheet = Annotated[str | None, text("NAME", "The workbook's sheet, if several have the columns.")]
Encoding = Annotated[str | None, text("NAME", "The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Decimal = Annotated[str | None, text("MARK", "The decimal mark, . or , where the file leaves it in doubt.")]
Delimiter = Annotated[str | None, text("CHAR", "The character between fields, if it is not recognised.")]
Missing = Annotated[list[str] | None, text("VALUE,...", "More values that mean missing, such as -999, or COL=-999.")]
NotMissing = Annotated[
    list[str] | None, text("VALUE,...", "Real values that look like marks of a missing one, such as NA.")
]


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell(["Stopped. Finished cells are saved; run again to resume."])
        raise Exit(130) from None


def split(values: list[str] | None) -> list[str]:
    """Comma-separated values, from an option that may be repeated. Double quotes protect a comma."""
    return [
        cell.strip()
        for line in values or ()
        for row in csv.reader([line], skipinitialspace=True)
        for cell in row
        if cell.strip()
    ]


def sizes(values: list[str] | None) -> list[int]:
    for value in values or ():
        if not all(re.fullmatch(r"[1-9]\d*", each) for each in split([value])):
            raise InputError(f"--train-rows takes numbers without separators, as in 2000 or 2000,8000, not {value!r}.")
    return list(map(int, split(values)))


def assignments(values: Iterable[str] | None, option: str, example: str) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for value in values or ():
        name, _, rest = value.partition("=")
        if not name.strip() or not split([rest]):
            raise InputError(f"{option} takes the form {example}, not {value!r}.")
        parsed.setdefault(name.strip(), []).extend(split([rest]))
    return parsed


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [], (), {}) and value is not False}


def view(
    max_gap: float | None,
    min_ratio: float | None,
    max_loss: float | None,
    gap_weight: float | None,
    against: str | None = None,
    mixed_models: bool = False,
) -> Any:
    from fairbench.leaderboards.leaderboard import View
    from fairbench.protocol.selection import Goal

    return View(
        Goal(max_gap, min_ratio, max_loss, 1.0 if gap_weight is None else gap_weight),
        against=against,
        mixed_models=mixed_models,
    )
